import { typeInfo } from "../../ir/element-type.js";
import { ensure } from "../../ir/error.js";
import { arrayLiteral, bytesOf, scalarLiteral, type ArrayLiteral, type Literal } from "../../ir/literal.js";
import { at, clamp, invert, product } from "../../ir/lists.js";
import type { movementOps } from "../../ir/ops/movement.js";
import { arrayShape, asArray, elementCount, isArray, printShape, stridesOf } from "../../ir/shape.js";
import type { ArrayShape, Shape } from "../../ir/shape.js";
import { bitcastArrangements, type Tiling } from "../../ir/tiling.js";
import { numbersOf } from "../lanes.js";
import { converted } from "../map-elements.js";
import {
  concatenated,
  copyBox,
  copyOf,
  filled,
  materialize,
  reshaped,
  reversed,
  sliced,
  transposed,
  viewOf,
} from "../strided.js";
import { numberIn, type Kernels } from "./kernel.js";

/** `shape` in the operand's own float precision; the machine rounds the result afterwards. */
const like = ({ shape: own }: ArrayLiteral, shape: Shape): ArrayShape =>
  shape.type === own.type ? asArray(shape) : arrayShape(own.type, shape.dims);

/** The corner nearest to `starts` at which a box of `sizes` lies inside `input`. */
export function clampedCorner(
  input: ArrayLiteral,
  sizes: readonly number[],
  starts: readonly ArrayLiteral[],
): number[] {
  const wanted = starts[0]?.shape.dims.length === 1 ? numbersOf(starts[0]) : starts.map(numberIn);
  return input.shape.dims.map((size, d) => clamp(0, at(wanted, d), size - at(sizes, d)));
}

/** The same bits as another shape. Elements narrower than a byte are packed, the first in the lowest bits. */
export function reinterpreted(input: ArrayLiteral, shape: ArrayShape): ArrayLiteral {
  if (input.shape.type === shape.type && elementCount(input.shape) === elementCount(shape)) {
    return arrayLiteral(shape, input.data);
  }
  const from = typeInfo[input.shape.type];
  const to = typeInfo[shape.type];
  ensure(
    elementCount(input.shape) * from.bits === elementCount(shape) * to.bits,
    () => `${printShape(input.shape)} and ${printShape(shape)} differ in size`,
  );
  const result = arrayLiteral(shape);
  const source = bytesOf(input);
  const target = bytesOf(result);
  const fromBits = Math.min(from.bits, 8);
  const toBits = Math.min(to.bits, 8);
  if (fromBits === 8 && toBits === 8) {
    target.set(source);
  } else {
    for (let bit = 0; bit < source.length * fromBits; bit++) {
      const value = (source[Math.floor(bit / fromBits)]! >> (bit % fromBits)) & 1;
      target[Math.floor(bit / toBits)]! |= value << (bit % toBits);
    }
    if (to.kind === "signed") target.set(target.map((byte) => (byte << (32 - toBits)) >> (32 - toBits)));
  }
  if (shape.type === "pred") target.set(target.map((byte) => (byte === 0 ? 0 : 1)));
  return result;
}

/** Lays the input out in memory as `from` says, and reads that memory as `to` says. */
function bitcast(input: Literal, from: Shape, to: Shape): Literal {
  if (input.kind !== "array" || !isArray(from) || !isArray(to)) return input;
  const { stored, loaded } = bitcastArrangements(from, to);
  const memory = stored.tilings.reduce(tiled, transposed(input, stored.order));
  const physical = loaded.tilings.reduceRight(untiled, reinterpreted(memory, arrayShape(to.type, loaded.dims)));
  return arrayLiteral(to, transposed(physical, invert(loaded.order)).data);
}

const tiled = (array: ArrayLiteral, { merged, padded, split, order }: Tiling): ArrayLiteral =>
  transposed(reshaped(resized(reshaped(array, merged), padded), split), order);

const untiled = (array: ArrayLiteral, { dims, merged, padded, order }: Tiling): ArrayLiteral =>
  reshaped(resized(reshaped(transposed(array, invert(order)), padded), merged), dims);

/** Cuts an array to `dims`, or extends it with zeros. */
export function resized(input: ArrayLiteral, dims: readonly number[]): ArrayLiteral {
  const result = arrayLiteral(arrayShape(input.shape.type, dims));
  const common = dims.map((size, d) => Math.min(size, at(input.shape.dims, d)));
  copyBox(common, viewOf(input), viewOf(result));
  return result;
}

export function boundedSize(size: Literal, bound: number): number {
  const value = numberIn(size);
  ensure(
    value >= 0 && (value <= bound || bound < 0),
    () => `the size ${value} is not between 0 and its bound, ${bound}`,
  );
  return value;
}

export const movementKernels: Kernels<keyof typeof movementOps> = {
  broadcast([array], { shape, attrs }) {
    const own = stridesOf(array.shape.dims);
    const strides = shape.dims.map((_, d) => own[attrs.dimensions.indexOf(d)] ?? 0);
    return materialize({ array, offset: 0, strides }, like(array, shape));
  },

  reshape: ([input], { shape }) => arrayLiteral(like(input, shape), input.data),

  "dynamic-reshape"([input, ...sizes], { shape }) {
    const dims = sizes.map((size, d) => boundedSize(size, at(shape.dims, d)));
    const count = elementCount(input.shape);
    ensure(product(dims) <= count, () => `${printShape(input.shape)} has too few elements for [${dims.join()}]`);
    return reshaped(resized(reshaped(input, [count]), [product(dims)]), dims);
  },

  bitcast: ([input], { operands, shape }) => bitcast(input, operands[0].shape, shape),
  "bitcast-convert": ([input], { shape }) => reinterpreted(input, asArray(shape)),
  transpose: ([input], { attrs }) => transposed(input, attrs.dimensions),

  reverse: ([input], { attrs }) => reversed(input, attrs.dimensions),

  slice([input], { shape, attrs: { slice } }) {
    const corner = slice.map(({ start }) => start);
    const steps = slice.map(({ stride }) => stride);
    return materialize(viewOf(input, corner, steps), like(input, shape));
  },

  "dynamic-slice": ([input, ...starts], { dims }) => sliced(input, clampedCorner(input, dims, starts), dims),

  "dynamic-update-slice"([input, update, ...starts], { type }, _, writable = copyOf) {
    const result = writable(converted(input, type));
    const { dims } = update.shape;
    copyBox(dims, viewOf(converted(update, type)), viewOf(result, clampedCorner(input, dims, starts)));
    return result;
  },

  concatenate(parts, { type, shape, attrs }) {
    const alike = parts.map((part) => converted(part, type));
    return concatenated(alike, at(attrs.dimensions, 0), asArray(shape));
  },

  pad([input, value], { type, shape, attrs: { padding } }) {
    const result = filled(converted(value, type), asArray(shape));
    const steps = padding.map(({ interior }) => interior + 1);
    // Negative padding cuts elements off either end.
    const skipped = (amount: number, d: number): number => Math.ceil(Math.max(-amount, 0) / at(steps, d));
    const first = padding.map(({ low }, d) => skipped(low, d));
    const kept = padding.map(({ high }, d) => Math.max(at(input.shape.dims, d) - at(first, d) - skipped(high, d), 0));
    const corner = padding.map(({ low }, d) => low + at(first, d) * at(steps, d));
    copyBox(kept, viewOf(converted(input, type), first), viewOf(result, corner, steps));
    return result;
  },

  "get-dimension-size": ([input], { attrs }) => scalarLiteral("s32", at(input.shape.dims, at(attrs.dimensions, 0))),

  "set-dimension-size"([input, size], { dims, attrs }) {
    const axis = at(attrs.dimensions, 0);
    return resized(input, input.shape.dims.with(axis, boundedSize(size, at(dims, axis))));
  },
};
