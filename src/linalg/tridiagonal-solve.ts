import { divide, isZero, multiply, negate, subtract, sumOfParts, ZERO } from "./complex.js";
import type { Matrix } from "./matrix.js";
import type { Vector } from "./vector.js";

/**
 * Overwrites `b` with the solution, by elimination with partial pivoting. The three diagonals, of which the outer ones
 * are shorter by one, become those of U: `lower` its second superdiagonal. Gives 0, or the first zero pivot from 1.
 */
export function solveTridiagonal(lower: Vector, diagonal: Vector, upper: Vector, b: Matrix): number {
  const size = diagonal.length;
  for (let i = 0; i + 1 < size; i++) {
    const hasThird = i + 2 < size;
    // The entries from column i on, of this row and of the next.
    const own = [diagonal.get(i), upper.get(i), ZERO] as const;
    const next = [lower.get(i), diagonal.get(i + 1), hasThird ? upper.get(i + 1) : ZERO] as const;
    const swaps = sumOfParts(next[0]) > sumOfParts(own[0]);
    const top = swaps ? next : own;
    const bottom = swaps ? own : next;
    if (isZero(top[0])) return i + 1;
    const multiplier = divide(bottom[0], top[0]);
    diagonal.set(i, top[0]);
    upper.set(i, top[1]);
    diagonal.set(i + 1, subtract(bottom[1], multiply(multiplier, top[1])));
    if (hasThird) {
      lower.set(i, top[2]);
      upper.set(i + 1, subtract(bottom[2], multiply(multiplier, top[2])));
    }
    if (swaps) b.row(i).swap(b.row(i + 1));
    b.row(i + 1).addScaled(negate(multiplier), b.row(i));
  }
  for (let i = size - 1; i >= 0; i--) {
    if (isZero(diagonal.get(i))) return i + 1;
    const row = b.row(i);
    if (i + 1 < size) row.addScaled(negate(upper.get(i)), b.row(i + 1));
    if (i + 2 < size) row.addScaled(negate(lower.get(i)), b.row(i + 2));
    row.divide(diagonal.get(i));
  }
  return 0;
}
