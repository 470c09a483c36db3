import { HloError, resultOrFault } from "../../../ir/error.js";
import type { Module } from "../../../ir/module.js";
import { Cursor } from "../../../ir/text/cursor.js";
import { Source } from "../../../ir/text/source.js";
import { blankNoise } from "../../../parser/noise.js";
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
  const source = new Source(text.includes("\n") ? text : text.replaceAll("\r", "\n"), options);
  // Noise never parses, so a clean text need not be searched for it.
  const first = resultOrFault(() => parse(source, source.text));
  if (!(first instanceof HloError)) return translateModule(first, options);
  const blanked = blankNoise(source.text);
  if (blanked === source.text) throw first;
  return translateModule(parse(source, blanked), options);
}
