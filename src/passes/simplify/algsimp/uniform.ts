// Arrays that hold one value throughout.
import {
  anyOp,
  arrayLiteral,
  arrayShape,
  Builder,
  extremesOf,
  isFloat,
  literalIn,
  partsOf,
  scalarAt,
  scalarLiteral,
  sourceOf,
  typeInfo,
  uniformLiteral,
  uniformValue,
  type ElementType,
  type Instruction,
  type Pattern,
  type Scalar,
} from "../../../toolkit/index.js";
import { ofDiscrete } from "./match.js";

/** `uniformValue` as a double, and NaN if there is none. */
export const numberOf = (instr: Instruction): number => Number(uniformValue(instr));

/** Whether all its elements are the same, be that value known or not. */
export const isUniform = (instr: Instruction): boolean =>
  (instr.dims.length === 0 && instr.shape.type !== "tuple") ||
  (instr.opcode === "broadcast" && sourceOf(instr).dims.length === 0) ||
  uniformLiteral(instr) !== undefined;

/** The scalar that a uniform array repeats. */
export function scalarIn(b: Builder, uniform: Instruction): Instruction {
  const literal = sourceOf(uniform).dims.length > 0 && uniformLiteral(uniform);
  if (!literal) return sourceOf(uniform);
  const { type } = literal.shape;
  return b.constant(arrayLiteral(arrayShape(type), literal.data.slice(0, partsOf(type))));
}

/** A uniform array at another size. */
export const resized = (b: Builder, uniform: Instruction, dims: readonly number[]): Instruction =>
  b.broadcast(scalarIn(b, uniform), dims);

/** Whether two uniform arrays of one type repeat the same value. */
export const sameValue = (a: Instruction, b: Instruction): boolean =>
  sourceOf(a) === sourceOf(b) ||
  (uniformValue(a) !== undefined && !Number.isNaN(uniformValue(a)) && Object.is(uniformValue(a), uniformValue(b)));

export const roundedTo = (type: ElementType, value: number): number => Number(scalarAt(scalarLiteral(type, value), 0));

/** As numbers, whether each is held as a double or as a bigint. */
export const equal = (a: Scalar, b: Scalar): boolean => a <= b && !(a < b);

function isExtreme(instr: Instruction, side: 0 | 1): boolean {
  const value = uniformValue(instr);
  const isOrdered = ofDiscrete(instr) || isFloat(instr.shape.type);
  return value !== undefined && isOrdered && equal(value, extremesOf(instr.type)[side]);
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
