// Which float sums are kept from rounding at every term. The engine asks too.
import type { Computation } from "../../ir/computation.js";
import { componentType, isFloat, typeInfo } from "../../ir/element-type.js";
import type { WindowDimension } from "../../ir/attributes.js";
import { operandsOf, type Instruction } from "../../ir/instruction.js";
import { omit, product } from "../../ir/lists.js";
import type { Opcode } from "../../ir/ops/index.js";
import { isScalar } from "../../ir/shape.js";

const REORDERABLE: readonly Opcode[] = ["add", "multiply", "maximum", "minimum", "and", "or", "xor"];

/** If a reducer does nothing but combine each accumulator with its own element, in any order: the op for each. */
export function plainCombiners({ root, parameters, hasSideEffect }: Computation): readonly Instruction[] | undefined {
  const results = root.opcode === "tuple" ? operandsOf(root) : [root];
  if (hasSideEffect || parameters.length !== 2 * results.length) return undefined;
  const isPlain = (result: Instruction, i: number): boolean => {
    const pair = [parameters[i]!, parameters[results.length + i]!];
    const combinesPair = pair.every((parameter) => operandsOf(result).includes(parameter));
    return combinesPair && REORDERABLE.includes(result.opcode) && isScalar(result.shape);
  };
  return results.every(isPlain) ? results : undefined;
}

export const isFloatSum = ({ opcode, type }: Instruction): boolean => opcode === "add" && isFloat(componentType(type));

const LONGEST_SHORT_SUM = 4096;

/**
 * The results of a scatter that are long sums, if one element may get as many as `terms` updates. A sum is long once
 * rounding at every term could cost half of its digits.
 */
export function longSumsOf(combiner: Computation, terms: number): number[] {
  return (plainCombiners(combiner) ?? []).flatMap((instr, i) => {
    if (!isFloatSum(instr)) return [];
    const digits = typeInfo[componentType(instr.type)].mantissaBits + 1;
    return terms > Math.min(LONGEST_SHORT_SUM, 2 ** (digits / 2)) ? [i] : [];
  });
}

/** The most updates that one element may get from a scatter. */
export function mostCollisions({ attrs, operands }: Instruction<"scatter">): number {
  if (attrs.unique_indices) return 1;
  const indices = operands[operands.length >> 1]!;
  return product(omit(indices.dims, [attrs.index_vector_dim, ...attrs.scatter_indices_batching_dims]));
}

/** The most windows that may cover one element. */
export function mostOverlaps(window: readonly WindowDimension[], resultDims: readonly number[]): number {
  const overlaps = window.map(({ size, stride, windowDilation }, d) => {
    const span = (size - 1) * windowDilation + 1;
    return Math.min(resultDims[d]!, size, Math.ceil(span / stride));
  });
  return product(overlaps);
}
