// The singular value decomposition, through a bidiagonal form. It takes the steps that LAPACK takes on a small matrix,
// so that the vectors get the same signs.
import { diagonalizeBidiagonal, type Bidiagonal } from "./bidiagonal-svd.js";
import { Matrix } from "./matrix.js";
import { eliminateColumn, factorQr } from "./qr.js";
import { applyProduct, productOf, Reflector } from "./reflector.js";
import { rotationOnto } from "./rotation.js";

/** U diag(values) Vᴴ. */
export interface Svd {
  /** Descending. */
  readonly values: Float64Array;
  /** Orthonormal columns, as in `v`. They have no rows unless they were asked for. */
  readonly u: Matrix;
  readonly v: Matrix;
  /** -4 if the matrix holds a NaN, and 1 if the iteration failed. Then, and for an infinity, all results are NaN. */
  readonly info: number;
}

export interface SvdOptions {
  /** "thin" gives a column of U and of V for each value, and "full" makes both square. */
  readonly vectors: "none" | "thin" | "full";
  /** The unit roundoff of the results' type. */
  readonly roundoff: number;
}

export function svd(matrix: Matrix, { vectors, roundoff }: SvdOptions): Svd {
  const count = Math.min(matrix.rows, matrix.columns);
  const failure = (info: number): Svd => {
    const lost = (size: number): Matrix => {
      const basis = Matrix.zeros(vectors === "none" ? 0 : size, vectors === "full" ? size : count, matrix.width);
      basis.data.fill(NaN);
      return basis;
    };
    return { values: new Float64Array(count).fill(NaN), u: lost(matrix.rows), v: lost(matrix.columns), info };
  };
  const largest = matrix.largestPart();
  if (!Number.isFinite(largest)) return failure(Number.isNaN(largest) ? -4 : 0);
  const isWide = matrix.rows < matrix.columns;
  const tall = isWide ? matrix.adjoint() : matrix.copy();
  const factor = tall.scaleIntoSafeRange();
  // The triangle of a QR factorization has the same values, and is less work if the matrix is far from square.
  const isLong =
    count > 0 && tall.rows >= Math.max(count + 1, Math.floor(count * (tall.width === 1 ? 11 / 6 : 17 / 9)));
  const outer = isLong ? factorQr(tall) : undefined;
  const triangle = outer && tall.block(0, 0, count, count).upperTriangle();
  const reduced = triangle
    ? bidiagonalize(isWide ? triangle.adjoint() : triangle, vectors)
    : bidiagonalize(tall, vectors);
  const form = isWide && !outer ? adjointOf(reduced) : reduced;
  if (!diagonalizeBidiagonal(form, roundoff)) return failure(1);
  const lengthened = (basis: Matrix): Matrix => {
    if (!outer || vectors === "none") return basis;
    const long = Matrix.identity(tall.rows, vectors === "full" ? tall.rows : count, tall.width);
    long.block(0, 0, count, count).assign(basis);
    applyProduct(outer, long);
    return long;
  };
  const values = form.d.map((value) => value * factor);
  return { values, u: isWide ? form.u : lengthened(form.u), v: isWide ? lengthened(form.v) : form.v, info: 0 };
}

/** Reflects from the left and from the right in turn. `a` has no more columns than rows, and is overwritten. */
function bidiagonalize(a: Matrix, vectors: SvdOptions["vectors"]): Bidiagonal {
  const { rows, columns, width } = a;
  const left = [];
  const right = [];
  for (let k = 0; k < columns; k++) {
    left.push(eliminateColumn(a, k));
    if (k + 1 === columns) break;
    const reflector = Reflector.annihilating(a.row(k, k + 1).conjugate());
    reflector.applyRight(a.block(k + 1, k + 1));
    right.push(reflector);
  }
  const none = Matrix.zeros(0, columns, width);
  return {
    d: Float64Array.from(left, (_, k) => a.get(k, k).re),
    e: Float64Array.from(right, (_, k) => a.get(k, k + 1).re),
    u: vectors === "none" ? none : productOf(left, rows, vectors === "full" ? rows : columns, width),
    v: vectors === "none" ? none : productOf(right, columns, columns, width),
  };
}

/** V Bᵀ Uᴴ, with rotations that make Bᵀ upper bidiagonal again. */
function adjointOf({ d, e, u, v }: Bidiagonal): Bidiagonal {
  for (let k = 0; k < e.length; k++) {
    const rotation = rotationOnto(d[k]!, e[k]!);
    d[k] = rotation.r;
    e[k] = rotation.s * d[k + 1]!;
    d[k + 1]! *= rotation.c;
    v.column(k).rotate(v.column(k + 1), rotation);
  }
  return { d, e, u: v, v: u };
}
