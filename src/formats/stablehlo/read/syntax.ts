// MLIR text once it is parsed, whichever form it was written in. Functions and locations may be used before they are
// defined, so nothing is translated until the whole text is read.
import type { Instruction } from "../../../ir/instruction.js";
import type { Shape } from "../../../ir/shape.js";
import type { Attributes } from "./attributes.js";

/** The result of an operation, or the argument of a region. */
export interface Value {
  readonly type: Shape;
  /** What stands for it in the computation that is being made. */
  instr: Instruction | undefined;
}

/** What has a place in the text, and perhaps a location in the user's program. */
export interface Placed {
  readonly offset: number;
  /** Where its location is written; -1 if nowhere. */
  readonly location: number;
}

export interface Argument extends Value, Placed {
  readonly name: string;
  readonly attributes: Attributes;
}

export interface Operation extends Placed {
  readonly name: string;
  readonly operands: Value[];
  readonly results: Value[];
  readonly attributes: Attributes;
  readonly regions: Region[];
}

/** StableHLO's regions have one block each. */
export interface Region {
  readonly offset: number;
  readonly arguments: Argument[];
  readonly operations: Operation[];
  /** The values from outside that it uses, however deep, in order of first use. */
  readonly captures: Set<Value>;
}

export interface FunctionResult {
  readonly type: Shape;
  readonly attributes: Attributes;
}

/** Its name without the dialect, for the ops that StableHLO and MHLO share. */
export const stemOf = (name: string): string =>
  name.startsWith("stablehlo.") || name.startsWith("mhlo.") ? name.slice(name.indexOf(".") + 1) : name;

/** Every operation in a region, however deep. */
export function operationsIn(outermost: Region): Operation[] {
  const all = [...outermost.operations];
  for (const { regions } of all) for (const { operations } of regions) for (const inner of operations) all.push(inner);
  return all;
}
