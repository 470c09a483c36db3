// Factoring and solving, in double precision.
import { isComplex } from "../../ir/element-type.js";
import type { ArrayLiteral } from "../../ir/literal.js";
import { at, range } from "../../ir/lists.js";
import { lanesOf, literalFromLanes, widthOf, type Lanes } from "../lanes.js";
import * as complex from "../scalar/complex.js";
import { transposed } from "../strided.js";
import type { Kernels } from "./kernel.js";

function swapLastAxes(array: ArrayLiteral): ArrayLiteral {
  const rank = array.shape.dims.length;
  return transposed(array, [...range(rank - 2), rank - 1, rank - 2]);
}

/** `x[target] -= Σ x[first + k] * y[other + k]` over `count` terms, with `y` conjugated if `sign` is -1. */
function subtractProducts(
  width: number,
  x: Lanes,
  target: number,
  first: number,
  y: Lanes,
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

/** Overwrites a matrix with L, where L Lᴴ agrees with its lower triangle; with NaN if it is not positive definite. */
function factorLower(matrix: Lanes, size: number, width: number): void {
  for (let i = 0; i < size; i++) {
    for (let j = 0; j <= i; j++) {
      const entry = i * size + j;
      subtractProducts(width, matrix, entry, i * size, matrix, j * size, j, -1);
      const pivot = matrix[(j * size + j) * width]!;
      if (!(pivot > 0)) {
        matrix.fill(NaN);
        return;
      }
      if (j < i) {
        for (let part = 0; part < width; part++) matrix[entry * width + part]! /= pivot;
      } else {
        matrix.fill(0, entry * width, (i + 1) * size * width);
        matrix[entry * width] = Math.sqrt(pivot);
      }
    }
  }
}

export const linearAlgebraKernels: Kernels<"cholesky" | "triangular-solve"> = {
  cholesky([a], { attrs: { lower } }, context) {
    const { type, dims } = a.shape;
    const values = lanesOf(lower ? a : swapLastAxes(a));
    const size = at(dims, dims.length - 1);
    const width = widthOf(type);
    const length = size * size * width;
    for (let start = 0; start < values.length; start += length) {
      context.spendOnElements(size ** 3 / 6);
      factorLower(values.subarray(start, start + length), size, width);
    }
    const result = literalFromLanes(a.shape, values);
    return lower ? result : swapLastAxes(result);
  },

  /** Every case becomes M x = v, with a row for each vector v. */
  "triangular-solve"([a, b], { attrs }, context) {
    const isFlipped = (attrs.transpose_a !== "NO_TRANSPOSE") === attrs.left_side;
    const isLower = attrs.lower !== isFlipped;
    const sign = attrs.transpose_a === "ADJOINT" ? -1 : 1;
    const vectors = attrs.left_side ? swapLastAxes(b) : b;
    const matrices = lanesOf(isFlipped ? swapLastAxes(a) : a);
    const x = lanesOf(vectors);
    const [perMatrix = 0, size = 0] = vectors.shape.dims.slice(-2);
    const width = widthOf(b.shape.type);
    for (let vector = 0; vector * size * width < x.length; vector++) {
      const start = vector * size;
      context.spendOnElements(size * size);
      for (let solved = 0; solved < size; solved++) {
        const i = isLower ? solved : size - 1 - solved;
        const row = (Math.floor(vector / perMatrix) * size + i) * size;
        const known = isLower ? 0 : i + 1;
        subtractProducts(width, x, start + i, start + known, matrices, row + known, solved, sign);
        if (attrs.unit_diagonal) continue;
        const entry = (start + i) * width;
        const diagonal = (row + i) * width;
        if (!isComplex(b.shape.type)) {
          x[entry]! /= matrices[diagonal]!;
        } else {
          const pivot = complex.of(matrices[diagonal]!, sign * matrices[diagonal + 1]!);
          const { re, im } = complex.divide(complex.of(x[entry]!, x[entry + 1]!), pivot);
          x.set([re, im], entry);
        }
      }
    }
    const result = literalFromLanes(vectors.shape, x);
    return attrs.left_side ? swapLastAxes(result) : result;
  },
};
