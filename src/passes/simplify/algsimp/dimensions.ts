// How the dimensions of an array are carried through a reshape or a transpose.
import { at, isAscending, range } from "../../../toolkit/index.js";

/**
 * For each of `from`, the dimension of `to` that a reshape turns it into, if it is neither split nor merged: the one
 * of equal size with as many elements before it.
 */
export function survivors(from: readonly number[], to: readonly number[]): (number | undefined)[] {
  if (from.includes(0)) return from.map(() => undefined);
  let next = 0;
  let before = 1;
  let passed = 1;
  return from.map((size) => {
    while (next < to.length && (passed < before || (to[next] === 1 && size !== 1))) {
      passed *= at(to, next);
      next++;
    }
    const survives = passed === before && to[next] === size;
    before *= size;
    if (!survives) return undefined;
    passed *= size;
    return next++;
  });
}

/** All of `items`, if none is missing. */
export const complete = <T>(items: readonly (T | undefined)[]): readonly T[] | undefined =>
  items.every((item) => item !== undefined) ? items : undefined;

/** Whether visiting `dims` in this order leaves the elements in theirs, since only dimensions of size 1 move. */
export const keepsOrder = (dims: readonly number[], order: readonly number[]): boolean =>
  isAscending(order.filter((d) => dims[d] !== 1));

/** The dimensions of something of this rank that are not among `taken`. */
export const others = (rank: number, taken: readonly number[]): number[] =>
  range(rank).filter((d) => !taken.includes(d));

/** Where dimension `d` stands once `dropped` are gone. */
export const afterDropping = (d: number, dropped: readonly number[]): number =>
  d - dropped.filter((gone) => gone < d).length;
