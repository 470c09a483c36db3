// Which float sums are kept from rounding at every term. The engine asks too.
import type { WindowDimension } from "../../ir/attributes.js";
import type { Computation } from "../../ir/computation.js";
import { componentType, isFloat, typeInfo } from "../../ir/element-type.js";
import type { Instruction } from "../../ir/instruction.js";
import { omit, product } from "../../ir/lists.js";
import { combinationsOf, type Combination } from "../../ir/reducers.js";

export const isFloatSum = ({ combiner, result }: Combination): boolean =>
  combiner === "add" && isFloat(componentType(result.type));

const LONGEST_SHORT_SUM = 4096;

/**
 * The results of a scatter that are long sums, if one element may get as many as `terms` updates. A sum is long once
 * rounding at every term could cost half of its digits.
 */
export function longSumsOf(combiner: Computation, terms: number): number[] {
  return (combinationsOf(combiner) ?? []).flatMap((combination, i) => {
    if (!isFloatSum(combination)) return [];
    const digits = typeInfo[componentType(combination.result.type)].mantissaBits + 1;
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
