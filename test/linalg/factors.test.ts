import { describe, expect, test } from "vitest";
import { factorCholesky } from "../../src/linalg/cholesky.js";
import { factorLu } from "../../src/linalg/lu.js";
import { Matrix } from "../../src/linalg/matrix.js";
import { factorQr, unpackQ } from "../../src/linalg/qr.js";
import { solveTridiagonal } from "../../src/linalg/tridiagonal-solve.js";
import { KINDS, SHAPES, WIDTHS } from "./cases.js";
import { expectClose, expectOrthonormal, fromRows, matrixOf, partsAt, product, random } from "./matrices.js";

function expectLu(a) {
  const lu = a.copy();
  const { pivots } = factorLu(lu);
  const k = pivots.length;
  const l = matrixOf(a.rows, k, 2, (i, j) => (i > j ? partsAt(lu, i, j) : Number(i === j)));
  const swapped = a.copy();
  pivots.forEach((pivot, row) => swapped.row(row).swap(swapped.row(pivot - 1)));
  expectClose(product(l, lu.block(0, 0, k).upperTriangle()), swapped);
  expect(l.largestPart()).toBeLessThanOrEqual(Math.SQRT2);
}

function expectQr(a) {
  const packed = a.copy();
  const reflectors = factorQr(packed);
  const taus = matrixOf(reflectors.length, 1, a.width, (i) => Object.values(reflectors[i].tau));
  const square = matrixOf(a.rows, a.rows, a.width, (i, j) => (j < a.columns ? partsAt(packed, i, j) : 0));
  const q = unpackQ(square, taus.column(0));
  expectOrthonormal(q);
  expectClose(product(q, packed.upperTriangle()), a);
}

describe.each(WIDTHS)("%s", (_, width) => {
  test.each(KINDS)("LU and QR of %s matrices", (_, make) => {
    for (const [m, n] of SHAPES) {
      expectLu(make(m, n, width));
      expectQr(make(m, n, width));
    }
  });

  test("LU and QR of 200 rows", () => {
    expectLu(random(200, 200, width));
    expectQr(random(200, 200, width));
  });

  test.each([0, 1, 5, 200])("Cholesky of %i rows reads and writes one triangle", (n) => {
    const root = random(n, n + 2, width);
    const a = product(root, root.adjoint()).copy(width);
    const factor = matrixOf(n, n, width, (i, j) => (i > j ? 7 : partsAt(a, i, j)));
    expect(factorCholesky(factor.transposed())).toBe(0);
    expectClose(product(factor.upperTriangle().adjoint(), factor.upperTriangle()), a);
    for (let i = 1; i < n; i++) expect(factor.get(i, 0).re).toBe(7);
  });

  test.each([0, 1, 2, 3, 200])("a tridiagonal system of %i rows, with zeros on its diagonal", (n) => {
    const full = random(n, n, width);
    const a = matrixOf(n, n, width, (i, j) =>
      Math.abs(i - j) > 1 || (i === j && i % 3 === 1) ? 0 : partsAt(full, i, j),
    );
    const band = (down, right) =>
      matrixOf(Math.max(n - down - right, 0), 1, width, (i) => partsAt(a, i + down, i + right)).column(0);
    const b = random(n, 3, width);
    const x = b.copy();
    expect(solveTridiagonal(band(1, 0), band(0, 0), band(0, 1), x)).toBe(0);
    expectClose(product(a, x), b, x.largestPart());
  });
});

test("a pivot is the first entry with the largest sum of parts", () => {
  expect(factorLu(fromRows([[1], [-2], [2]])).pivots).toEqual([2]);
  expect(factorLu(fromRows([[[5, 0]], [[3, 3]]], 2)).pivots).toEqual([2]);
});

test("info counts from 1 to the first pivot that fails", () => {
  expect(factorLu(matrixOf(3, 3, 1, () => 1)).info).toBe(2);
  expect(factorLu(Matrix.identity(3, 3, 1)).info).toBe(0);
  expect(factorCholesky(matrixOf(3, 3, 1, (i, j) => (i === j ? 1 - i : 0)))).toBe(2);
  const ones = (n) => matrixOf(n, 1, 1, () => 1);
  expect(solveTridiagonal(ones(1).column(0), ones(2).column(0), ones(1).column(0), ones(2))).toBe(2);
});

test("a reflector turns the first entry's sign, unless there is nothing to clear", () => {
  const a = fromRows([[3], [4]]);
  expect(factorQr(a)[0].tau.re).toBe(1.6);
  expect([...a.data]).toEqual([-5, 0.5]);
  expect(factorQr(fromRows([[3], [0]]))[0].tau.re).toBe(0);
});
