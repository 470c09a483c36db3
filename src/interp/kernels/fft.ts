// Fourier transforms of any length in O(n log n), in double precision.
import { arrayLiteral, type ArrayLiteral } from "../../ir/literal.js";
import { at, product, range } from "../../ir/lists.js";
import { arrayShape, asArray } from "../../ir/shape.js";
import { lanesOf, moveElement, type Lanes } from "../lanes.js";
import { converted } from "../map-elements.js";
import type { Kernels } from "./kernel.js";
import { resized } from "./movement.js";

/** Transforms interleaved complex numbers in place. */
type Transform = (line: Lanes) => void;

/** exp(2πi · turns(k)) for each k below `count`. */
function roots(count: number, turns: (k: number) => number): Lanes {
  const values = new Float64Array(2 * count);
  for (let k = 0; k < count; k++) {
    const angle = 2 * Math.PI * turns(k);
    values[2 * k] = Math.cos(angle);
    values[2 * k + 1] = Math.sin(angle);
  }
  return values;
}

function multiplyBy(line: Lanes, factors: Lanes): void {
  for (let i = 0; i < factors.length; i += 2) {
    const re = line[i]! * factors[i]! - line[i + 1]! * factors[i + 1]!;
    line[i + 1] = line[i]! * factors[i + 1]! + line[i + 1]! * factors[i]!;
    line[i] = re;
  }
}

function powerOfTwo(length: number, sign: number): Transform {
  const twiddles = roots(length >> 1, (k) => (sign * k) / length);
  const reversal = new Int32Array(length);
  for (let i = 1; i < length; i++) reversal[i] = (reversal[i >> 1]! >> 1) | (i & 1 ? length >> 1 : 0);
  const work = new Float64Array(2 * length);
  return (line) => {
    for (let i = 0; i < length; i++) moveElement(2, line, reversal[i]!, work, i);
    for (let half = 1; half < length; half *= 2) {
      for (let start = 0; start < length; start += 2 * half) {
        for (let k = 0; k < half; k++) {
          const even = 2 * (start + k);
          const odd = even + 2 * half;
          const twiddle = k * (length / half);
          const re = work[odd]! * twiddles[twiddle]! - work[odd + 1]! * twiddles[twiddle + 1]!;
          const im = work[odd]! * twiddles[twiddle + 1]! + work[odd + 1]! * twiddles[twiddle]!;
          work[odd] = work[even]! - re;
          work[odd + 1] = work[even + 1]! - im;
          work[even]! += re;
          work[even + 1]! += im;
        }
      }
    }
    line.set(work);
  };
}

/** Bluestein's method: since 2jk = j² + k² - (k - j)², the transform is a convolution with a chirp. */
function anyLength(length: number, sign: number): Transform {
  const padded = 2 ** Math.ceil(Math.log2(2 * length - 1));
  const forward = powerOfTwo(padded, -1);
  const backward = powerOfTwo(padded, 1);
  const chirp = roots(length, (k) => (sign * ((k * k) % (2 * length))) / (2 * length));
  const filter = new Float64Array(2 * padded);
  const work = new Float64Array(2 * padded);
  for (let k = 1 - length; k < length; k++) {
    const slot = 2 * ((k + padded) % padded);
    filter[slot] = chirp[2 * Math.abs(k)]! / padded;
    filter[slot + 1] = -chirp[2 * Math.abs(k) + 1]! / padded;
  }
  forward(filter);
  return (line) => {
    work.fill(0).set(line);
    multiplyBy(work, chirp);
    forward(work);
    multiplyBy(work, filter);
    backward(work);
    line.set(work.subarray(0, line.length));
    multiplyBy(line, chirp);
  };
}

/** Runs `change` on each line along `axis`. */
function forEachLine(values: Lanes, dims: readonly number[], axis: number, change: Transform): void {
  const length = at(dims, axis);
  const stride = product(dims.slice(axis + 1));
  const line = new Float64Array(2 * length);
  for (let block = 0; block < values.length / 2; block += length * stride) {
    for (let start = block; start < block + stride; start++) {
      for (let k = 0; k < length; k++) moveElement(2, values, start + k * stride, line, k);
      change(line);
      for (let k = 0; k < length; k++) moveElement(2, line, k, values, start + k * stride);
    }
  }
}

/** Fills the upper half of a real signal's spectrum with the conjugates of the lower. */
function mirror(line: Lanes): void {
  for (let low = 2; 2 * low < line.length; low += 2) {
    const high = line.length - low;
    line[high] = line[low]!;
    line[high + 1] = -line[low + 1]!;
  }
}

export const fftKernels: Kernels<"fft"> = {
  fft([input], { shape, attrs: { fft_type: kind, fft_length: lengths } }): ArrayLiteral {
    const dims = kind === "IRFFT" ? shape.dims : input.shape.dims;
    if (dims.includes(0)) return arrayLiteral(asArray(shape));
    const values = lanesOf(resized(converted(input, "c128"), dims));
    const axes = range(dims.length - lengths.length, dims.length);
    const sign = kind === "FFT" || kind === "RFFT" ? -1 : 1;
    for (const axis of axes) {
      const length = at(dims, axis);
      if (kind === "IRFFT" && axis === dims.length - 1) forEachLine(values, dims, axis, mirror);
      const isPowerOfTwo = (length & (length - 1)) === 0;
      forEachLine(values, dims, axis, isPowerOfTwo ? powerOfTwo(length, sign) : anyLength(length, sign));
      if (sign < 0) continue;
      for (let i = 0; i < values.length; i++) values[i]! /= length;
    }
    const transformed = arrayLiteral(arrayShape("c128", dims), values);
    return converted(resized(transformed, shape.dims), asArray(shape).type);
  },
};
