// The LAPACK routines as jaxlib calls them: their settings, shapes and costs, and what each does to one matrix.
import type { CustomCallTrait } from "../ir/custom-call.js";
import { componentType, isComplex, typeInfo, type ElementType } from "../ir/element-type.js";
import { ensure } from "../ir/error.js";
import { at } from "../ir/lists.js";
import { arrayShape, printShape, type ArrayShape, type Shape } from "../ir/shape.js";
import { factorCholesky } from "../linalg/cholesky.js";
import { eigen } from "../linalg/eigen.js";
import { hermitianEigen } from "../linalg/hermitian-eigen.js";
import { factorLu } from "../linalg/lu.js";
import type { Matrix } from "../linalg/matrix.js";
import { factorQr, unpackQ } from "../linalg/qr.js";
import { svd } from "../linalg/svd.js";
import { solveTridiagonal } from "../linalg/tridiagonal-solve.js";
import type { Vector } from "../linalg/vector.js";
import { columnMajor } from "./matrix-memory.js";

/** The letter that starts the name of a routine for each type. */
export const TYPE_LETTERS: ReadonlyMap<ElementType, string> = new Map([
  ["f32", "s"],
  ["f64", "d"],
  ["c64", "c"],
  ["c128", "z"],
]);

/** A batch of m × n matrices, and the shapes of what goes with them. */
export class Problem {
  readonly type: ElementType;
  readonly batch: readonly number[];
  readonly m: number;
  readonly n: number;
  /** The lesser of m and n. */
  readonly k: number;

  constructor(readonly shape: ArrayShape) {
    const { type, dims } = shape;
    ensure(
      dims.length >= 2 && TYPE_LETTERS.has(type),
      () => `it takes matrices of f32, f64, c64 or c128, not ${printShape(shape)}`,
    );
    this.type = type;
    this.batch = dims.slice(0, -2);
    this.m = at(dims, dims.length - 2);
    this.n = at(dims, dims.length - 1);
    this.k = Math.min(this.m, this.n);
  }

  get roundoff(): number {
    return 2 ** -(typeInfo[this.type].mantissaBits + 1);
  }

  get info(): ArrayShape {
    return arrayShape("s32", this.batch);
  }

  matrix(rows = this.m, columns = this.n, type = this.type): ArrayShape {
    return columnMajor(type, [...this.batch, rows, columns]);
  }

  square(type = this.type): ArrayShape {
    ensure(this.m === this.n, () => `it takes square matrices, not ${printShape(this.shape)}`);
    return this.matrix(this.m, this.n, type);
  }

  vector(length: number, type = this.type): ArrayShape {
    return arrayShape(type, [...this.batch, length]);
  }
}

/** Each setting of a routine is a letter. */
export type Letters = Readonly<Record<string, string>>;
/** An operand or result for one matrix of the batch, in which a vector is a column. A result's may be left out. */
type Item = Matrix | ArrayLike<number> | undefined;

export interface Routine {
  /** Its name after the type's letter, for real and for complex types. */
  readonly names: readonly [real: string, complex: string];
  readonly traits?: readonly CustomCallTrait[];
  /** The letters that each setting may be. */
  readonly settings?: Readonly<Record<string, readonly string[]>>;
  /** Which operand is the matrix; by default the first. */
  readonly matrixAt?: number;
  /** By default, only the matrix. */
  operands?(problem: Problem, given: readonly Shape[]): ArrayShape[];
  /** Where it leaves a result alone, any shape in `declared` will do. */
  results(problem: Problem, letters: Letters, declared: readonly Shape[]): ArrayShape[];
  /** The leading terms for one matrix, counting a multiply-add as two. */
  flops(problem: Problem, letters: Letters): number;
  /** It may overwrite its operands. */
  compute(operands: readonly Matrix[], letters: Letters, problem: Problem): Item[];
}

/** Of k steps that each update what is left of an m × n matrix. */
const eliminationFlops = ({ m, n, k }: Problem): number => 2 * m * n * k - (m + n) * k ** 2 + (2 * k ** 3) / 3;

const getrf: Routine = {
  names: ["getrf", "getrf"],
  results: (p) => [p.matrix(), p.vector(p.k, "s32"), p.info],
  flops: eliminationFlops,
  compute(operands) {
    const a = at(operands, 0);
    const { pivots, info } = factorLu(a);
    return [a, pivots, [info]];
  },
};

const potrf: Routine = {
  names: ["potrf", "potrf"],
  traits: ["fails-to-nan"],
  settings: { uplo: ["L", "U"] },
  results: (p) => [p.square(), p.info],
  flops: ({ n }) => n ** 3 / 3,
  compute(operands, { uplo }) {
    const a = at(operands, 0);
    return [a, [factorCholesky(uplo === "L" ? a : a.transposed())]];
  },
};

const geqrf: Routine = {
  names: ["geqrf", "geqrf"],
  results: (p) => [p.matrix(), p.vector(p.k)],
  flops: (p) => 2 * eliminationFlops(p),
  compute(operands) {
    const a = at(operands, 0);
    return [a, factorQr(a).flatMap(({ tau }) => [tau.re, tau.im].slice(0, a.width))];
  },
};

const orgqr: Routine = {
  names: ["orgqr", "ungqr"],
  operands(p, given) {
    ensure(p.m >= p.n, () => `${printShape(p.shape)} has more columns than rows`);
    return [p.matrix(), p.vector(Math.min(given[1]?.dims.at(-1) ?? p.n, p.n))];
  },
  results: (p) => [p.matrix()],
  flops: (p) => 2 * eliminationFlops(p),
  compute: (operands) => [unpackQ(at(operands, 0), at(operands, 1).column(0))],
};

const syevd: Routine = {
  names: ["syevd", "heevd"],
  traits: ["not-unique"],
  settings: { mode: ["V", "N"], uplo: ["L", "U"] },
  results: (p) => [p.square(), p.vector(p.n, componentType(p.type)), p.info],
  flops: ({ n }, { mode }) => (mode === "V" ? 9 : 4 / 3) * n ** 3,
  compute(operands, { mode, uplo }, { roundoff }) {
    const options = { lower: uplo === "L", wantsVectors: mode === "V", roundoff };
    const { vectors, values, info } = hermitianEigen(at(operands, 0), options);
    return [options.wantsVectors ? vectors : undefined, values, [info]];
  },
};

const gesdd: Routine = {
  names: ["gesdd", "gesdd"],
  traits: ["not-unique"],
  settings: { mode: ["A", "S", "N"] },
  results(p, { mode }, declared) {
    const isFull = mode === "A";
    const unusedU = mode === "N" ? declared[2]?.dims.at(-1) : undefined;
    const unusedV = mode === "N" ? declared[3]?.dims.at(-2) : undefined;
    const u = p.matrix(p.m, unusedU ?? (isFull ? p.m : p.k));
    const vh = p.matrix(unusedV ?? (isFull ? p.n : p.k), p.n);
    return [p.matrix(), p.vector(p.k, componentType(p.type)), u, vh, p.info];
  },
  flops({ m, n, k }, { mode }) {
    const long = Math.max(m, n);
    if (mode === "N") return 4 * long * k ** 2 - (4 * k ** 3) / 3;
    return (mode === "A" ? 4 * long ** 2 * k : 4 * long * k ** 2) + 18 * k ** 3;
  },
  compute(operands, { mode }, { roundoff }) {
    const vectors = mode === "A" ? "full" : mode === "S" ? "thin" : "none";
    const { values, u, v, info } = svd(at(operands, 0), { vectors, roundoff });
    return [undefined, values, ...(vectors === "none" ? [undefined, undefined] : [u, v.adjoint()]), [info]];
  },
};

const geev: Routine = {
  names: ["geev", "geev"],
  traits: ["not-unique"],
  settings: { compute_left: ["V", "N"], compute_right: ["V", "N"] },
  results(p) {
    const values = isComplex(p.type) ? [p.vector(p.n)] : [p.vector(p.n), p.vector(p.n)];
    const vectors = p.square(componentType(p.type) === "f32" ? "c64" : "c128");
    return [...values, vectors, vectors, p.info];
  },
  flops: ({ n }, letters) => (Object.values(letters).includes("V") ? 26 : 10) * n ** 3,
  compute(operands, letters, { type, roundoff }) {
    const options = { wantsLeft: letters.compute_left === "V", wantsRight: letters.compute_right === "V", roundoff };
    const { values, left, right, info } = eigen(at(operands, 0), options);
    const parts = [0, 1].map((part) => values.data.filter((_, i) => i % 2 === part));
    const vectors = [options.wantsLeft ? left : undefined, options.wantsRight ? right : undefined];
    return [...(isComplex(type) ? [values.data] : parts), ...vectors, [info]];
  },
};

/** The three diagonals and the right-hand sides. The lower one's first entry and the upper one's last are not read. */
const tridiagonalSystem = (p: Problem): ArrayShape[] => [p.vector(p.m), p.vector(p.m), p.vector(p.m), p.matrix()];

const gtsv: Routine = {
  names: ["gtsv", "gtsv"],
  matrixAt: 3,
  operands: tridiagonalSystem,
  results: (p) => [...tridiagonalSystem(p), p.info],
  flops: ({ m, n }) => m * (5 + 7 * n),
  compute(operands) {
    const diagonal = (i: number): Vector => at(operands, i).column(0);
    return [...operands, [solveTridiagonal(diagonal(0).slice(1), diagonal(1), diagonal(2), at(operands, 3))]];
  },
};

const gesvd: Routine = { ...gesdd, names: ["gesvd", "gesvd"] };

export const ROUTINES = { getrf, potrf, geqrf, orgqr, syevd, gesdd, gesvd, geev, gtsv };
