// Factoring and solving, in double precision.
import { isComplex } from "../../ir/element-type.js";
import type { ArrayLiteral } from "../../ir/literal.js";
import { at, range } from "../../ir/lists.js";
import { factorLower, subtractProducts } from "../../linalg/cholesky.js";
import { lanesOf, literalFromLanes, widthOf, type Lanes } from "../lanes.js";
import * as complex from "../scalar/complex.js";
import { transposed } from "../strided.js";
import type { Kernels } from "./kernel.js";

function swapLastAxes(array: ArrayLiteral): ArrayLiteral {
  const rank = array.shape.dims.length;
  return transposed(array, [...range(rank - 2), rank - 1, rank - 2]);
}

/** Overwrites a matrix with its factor L alone, or with NaN if it is not positive definite. */
function factorOrFail(matrix: Lanes, size: number, width: number): void {
  const hasFailed = factorLower(matrix, size, width) > 0 || Number.isNaN(matrix.at(-width));
  if (hasFailed) matrix.fill(NaN);
  else for (let i = 0; i < size; i++) matrix.fill(0, (i * size + i + 1) * width, (i + 1) * size * width);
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
      factorOrFail(values.subarray(start, start + length), size, width);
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
