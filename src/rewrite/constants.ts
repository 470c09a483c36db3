// What a rule may know of a constant.
import { isComplex } from "../ir/element-type.js";
import type { Instruction } from "../ir/instruction.js";
import { bytesOf, scalarAt, scalarLiteral, type ArrayLiteral, type Scalar } from "../ir/literal.js";
import { identityOf, type Combiner } from "../ir/reducers.js";
import { elementCount, isDynamic } from "../ir/shape.js";
import { mixesPrecision } from "./guards.js";

const verdicts = new WeakMap<ArrayLiteral, boolean>();

const repeats = (bytes: Uint8Array, width: number): boolean =>
  bytes.every((byte, i) => i < width || byte === bytes[i - width]);

function repeatsItsFirst(literal: ArrayLiteral): boolean {
  const count = elementCount(literal.shape);
  if (count < 2) return count === 1;
  if (!verdicts.has(literal)) verdicts.set(literal, repeats(bytesOf(literal), literal.data.byteLength / count));
  return verdicts.get(literal) === true;
}

/** What a broadcast spreads; anything else is its own source. */
export const sourceOf = (instr: Instruction): Instruction =>
  instr.opcode === "broadcast" && !instr.hasControlEdges && !mixesPrecision(instr) && !isDynamic(instr.shape)
    ? instr.operands[0]
    : instr;

/** The array that a constant holds. An elided constant has none. */
export function literalIn(instr: Instruction): ArrayLiteral | undefined {
  if (instr.opcode !== "constant" || instr.hasControlEdges) return undefined;
  const { literal } = instr.attrs;
  return literal?.kind === "array" && !literal.shape.dynamic ? literal : undefined;
}

/** The literal of a constant, or of a broadcast constant, whose elements are all the same. */
export function uniformLiteral(instr: Instruction): ArrayLiteral | undefined {
  // Most that are asked about fail this, which costs less than `sourceOf`.
  if ((instr.opcode === "broadcast" ? instr.operands[0] : instr).opcode !== "constant") return undefined;
  const literal = literalIn(sourceOf(instr));
  return literal && repeatsItsFirst(literal) ? literal : undefined;
}

/** The real number that every element of a constant, or of a broadcast constant, is; undefined if there is none. */
export function uniformValue(instr: Instruction): Scalar | undefined {
  const literal = uniformLiteral(instr);
  if (!literal || (isComplex(literal.shape.type) && !Object.is(literal.data[1], 0))) return undefined;
  return scalarAt(literal, 0);
}

/** Whether a uniform array changes nothing that it is combined with, the sign of a zero aside. */
export function isIdentityOf(combiner: Combiner, instr: Instruction): boolean {
  const value = uniformValue(instr);
  return value !== undefined && value === scalarAt(scalarLiteral(instr.type, identityOf(combiner, instr.type)), 0);
}
