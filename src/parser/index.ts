import type { Literal } from "../ir/literal.js";
import type { Module } from "../ir/module.js";
import type { Shape } from "../ir/shape.js";
import { Source } from "../ir/source.js";
import { Cursor } from "./cursor.js";
import { Grammar } from "./grammar.js";
import { readLiteral, readShapedLiteral, seesLeadingShape } from "./literals.js";
import { ShapeReader } from "./shapes.js";

/** How to read a module. */
export interface ParseOptions {
  /** Carry an unknown opcode or attribute along, as an opaque instruction with a side effect. */
  readonly allowUnknown?: boolean;
}

let grammar: Grammar | undefined;

/** Reads HLO text. It does not verify; see `verifyModule`. */
export function parseModule(text: string, _options: ParseOptions = {}): Module {
  return (grammar ??= new Grammar()).parse(new Cursor(new Source(text)));
}

function readWhole<T>(text: string, read: (shapes: ShapeReader) => T): T {
  const cursor = new Cursor(new Source(text));
  const value = read(new ShapeReader(cursor));
  return Number.isNaN(cursor.peek()) ? value : cursor.expected("the end");
}

/** Reads a shape such as `f32[2,3]{0,1}`. */
export const parseShape = (text: string): Shape => readWhole(text, (shapes) => shapes.read());

/** Reads a value such as `f32[2] {1, 2}`, or just `{1, 2}` where `shape` is given. */
export const parseLiteral = (text: string, shape?: Shape): Literal =>
  readWhole(text, (shapes) =>
    shape && !seesLeadingShape(shapes.cursor) ? readLiteral(shapes.cursor, shape) : readShapedLiteral(shapes),
  );
