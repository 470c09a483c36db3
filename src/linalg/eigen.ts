// Eigenvalues and eigenvectors of any square matrix, from the Schur form of the balanced one.
import { balance } from "./balance.js";
import { abs, conjugate, divide, negate, of, ONE, scale, sign, subtract, sumOfParts, ZERO } from "./complex.js";
import { Matrix } from "./matrix.js";
import { TINY } from "./rotation.js";
import { schur, type Schur } from "./schur.js";
import { Vector } from "./vector.js";

/** All are complex. A real matrix has its conjugate pairs side by side, with the positive imaginary part first. */
export interface Eigen {
  readonly values: Vector;
  /** Columns of length 1 whose largest entry is real, as in `right`. They have no rows unless they were asked for. */
  readonly left: Matrix;
  readonly right: Matrix;
  /** -4 if the matrix is not finite, and 1 if the iteration failed. Then all results are NaN. */
  readonly info: number;
}

export interface EigenOptions {
  readonly wantsLeft: boolean;
  readonly wantsRight: boolean;
  /** The unit roundoff of the results' type. */
  readonly roundoff: number;
}

export function eigen(matrix: Matrix, { wantsLeft, wantsRight, roundoff }: EigenOptions): Eigen {
  const size = matrix.rows;
  const values = Vector.zeros(size, 2);
  const left = Matrix.zeros(wantsLeft ? size : 0, size, 2);
  const right = Matrix.zeros(wantsRight ? size : 0, size, 2);
  const failure = (info: number): Eigen => {
    for (const { data } of [values, left, right]) data.fill(NaN);
    return { values, left, right, info };
  };
  if (!Number.isFinite(matrix.largestPart())) return failure(-4);
  const a = matrix.copy();
  const firstFactor = a.scaleIntoSafeRange();
  const { order, scales } = balance(a);
  const secondFactor = a.scaleIntoSafeRange();
  const form = schur(a, wantsLeft || wantsRight, roundoff);
  if (!form) return failure(1);
  const isReal = matrix.width === 1;
  const { t, z } = isReal ? triangular(form) : form;
  for (let k = 0; k < size; k++) values.set(k, scale(scale(t.get(k, k), secondFactor), firstFactor));

  const fill = (vectors: Matrix, vectorOf: (k: number) => Vector, power: number): void => {
    for (let k = 0; k < size; k++) {
      const column = vectors.column(k);
      const side = Math.sign(t.get(k, k).im);
      if (isReal && side < 0) {
        column.assign(
          vectors
            .column(k - 1)
            .copy()
            .conjugate(),
        );
        continue;
      }
      const balanced = vectorOf(k);
      for (const [i, place] of order.entries()) column.set(place, scale(balanced.get(i), scales[i]! ** power));
      normalize(column, isReal);
      if (!isReal || side !== 0) continue;
      // Near a repeated eigenvalue, rounding can give a real vector any phase, so that was taken out first.
      for (let i = 0; i < size; i++) column.set(i, of(column.get(i).re, 0));
      normalize(column, isReal);
    }
  };
  if (wantsRight) fill(right, (k) => z.times(triangularEigenvector(t, k, roundoff)), 1);
  if (wantsLeft) {
    // They are the right vectors of Tᴴ, which is upper triangular when it is reversed.
    const reversedT = t.adjoint().reversed();
    const reversedZ = z.reversed();
    fill(left, (k) => reversedZ.times(triangularEigenvector(reversedT, size - 1 - k, roundoff)).reversed(), -1);
  }
  return { values, left, right, info: 0 };
}

/** A real Schur form as a complex one, in which the 2 × 2 blocks are triangular too. */
function triangular(real: Schur): Schur {
  const t = real.t.copy(2);
  const z = real.z.copy(2);
  for (let k = 0; k + 1 < t.rows; k++) {
    const above = real.t.get(k, k + 1).re;
    const below = real.t.get(k + 1, k).re;
    if (below === 0) continue;
    const value = of(real.t.get(k, k).re, Math.sqrt(Math.abs(above)) * Math.sqrt(Math.abs(below)));
    // The block's vector is (c, i s), whose larger part is positive.
    const isAboveLarger = Math.abs(above) >= Math.abs(below);
    const { re: c, im: s } = sign(isAboveLarger ? of(1, value.im / above) : of(-value.im / below, 1));
    // The new basis is diag(1, i) times the rotation.
    t.row(k + 1, k).divide(of(0, 1));
    t.row(k, k).rotate(t.row(k + 1, k), { c, s });
    for (const part of [t.block(0, k, k + 2, 2), z.block(0, k, z.rows, 2)]) {
      part.column(1).divide(of(0, -1));
      part.column(0).rotate(part.column(1), { c, s });
    }
    t.set(k, k, value);
    t.set(k + 1, k + 1, conjugate(value));
    t.set(k + 1, k, ZERO);
  }
  return { t, z };
}

/** The first `k + 1` entries of the vector for entry `k` of the diagonal, by back substitution. The rest are zero. */
function triangularEigenvector(t: Matrix, k: number, roundoff: number): Vector {
  const value = t.get(k, k);
  // A repeated eigenvalue is moved by a rounding error.
  const leastGap = Math.max(2 * roundoff * sumOfParts(value), TINY);
  const x = Vector.zeros(k + 1, 2);
  x.set(k, ONE);
  for (let j = k; j > 0; j--) {
    x.slice(0, j).addScaled(negate(x.get(j)), t.column(j));
    const difference = subtract(t.get(j - 1, j - 1), value);
    const gap = sumOfParts(difference) < leastGap ? of(leastGap, 0) : difference;
    const sum = x.get(j - 1);
    // Shrinking the others in place of growing this entry keeps a defective matrix from overflowing.
    const wouldGrow = sumOfParts(sum) > sumOfParts(gap);
    if (wouldGrow) x.scale(abs(gap) / abs(sum));
    x.set(j - 1, wouldGrow ? divide(sign(sum), sign(gap)) : divide(sum, gap));
  }
  return x;
}

/** To length 1, with the largest entry real. LAPACK makes that positive for a complex matrix, and else keeps its sign. */
function normalize(x: Vector, keepsSign: boolean): void {
  const index = x.indexOfLargest(abs);
  const phase = sign(x.get(index));
  x.divide(scale(phase, keepsSign && phase.re < 0 ? -x.norm() : x.norm()));
  x.set(index, of(x.get(index).re, 0));
}
