import { abs, divide, of, scale, type Complex } from "./complex.js";
import type { Rotation } from "./rotation.js";

/** Below this, a sum of squares may have lost some of them to underflow. */
const LEAST_SAFE_SQUARE = 2 ** -900;

/** A view of real or complex numbers. Its loops are all that tells the two apart; a real one drops imaginary parts. */
export class Vector {
  constructor(
    readonly data: Float64Array,
    /** Entries of `data` for each element: 2 if it is complex, real part first. */
    readonly width: number,
    readonly length = data.length / width,
    readonly start = 0,
    readonly step = width,
  ) {}

  static zeros(length: number, width: number): Vector {
    return new Vector(new Float64Array(length * width), width);
  }

  get(index: number): Complex {
    const entry = this.start + index * this.step;
    return of(this.data[entry]!, this.width === 2 ? this.data[entry + 1]! : 0);
  }

  set(index: number, { re, im }: Complex): void {
    const entry = this.start + index * this.step;
    this.data[entry] = re;
    if (this.width === 2) this.data[entry + 1] = im;
  }

  slice(from: number, to = this.length): Vector {
    return new Vector(this.data, this.width, to - from, this.start + from * this.step, this.step);
  }

  reversed(): Vector {
    return new Vector(this.data, this.width, this.length, this.start + (this.length - 1) * this.step, -this.step);
  }

  copy(): Vector {
    const copy = Vector.zeros(this.length, this.width);
    copy.assign(this);
    return copy;
  }

  /** `x` may have another width. */
  assign(x: Vector): void {
    for (let i = 0; i < this.length; i++) this.set(i, x.get(i));
  }

  swap(other: Vector): void {
    for (let i = 0; i < this.length; i++) {
      const own = this.get(i);
      this.set(i, other.get(i));
      other.set(i, own);
    }
  }

  conjugate(): this {
    if (this.width === 2) for (let i = 0; i < this.length; i++) this.data[this.start + i * this.step + 1]! *= -1;
    return this;
  }

  scale(factor: number): void {
    for (let i = 0; i < this.length; i++) this.set(i, scale(this.get(i), factor));
  }

  divide(divisor: Complex): void {
    for (let i = 0; i < this.length; i++) this.set(i, divide(this.get(i), divisor));
  }

  /** Adds `factor` times `x`. */
  addScaled({ re, im }: Complex, { data: x, start: from, step: stride }: Vector): void {
    const { data, length, start, step } = this;
    if (this.width === 1) {
      for (let k = 0, i = start, j = from; k < length; k++, i += step, j += stride) data[i]! += re * x[j]!;
      return;
    }
    for (let k = 0, i = start, j = from; k < length; k++, i += step, j += stride) {
      const xRe = x[j]!;
      const xIm = x[j + 1]!;
      data[i]! += re * xRe - im * xIm;
      data[i + 1]! += re * xIm + im * xRe;
    }
  }

  /** Its conjugate times `x`. */
  dot({ data: x, start: from, step: stride }: Vector): Complex {
    const { data, length, start, step } = this;
    let re = 0;
    let im = 0;
    if (this.width === 1) {
      for (let k = 0, i = start, j = from; k < length; k++, i += step, j += stride) re += data[i]! * x[j]!;
    } else {
      for (let k = 0, i = start, j = from; k < length; k++, i += step, j += stride) {
        re += data[i]! * x[j]! + data[i + 1]! * x[j + 1]!;
        im += data[i]! * x[j + 1]! - data[i + 1]! * x[j]!;
      }
    }
    return of(re, im);
  }

  /** Makes it `c this + s y`, and `y` into `c y - s this`. */
  rotate({ data: y, start: from, step: stride }: Vector, { c, s }: Rotation): void {
    const { data, length, start, step } = this;
    for (let part = 0; part < this.width; part++) {
      for (let k = 0, i = start + part, j = from + part; k < length; k++, i += step, j += stride) {
        const first = data[i]!;
        const second = y[j]!;
        data[i] = c * first + s * second;
        y[j] = c * second - s * first;
      }
    }
  }

  /** The largest real or imaginary part in size; NaN if there is one. */
  largestPart(): number {
    let largest = 0;
    for (let i = 0; i < this.length; i++) {
      const { re, im } = this.get(i);
      largest = Math.max(largest, Math.abs(re), Math.abs(im));
    }
    return largest;
  }

  /** The first of them, if several are equal. */
  indexOfLargest(sizeOf: (z: Complex) => number): number {
    let best = 0;
    for (let i = 1; i < this.length; i++) if (sizeOf(this.get(i)) > sizeOf(this.get(best))) best = i;
    return best;
  }

  /** The Euclidean length, which neither overflows nor underflows on the way. */
  norm(): number {
    const square = this.dot(this).re;
    if (square > LEAST_SAFE_SQUARE && square < Infinity) return Math.sqrt(square);
    let norm = 0;
    for (let i = 0; i < this.length; i++) norm = Math.hypot(norm, abs(this.get(i)));
    return Number.isNaN(square) ? NaN : norm;
  }
}
