// Arrays that hold one value throughout.
import type { Emit } from "../../../ir/computation.js";
import { integerRange, isComplex, isFloat, partsOf, typeInfo } from "../../../ir/element-type.js";
import { broadcastTo, constant } from "../../../ir/emit.js";
import type { Instruction } from "../../../ir/instruction.js";
import { arrayLiteral, bytesOf, scalarAt, type ArrayLiteral, type Scalar } from "../../../ir/literal.js";
import { arrayShape, elementCount } from "../../../ir/shape.js";
import { anyOp, type Pattern } from "../../../rewrite/pattern.js";
import { isPlain, ofDiscrete } from "./match.js";

const verdicts = new WeakMap<ArrayLiteral, boolean>();

function repeatsItsFirst(literal: ArrayLiteral): boolean {
  const count = elementCount(literal.shape);
  if (count < 2) return count === 1;
  if (!verdicts.has(literal)) {
    const bytes = bytesOf(literal);
    const width = literal.data.byteLength / count;
    verdicts.set(
      literal,
      bytes.every((byte, i) => i < width || byte === bytes[i - width]),
    );
  }
  return verdicts.get(literal) === true;
}

/** What a broadcast spreads; anything else is its own source. */
export const sourceOf = (instr: Instruction): Instruction =>
  instr.opcode === "broadcast" && isPlain(instr) ? instr.operands[0] : instr;

/** The array that a constant holds. An elided constant has none. */
export function literalIn(instr: Instruction): ArrayLiteral | undefined {
  if (instr.opcode !== "constant" || instr.hasControlEdges) return undefined;
  const { literal } = instr.attrs;
  return literal?.kind === "array" && !literal.shape.dynamic ? literal : undefined;
}

function uniformLiteral(instr: Instruction): ArrayLiteral | undefined {
  const literal = literalIn(sourceOf(instr));
  return literal && repeatsItsFirst(literal) ? literal : undefined;
}

/** The real number that every element of a constant, or of a broadcast constant, is; undefined if there is none. */
export function uniformValue(instr: Instruction): Scalar | undefined {
  const literal = uniformLiteral(instr);
  if (!literal || (isComplex(literal.shape.type) && !Object.is(literal.data[1], 0))) return undefined;
  return scalarAt(literal, 0);
}

/** `uniformValue` as a double, and NaN if there is none. */
export const numberOf = (instr: Instruction): number => Number(uniformValue(instr));

/** Whether all its elements are the same, be that value known or not. */
export const isUniform = (instr: Instruction): boolean =>
  (instr.dims.length === 0 && instr.shape.type !== "tuple") ||
  (instr.opcode === "broadcast" && sourceOf(instr).dims.length === 0) ||
  uniformLiteral(instr) !== undefined;

/** The scalar that a uniform array repeats. */
export function scalarIn(emit: Emit, uniform: Instruction): Instruction {
  const literal = sourceOf(uniform).dims.length > 0 && uniformLiteral(uniform);
  if (!literal) return sourceOf(uniform);
  const { type } = literal.shape;
  return constant(emit, arrayLiteral(arrayShape(type), literal.data.slice(0, partsOf(type))));
}

/** A uniform array at another size. */
export const resized = (emit: Emit, uniform: Instruction, dims: readonly number[]): Instruction =>
  broadcastTo(emit, scalarIn(emit, uniform), dims);

/** Whether two uniform arrays of one type repeat the same value. */
export const sameValue = (a: Instruction, b: Instruction): boolean =>
  sourceOf(a) === sourceOf(b) ||
  (uniformValue(a) !== undefined && !Number.isNaN(uniformValue(a)) && Object.is(uniformValue(a), uniformValue(b)));

/** As numbers, whether each is held as a double or as a bigint. */
export const equal = (a: Scalar, b: Scalar): boolean => a <= b && !(a < b);

/** The least and the greatest value of a type that has an order. */
function extremesOf(instr: Instruction): readonly [Scalar, Scalar] | undefined {
  if (ofDiscrete(instr)) return integerRange(instr.type);
  if (!isFloat(instr.shape.type)) return undefined;
  const { format } = typeInfo[instr.type];
  const greatest = !format || format.specials === "ieee" ? Infinity : format.decode(format.largestFiniteCode);
  return [-greatest, greatest];
}

function isExtreme(instr: Instruction, side: 0 | 1): boolean {
  const value = uniformValue(instr);
  const extreme = value === undefined ? undefined : extremesOf(instr)?.[side];
  return value !== undefined && extreme !== undefined && equal(value, extreme);
}
export const isLeast = (instr: Instruction): boolean => isExtreme(instr, 0);
export const isGreatest = (instr: Instruction): boolean => isExtreme(instr, 1);
export const isAllOnes = (instr: Instruction): boolean =>
  typeInfo[instr.type].kind === "signed" ? numberOf(instr) === -1 : isGreatest(instr);
export const isConstant = (instr: Instruction): boolean => literalIn(sourceOf(instr)) !== undefined;

type Filled = Pattern<"constant" | "broadcast", {}>;

/** A constant or a broadcast that passes `test`. Naming the opcodes lets the driver skip a rule at a glance. */
export const filled = (test: (instr: Instruction) => boolean): Filled => anyOp("constant", "broadcast").where(test);
/** Every element equals `value`; either zero passes for 0. */
export const all = (value: number): Filled => filled((instr) => numberOf(instr) === value);
export const ZERO = all(0);
export const ONE = all(1);
export const PLUS_ZERO = filled((instr) => Object.is(numberOf(instr), 0));
export const MINUS_ZERO = filled((instr) => Object.is(numberOf(instr), -0));
export const UNIFORM = filled(isUniform);
export const CONSTANT = filled(isConstant);
