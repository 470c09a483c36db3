import { HloError } from "../../../ir/error.js";
import type { Module } from "../../../ir/module.js";
import { Cursor } from "../../../ir/text/cursor.js";
import { withLineFeeds } from "../../../ir/text/encoding.js";
import { Source } from "../../../ir/text/source.js";
import { blamingCut, parsePastNoise } from "../../../parser/attempts.js";
import type { ReadOptions } from "../../format.js";
import { Grammar } from "./grammar.js";
import { translateModule } from "./module.js";
import type { Reading } from "./reading.js";

let grammar: Grammar | undefined;

function parse(source: Source, visible: string): Reading {
  grammar ??= new Grammar();
  return grammar.parse(new Cursor(source, visible));
}

/** Reads StableHLO text as XLA translates it. It does not verify. */
export function readStablehlo(text: string, options: ReadOptions = {}): Module {
  const source = new Source(withLineFeeds(text), options);
  const { result, visible } = parsePastNoise(source, "stablehlo", (seen) => parse(source, seen));
  if (result instanceof HloError) throw blamingCut(result, source, visible);
  return translateModule(result, options);
}
