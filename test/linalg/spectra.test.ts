import { describe, expect, test } from "vitest";
import { eigen } from "../../src/linalg/eigen.js";
import { hermitianEigen } from "../../src/linalg/hermitian-eigen.js";
import { svd } from "../../src/linalg/svd.js";
import { KINDS, SHAPES, SIZES, WIDTHS } from "./cases.js";
import {
  diagonal,
  expectClose,
  expectOrthonormal,
  fromRows,
  matrixOf,
  partsAt,
  product,
  random,
  roundoff,
} from "./matrices.js";

const ascending = (values) => [...values].sort((a, b) => a - b);

function expectHermitianEigen(source, lower) {
  const { rows: n, width } = source;
  const mirrored = source.adjoint();
  const a = matrixOf(n, n, width, (i, j) => (i === j ? source.get(i, i).re : partsAt(i > j ? source : mirrored, i, j)));
  const half = matrixOf(n, n, width, (i, j) => (i === j || i > j === lower ? partsAt(a, i, j) : NaN));
  const { values, vectors, info } = hermitianEigen(half, { lower, wantsVectors: true, roundoff });
  expect([info, ...values]).toEqual([0, ...ascending(values)]);
  expectOrthonormal(vectors);
  expectClose(product(vectors, diagonal(values), vectors.adjoint()), a);
  expect(hermitianEigen(half, { lower, wantsVectors: false, roundoff }).values).toEqual(values);
}

function expectSvd(a, vectors) {
  const { values, u, v, info } = svd(a, { vectors, roundoff });
  expect([info, ...values]).toEqual([0, ...ascending(values.map(Math.abs)).reverse()]);
  expect([u.columns, v.columns]).toEqual(vectors === "full" ? [a.rows, a.columns] : [values.length, values.length]);
  expectOrthonormal(u);
  expectOrthonormal(v);
  expectClose(product(u, diagonal(values, u.columns, v.columns), v.adjoint()), a);
  expect(svd(a, { vectors: "none", roundoff }).values).toEqual(values);
}

function expectEigen(a) {
  const n = a.rows;
  const { values, left, right, info } = eigen(a, { wantsLeft: true, wantsRight: true, roundoff });
  expect(info).toBe(0);
  const lambda = matrixOf(n, n, 2, (i, j) => (i === j ? Object.values(values.get(i)) : 0));
  expectClose(product(a, right), product(right, lambda), a.largestPart());
  expectClose(product(left.adjoint(), a), product(lambda, left.adjoint()), a.largestPart());
  const lengths = (vectors) => matrixOf(n, 1, 1, (j) => vectors.column(j).norm());
  for (const vectors of [left, right])
    expectClose(
      lengths(vectors),
      matrixOf(n, 1, 1, () => 1),
    );
  const trace = (square) =>
    product(
      matrixOf(1, n, 2, (_, j) => partsAt(square, j, j)),
      matrixOf(n, 1, 1, () => 1),
    );
  expectClose(trace(lambda), trace(a), n * a.largestPart());
  expect(eigen(a, { wantsLeft: false, wantsRight: false, roundoff }).values.data).toEqual(values.data);
}

describe.each(WIDTHS)("%s", (_, width) => {
  describe.each(KINDS)("%s matrices", (_, make) => {
    test("Hermitian eigenvalues", () => {
      for (const n of SIZES) for (const lower of [true, false]) expectHermitianEigen(make(n, n, width), lower);
    });
    test("singular values", () => {
      for (const [m, n] of SHAPES) for (const vectors of ["thin", "full"]) expectSvd(make(m, n, width), vectors);
    });
    test("eigenvalues", () => {
      for (const n of SIZES) expectEigen(make(n, n, width));
    });
  });

  test("Hermitian eigenvalues of 200 rows", () => expectHermitianEigen(random(200, 200, width), true));
  test("singular values of 200 rows", () => expectSvd(random(200, 200, width), "thin"));
  test("eigenvalues of 200 rows", () => expectEigen(random(200, 200, width)));

  test.each([
    [NaN, [2, -4, -4]],
    [Infinity, [0, 0, -4]],
  ])("an entry of %d makes all values NaN", (entry, infos) => {
    const a = matrixOf(3, 3, width, (i, j) => (i === 1 && j === 0 ? entry : 1));
    const results = [
      hermitianEigen(a, { lower: true, wantsVectors: true, roundoff }),
      svd(a, { vectors: "thin", roundoff }),
      eigen(a, { wantsLeft: false, wantsRight: true, roundoff }),
    ];
    expect(results.map(({ info }) => info)).toEqual(infos);
    for (const { values } of results) expect(new Set(values.data ?? values)).toEqual(new Set([NaN]));
  });
});

test("the least singular value of a graded matrix keeps its digits", () => {
  const a = matrixOf(6, 6, 1, (i, j) => (j === i || j === i + 1 ? 1e-8 ** i : 0));
  const { values } = svd(a, { vectors: "none", roundoff });
  expect(values.reduce((x, y) => x * y) / 1e-120).toBeCloseTo(1, 12);
});

test("balancing finds the eigenvalues of a badly scaled matrix", () => {
  const a = matrixOf(3, 3, 1, (i, j) => (i === j ? 2 : Number(Math.abs(i - j) === 1)) * 1e40 ** (i - j));
  const { values } = eigen(a, { wantsLeft: false, wantsRight: false, roundoff });
  const real = ascending([0, 1, 2].map((i) => values.get(i).re));
  expectClose(fromRows([real]), fromRows([[2 - Math.SQRT2, 2, 2 + Math.SQRT2]]));
});
