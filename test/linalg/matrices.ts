// Making matrices, and plain arithmetic on them that shares no loop with the decompositions.
import { expect } from "vitest";
import { Matrix } from "../../src/linalg/matrix.js";

export const roundoff = 2 ** -53;

/** `entry(i, j)` gives a number or a pair of parts. */
export function matrixOf(rows, columns, width, entry) {
  const a = Matrix.zeros(rows, columns, width);
  for (let j = 0; j < columns; j++) {
    for (let i = 0; i < rows; i++) {
      const value = entry(i, j);
      a.set(i, j, typeof value === "number" ? { re: value, im: 0 } : { re: value[0], im: value[1] });
    }
  }
  return a;
}

export const fromRows = (rows, width = 1) => matrixOf(rows.length, rows[0].length, width, (i, j) => rows[i][j]);
export const partsAt = (a, i, j) => Object.values(a.get(i, j));
export const diagonal = (values, rows = values.length, columns = rows) =>
  matrixOf(rows, columns, 1, (i, j) => (i === j ? values[i] : 0));

export function random(rows, columns, width, seed = 1) {
  let state = seed * 7919 + rows * 31 + columns;
  const next = () => (state = (state * 48271) % 2147483647) / 2 ** 30 - 1;
  return matrixOf(rows, columns, width, () => [next(), next()]);
}

export function product(...factors) {
  return factors.reduce((left, right) => {
    const x = left.transposed().copy(2).data;
    const y = right.copy(2).data;
    const length = 2 * left.columns;
    return matrixOf(left.rows, right.columns, 2, (i, j) => {
      let re = 0;
      let im = 0;
      for (let k = 0, p = i * length, q = j * length; k < length; k += 2) {
        re += x[p + k] * y[q + k] - x[p + k + 1] * y[q + k + 1];
        im += x[p + k] * y[q + k + 1] + x[p + k + 1] * y[q + k];
      }
      return [re, im];
    });
  });
}

/** Each entry agrees within a few roundings for each row and column, relative to `size`. */
export function expectClose(got, want, size = want.largestPart()) {
  expect([got.rows, got.columns]).toEqual([want.rows, want.columns]);
  const wanted = want.copy(2).data;
  const error = got.copy(2).data.reduce((most, x, i) => Math.max(most, Math.abs(x - wanted[i])), 0);
  expect(error).toBeLessThanOrEqual((200 + 10 * (got.rows + got.columns)) * roundoff * size);
}

export const expectOrthonormal = (q) => expectClose(product(q.adjoint(), q), Matrix.identity(q.columns, q.columns, 1));
