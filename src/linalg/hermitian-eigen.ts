// Eigenvalues of a Hermitian matrix: reflectors make it tridiagonal, and QR steps with Wilkinson's shift diagonal.
import { Band, floorOf, MOST_SWEEPS } from "./band.js";
import { add, conjugate, copySign, multiply, negate, of, scale } from "./complex.js";
import { Matrix, sortWithColumns } from "./matrix.js";
import { productOf, Reflector } from "./reflector.js";
import { rotationOnto, type Rotation } from "./rotation.js";
import { Vector } from "./vector.js";

export interface HermitianEigen {
  /** Ascending. */
  readonly values: Float64Array;
  /** Orthonormal columns. They have no rows unless they were asked for. */
  readonly vectors: Matrix;
  /** Positive if the matrix holds a NaN or the iteration failed. Then, and for an infinity, all results are NaN. */
  readonly info: number;
}

export interface HermitianOptions {
  /** The triangle that is read. */
  readonly lower: boolean;
  readonly wantsVectors: boolean;
  /** The unit roundoff of the results' type. */
  readonly roundoff: number;
}

export function hermitianEigen(matrix: Matrix, { lower, wantsVectors, roundoff }: HermitianOptions): HermitianEigen {
  const { rows: size, width } = matrix;
  // The upper triangle is reduced from its last column on, as the lower one of the reversed matrix.
  const a = (lower ? matrix : matrix.reversed()).transposed().upperTriangle().transposed().copy();
  for (let i = 0; i < size; i++) a.set(i, i, of(a.get(i, i).re, 0));
  const failure = (info: number): HermitianEigen => {
    const vectors = Matrix.zeros(wantsVectors ? size : 0, size, width);
    vectors.data.fill(NaN);
    return { values: new Float64Array(size).fill(NaN), vectors, info };
  };
  const largest = a.largestPart();
  if (size > 1 && !Number.isFinite(largest)) return failure(Number.isNaN(largest) ? size - 1 : 0);
  const factor = size > 1 ? a.scaleIntoSafeRange() : 1;
  const reflectors = Array.from({ length: Math.max(size - 1, 0) }, (_, k) => reduceColumn(a, k));
  const values = Float64Array.from({ length: size }, (_, k) => a.get(k, k).re);
  const couplings = Float64Array.from(reflectors, (_, k) => a.get(k + 1, k).re);
  const q = wantsVectors ? productOf(reflectors, size, size, width) : Matrix.zeros(0, size, width);
  const vectors = lower ? q : q.reversed();
  if (!lower) for (const band of [values, couplings]) band.reverse();
  if (!diagonalize(values, couplings, vectors, roundoff)) return failure(1);
  sortWithColumns(values, [vectors], (x, y) => x < y);
  return { values: values.map((value) => value * factor), vectors, info: 0 };
}

/** Clears column `k` below the subdiagonal by Hᴴ A H. Only the lower triangle is read and kept. */
function reduceColumn(a: Matrix, k: number): Reflector {
  const reflector = Reflector.annihilating(a.column(k, k + 1));
  if (reflector.isIdentity) return reflector;
  const { v, tau } = reflector;
  const rest = a.block(k + 1, k + 1);
  // Hᴴ A H = A - v wᴴ - w vᴴ, where w = p - τ (pᴴ v) v / 2 and p = τ A v.
  const w = Vector.zeros(v.length, v.width);
  for (let j = 0; j < v.length; j++) {
    w.slice(j).addScaled(multiply(tau, v.get(j)), rest.column(j, j));
    w.set(j, add(w.get(j), multiply(tau, rest.column(j, j + 1).dot(v.slice(j + 1)))));
  }
  w.addScaled(scale(multiply(tau, w.dot(v)), -0.5), v);
  for (let j = 0; j < v.length; j++) {
    const column = rest.column(j, j);
    column.addScaled(negate(conjugate(w.get(j))), v.slice(j));
    column.addScaled(negate(conjugate(v.get(j))), w.slice(j));
    column.set(0, of(column.get(0).re, 0));
  }
  return reflector;
}

/** Turns `d` into the eigenvalues and rotates the columns of `vectors` with it. False if it does not converge. */
function diagonalize(d: Float64Array, e: Float64Array, vectors: Matrix, roundoff: number): boolean {
  const floor = floorOf(d, e);
  const lastBlockOf = (band: Band): Band =>
    band.lastBlock((k) => {
      const mean = Math.sqrt(Math.abs(band.d(k))) * Math.sqrt(Math.abs(band.d(k + 1)));
      return Math.abs(band.e(k)) <= Math.max(roundoff * mean, floor);
    });
  let sweepsLeft = MOST_SWEEPS * d.length;
  for (let end = d.length; end > 0;) {
    // Each block keeps its direction until all of it is diagonal.
    const block = lastBlockOf(new Band(d, e, 0, end - 1)).fromLargerEnd();
    for (let open = block.size; open > 0;) {
      const active = lastBlockOf(block.part(0, open - 1));
      if (active.size === 2) solvePair(active.isUpwards ? active.part(1, 0) : active, vectors);
      if (active.size <= 2) open -= active.size;
      else if (sweepsLeft-- > 0) sweep(active, vectors);
      else return false;
    }
    end -= block.size;
  }
  return true;
}

/** One implicit QR step, shifted by the eigenvalue of the last two rows that is nearer to the last entry. */
function sweep(band: Band, vectors: Matrix): void {
  const last = band.size - 1;
  const gap = (band.d(last - 1) - band.d(last)) / (2 * band.e(last - 1));
  const shift = band.d(last) - band.e(last - 1) / (gap + copySign(Math.hypot(gap, 1), gap));
  let bulge = band.e(0);
  for (let k = 0; k < last; k++) {
    const rotation = rotationOnto(k === 0 ? band.d(0) - shift : band.e(k - 1), bulge);
    const { c, s, r } = rotation;
    if (k > 0) band.setE(k - 1, r);
    const mixed = (band.d(k + 1) - band.d(k)) * s + 2 * c * band.e(k);
    band.setD(k, band.d(k) + s * mixed);
    band.setD(k + 1, band.d(k + 1) - s * mixed);
    band.setE(k, c * mixed - band.e(k));
    if (k + 1 < last) {
      bulge = s * band.e(k + 1);
      band.setE(k + 1, c * band.e(k + 1));
    }
    vectors.column(band.index(k)).rotate(vectors.column(band.index(k + 1)), rotation);
  }
}

/** Diagonalizes two rows directly, with the eigenvalue of the larger size first. */
function solvePair(band: Band, vectors: Matrix): void {
  const top = band.d(0);
  const bottom = band.d(1);
  const coupling = band.e(0);
  const mean = (top + bottom) / 2;
  const halfGap = (top - bottom) / 2;
  const radius = Math.hypot(halfGap, coupling);
  const larger = mean < 0 ? mean - radius : mean + radius;
  band.setD(0, larger);
  band.setD(1, (top / larger) * bottom - (coupling / larger) * coupling);
  band.setE(0, 0);
  // The vector of the eigenvalue nearer to `bottom` has no cancellation. LAPACK makes its larger entry positive.
  const offset = halfGap < 0 ? halfGap - radius : halfGap + radius;
  const length = copySign(Math.hypot(offset, coupling), halfGap === 0 ? -coupling : offset);
  const ofBottom: Rotation = { c: -coupling / length, s: offset / length };
  const isTopLarger = mean < 0 === halfGap < 0;
  const rotation = isTopLarger ? { c: -ofBottom.s, s: ofBottom.c } : ofBottom;
  vectors.column(band.index(0)).rotate(vectors.column(band.index(1)), rotation);
}
