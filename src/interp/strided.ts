// Moves elements as bits, so that every type is treated alike and NaN payloads survive.
import { byteWidth } from "../ir/element-type.js";
import { arrayLiteral, type ArrayLiteral } from "../ir/literal.js";
import { isIdentity, pick, product } from "../ir/lists.js";
import { arrayShape, stridesOf, type ArrayShape } from "../ir/shape.js";

export type Words = Uint8Array | Uint16Array | Int32Array;

/** The storage as integers of up to 32 bits. */
export function wordsOf({ data }: ArrayLiteral): Words {
  if (data instanceof Int32Array || data instanceof Uint8Array || data instanceof Uint16Array) return data;
  const { buffer, byteOffset, byteLength } = data;
  if (data.BYTES_PER_ELEMENT === 1) return new Uint8Array(buffer, byteOffset, byteLength);
  if (data.BYTES_PER_ELEMENT === 2) return new Uint16Array(buffer, byteOffset, byteLength / 2);
  return new Int32Array(buffer, byteOffset, byteLength / 4);
}

export const wordsPerElement = ({ shape }: ArrayLiteral): number => Math.ceil(byteWidth(shape.type) / 4);

/** The elements of `array` at `offset + Σ index[d] * strides[d]`. */
export interface View {
  readonly array: ArrayLiteral;
  readonly offset: number;
  readonly strides: readonly number[];
}

export const offsetOf = (index: ArrayLike<number>, strides: readonly number[]): number =>
  strides.reduce((offset, stride, d) => offset + stride * index[d]!, 0);

/** The elements from `start` on, `steps` apart. */
export function viewOf(array: ArrayLiteral, start?: ArrayLike<number>, steps?: readonly number[]): View {
  const strides = stridesOf(array.shape.dims);
  const offset = start ? offsetOf(start, strides) : 0;
  return { array, offset, strides: steps ? strides.map((stride, d) => stride * steps[d]!) : strides };
}

interface Loop {
  size: number;
  readonly from: number;
  readonly to: number;
}

/** A nest of loops over words, innermost first, with neighbours merged where both sides are contiguous. */
function loopsOver(dims: readonly number[], from: View, to: View, words: number): Loop[] {
  const loops: Loop[] = words > 1 ? [{ size: words, from: 1, to: 1 }] : [];
  for (let d = dims.length - 1; d >= 0; d--) {
    const loop = { size: dims[d]!, from: from.strides[d]! * words, to: to.strides[d]! * words };
    const inner = loops.at(-1);
    if (inner && loop.from === inner.from * inner.size && loop.to === inner.to * inner.size) inner.size *= loop.size;
    else if (loop.size > 1) loops.push(loop);
  }
  return loops;
}

function copyRow(source: Words, first: number, target: Words, start: number, { size, from, to }: Loop): void {
  const isLongRun = size >= 32 && to === 1;
  if (isLongRun && from === 0) {
    target.fill(source[first]!, start, start + size);
  } else if (isLongRun && from === 1) {
    target.set(source.subarray(first, first + size), start);
  } else {
    for (let i = 0; i < size; i++) target[start + i * to] = source[first + i * from]!;
  }
}

/** Copies a box of `dims` between two views of one element type. */
export function copyBox(dims: readonly number[], from: View, to: View): void {
  if (dims.includes(0)) return;
  const words = wordsPerElement(to.array);
  const source = wordsOf(from.array);
  const target = wordsOf(to.array);
  const [row = { size: 1, from: 1, to: 1 }, ...outer] = loopsOver(dims, from, to, words);
  const index = outer.map(() => 0);
  let first = from.offset * words;
  let start = to.offset * words;
  for (;;) {
    copyRow(source, first, target, start, row);
    let d = 0;
    for (; d < outer.length; d++) {
      const loop = outer[d]!;
      first += loop.from;
      start += loop.to;
      index[d]!++;
      if (index[d]! < loop.size) break;
      index[d] = 0;
      first -= loop.from * loop.size;
      start -= loop.to * loop.size;
    }
    if (d === outer.length) return;
  }
}

/** A fresh array of the elements that a view reaches. */
export function materialize(view: View, shape: ArrayShape): ArrayLiteral {
  const result = arrayLiteral(shape);
  copyBox(shape.dims, view, viewOf(result));
  return result;
}

/** The array with the order of its elements turned round along `axes`. */
export function reversed(array: ArrayLiteral, axes: readonly number[]): ArrayLiteral {
  const { dims } = array.shape;
  const corner = dims.map((size, d) => (axes.includes(d) ? size - 1 : 0));
  const steps = dims.map((_, d) => (axes.includes(d) ? -1 : 1));
  return materialize(viewOf(array, corner, steps), array.shape);
}

export const filled = (scalar: ArrayLiteral, shape: ArrayShape): ArrayLiteral =>
  materialize({ array: scalar, offset: 0, strides: shape.dims.map(() => 0) }, shape);

export const copyOf = ({ shape, data }: ArrayLiteral): ArrayLiteral => arrayLiteral(shape, data.slice());

export const reshaped = ({ shape, data }: ArrayLiteral, dims: readonly number[]): ArrayLiteral =>
  arrayLiteral(arrayShape(shape.type, dims), data);

export function transposed(array: ArrayLiteral, permutation: readonly number[]): ArrayLiteral {
  if (isIdentity(permutation)) return array;
  const { type, dims } = array.shape;
  const strides = pick(stridesOf(dims), permutation);
  return materialize({ array, offset: 0, strides }, arrayShape(type, pick(dims, permutation)));
}

/** The box of `dims` whose first corner is `start`. */
export const sliced = (array: ArrayLiteral, start: ArrayLike<number>, dims: readonly number[]): ArrayLiteral =>
  materialize(viewOf(array, start), arrayShape(array.shape.type, dims));

/** `size` steps along one axis, from `start` on. */
export function slicedAlong(array: ArrayLiteral, axis: number, start: number, size: number): ArrayLiteral {
  const { dims } = array.shape;
  return sliced(array, dims.map(() => 0).with(axis, start), dims.with(axis, size));
}

export function concatenated(parts: readonly ArrayLiteral[], axis: number, shape: ArrayShape): ArrayLiteral {
  const result = arrayLiteral(shape);
  const start = shape.dims.map(() => 0);
  for (const part of parts) {
    copyBox(part.shape.dims, viewOf(part), viewOf(result, start));
    start[axis]! += part.shape.dims[axis]!;
  }
  return result;
}

/** The offset of every index of `dims`, in row-major order. */
export function offsetsOf(dims: readonly number[], strides: readonly number[]): Int32Array {
  const offsets = new Int32Array(product(dims));
  if (offsets.length === 0) return offsets;
  let known = 1;
  for (let d = dims.length - 1; d >= 0; d--) {
    const end = known * dims[d]!;
    const stride = strides[d]!;
    for (let i = known; i < end; i++) offsets[i] = offsets[i - known]! + stride;
    known = end;
  }
  return offsets;
}
