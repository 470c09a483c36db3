// The Cholesky factor. It works on the storage of a row-major matrix, with `width` entries for each element.
import type { Matrix } from "./matrix.js";

/** `x[target] -= Σ x[first + k] * y[other + k]` over `count` terms, with `y` conjugated if `sign` is -1. */
export function subtractProducts(
  width: number,
  x: Float64Array,
  target: number,
  first: number,
  y: Float64Array,
  other: number,
  count: number,
  sign: number,
): void {
  let re = 0;
  let im = 0;
  if (width === 1) {
    for (let k = 0; k < count; k++) re += x[first + k]! * y[other + k]!;
  } else {
    for (let k = 0; k < count; k++) {
      const i = 2 * (first + k);
      const j = 2 * (other + k);
      re += x[i]! * y[j]! - x[i + 1]! * sign * y[j + 1]!;
      im += x[i]! * sign * y[j + 1]! + x[i + 1]! * y[j]!;
    }
    x[2 * target + 1]! -= im;
  }
  x[width * target]! -= re;
}

/**
 * Overwrites the lower triangle with L, where L Lᴴ agrees with it. Gives 0, or the order of the first leading minor that
 * is not positive. A NaN spreads to the last entry of the diagonal.
 */
export function factorLower(matrix: Float64Array, size: number, width: number): number {
  for (let i = 0; i < size; i++) {
    for (let j = 0; j <= i; j++) {
      const entry = i * size + j;
      subtractProducts(width, matrix, entry, i * size, matrix, j * size, j, -1);
      const pivot = matrix[(j * size + j) * width]!;
      if (j < i) {
        for (let part = 0; part < width; part++) matrix[entry * width + part]! /= pivot;
      } else {
        if (width === 2) matrix[2 * entry + 1] = 0;
        if (pivot <= 0) return i + 1;
        matrix[entry * width] = Math.sqrt(pivot);
      }
    }
  }
  return 0;
}

/** As `factorLower`, for any matrix. Its transpose gives U, where Uᴴ U agrees with the upper triangle. */
export function factorCholesky(a: Matrix): number {
  const byRows = a.transposed().copy();
  const info = factorLower(byRows.data, a.rows, a.width);
  a.assign(byRows.transposed());
  return info;
}
