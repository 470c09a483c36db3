import { HloError } from "../ir/error.js";
import type { Literal } from "../ir/literal.js";
import type { Module } from "../ir/module.js";
import type { Shape } from "../ir/shape.js";
import { Cursor, readWhole } from "../ir/text/cursor.js";
import { ensureNotWide, withLineFeeds } from "../ir/text/encoding.js";
import { Source, type SourceOptions } from "../ir/text/source.js";
import { blamingCut, parsePastNoise } from "./attempts.js";
import { describeForeign } from "./foreign.js";
import { Grammar } from "./grammar.js";
import { readLiteral, readShapedLiteral, seesLeadingShape } from "./literals.js";
import { ShapeReader } from "./shapes.js";

/** How to read a module. */
export interface ParseOptions extends SourceOptions {
  /** Carry an unknown opcode or attribute along, as an opaque instruction with a side effect. */
  readonly allowUnknown?: boolean;
}

let grammar: Grammar | undefined;

function sharedGrammar(): Grammar {
  grammar ??= new Grammar();
  return grammar;
}

/** Reads HLO text. It does not verify; see `verifyModule`. */
export function parseModule(text: string, options: ParseOptions = {}): Module {
  try {
    const source = new Source(withLineFeeds(text), options);
    return parseSource(source, options.allowUnknown ?? false);
  } finally {
    // Regular expressions hold on to the last text that one of them matched.
    void /^/.exec("");
  }
}

function parseSource(source: Source, allowUnknown: boolean): Module {
  const parse = (text: string): Module => sharedGrammar().parse(new Cursor(source, text), allowUnknown);
  const { result, visible } = parsePastNoise(source, "hlo", parse);
  if (!(result instanceof HloError)) return result;

  ensureNotWide(source);
  const foreign = describeForeign(source.text) ?? describeForeign(visible);
  if (foreign) throw new HloError(foreign, { kind: "syntax", span: source.start });
  throw blamingCut(result, source, visible);
}

/** Reads a shape such as `f32[2,3]{0,1}`. */
export const parseShape = (text: string): Shape => readWhole(text, (cursor) => new ShapeReader(cursor).read());

/** Reads a value such as `f32[2] {1, 2}`, or just `{1, 2}` where `shape` is given. */
export const parseLiteral = (text: string, shape?: Shape, options?: SourceOptions): Literal =>
  readWhole(
    text,
    (cursor) =>
      shape && !seesLeadingShape(cursor) ? readLiteral(cursor, shape) : readShapedLiteral(new ShapeReader(cursor)),
    options,
  );
