// What the QR iterations on tridiagonal and on bidiagonal matrices share.
import { Vector } from "./vector.js";

/** An iteration that takes more sweeps than this for each row has failed. It needs two or three. */
export const MOST_SWEEPS = 30;

/** The rows from `first` to `last` of a real band matrix, in that order, which may be upwards. */
export class Band {
  readonly size: number;
  readonly #step: number;

  constructor(
    readonly diagonal: Float64Array,
    readonly offDiagonal: Float64Array,
    readonly first: number,
    readonly last: number,
  ) {
    this.size = Math.abs(last - first) + 1;
    this.#step = last < first ? -1 : 1;
  }

  get isUpwards(): boolean {
    return this.#step < 0;
  }

  /** The place of its row `k` in the whole matrix. */
  index(k: number): number {
    return this.first + k * this.#step;
  }

  d(k: number): number {
    return this.diagonal[this.index(k)]!;
  }

  setD(k: number, value: number): void {
    this.diagonal[this.index(k)] = value;
  }

  /** The entry that couples its rows `k` and `k + 1`. */
  e(k: number): number {
    return this.offDiagonal[this.index(k) - Number(this.isUpwards)]!;
  }

  setE(k: number, value: number): void {
    this.offDiagonal[this.index(k) - Number(this.isUpwards)] = value;
  }

  /** Its rows from `from` to `to`, both included. */
  part(from: number, to: number): Band {
    return new Band(this.diagonal, this.offDiagonal, this.index(from), this.index(to));
  }

  /** From the end with the larger entry to the other, where the small values then converge first. */
  fromLargerEnd(): Band {
    return Math.abs(this.d(0)) < Math.abs(this.d(this.size - 1)) ? this.part(this.size - 1, 0) : this;
  }

  /** Its last rows, up to the first coupling that is negligible, which becomes zero. */
  lastBlock(isNegligible: (k: number) => boolean): Band {
    let start = this.size - 1;
    while (start > 0 && !isNegligible(start - 1)) start--;
    if (start > 0) this.setE(start - 1, 0);
    return this.part(start, this.size - 1);
  }
}

/** A coupling that is negligible even between zeros. Chasing a smaller one could underflow, and never converge. */
export const floorOf = (diagonal: Float64Array, offDiagonal: Float64Array): number =>
  2 ** -200 * Math.max(new Vector(diagonal, 1).largestPart(), new Vector(offDiagonal, 1).largestPart());
