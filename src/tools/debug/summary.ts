// A few numbers that stand for a whole array.
import { numbersOf } from "../../interp/lanes.js";
import type { ArrayLiteral, Literal } from "../../ir/literal.js";
import { literalTree } from "../../ir/shape-tree.js";

/** `min`, `max` and `mean` are of the finite values, and absent if there are none. A complex number counts as two. */
export interface Summary {
  readonly min?: number;
  readonly max?: number;
  readonly mean?: number;
  readonly nans: number;
  readonly infinities: number;
}

/** An array's values, one for each entry of its storage, without a copy where there is no need for one. */
export const entriesOf = (array: ArrayLiteral): Float32Array | Float64Array =>
  array.data instanceof Float32Array || array.data instanceof Float64Array ? array.data : numbersOf(array);

export function summarize(values: ArrayLike<number>): Summary {
  let [min, max, scaledSum, nans, infinities] = [Infinity, -Infinity, 0, 0, 0];
  // Scaling by a power of two is exact, and keeps a sum of huge doubles finite.
  const scale = 2 ** -Math.ceil(Math.log2(values.length));
  for (let i = 0; i < values.length; i++) {
    const value = values[i]!;
    if (Number.isFinite(value)) {
      if (value < min) min = value;
      if (value > max) max = value;
      scaledSum += value * scale;
    } else if (Number.isNaN(value)) nans++;
    else infinities++;
  }
  const finite = values.length - nans - infinities;
  return finite === 0 ? { nans, infinities } : { min, max, mean: scaledSum / (finite * scale), nans, infinities };
}

/** An array in a value, and the tuple indices that lead to it. */
export interface Leaf {
  readonly path: readonly number[];
  readonly array: ArrayLiteral;
}

export function leavesIn(value: Literal): Leaf[] {
  // Observers ask this of every value, and most are arrays.
  if (value.kind === "array") return [{ path: [], array: value }];
  return literalTree(value)
    .map((array, _, path) => (array.kind === "array" ? [{ path, array }] : []))
    .leaves.flat();
}
