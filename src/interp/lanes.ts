// All arithmetic happens on doubles. This file moves elements between their storage and that form.
import { componentType, isComplex, isFloat, typeInfo, type ElementType } from "../ir/element-type.js";
import type { FloatFormat } from "../ir/float-format.js";
import { arrayLiteral, type ArrayLiteral } from "../ir/literal.js";
import type { Payloads } from "../ir/nan-payloads.js";
import { elementCount, type ArrayShape } from "../ir/shape.js";

/** Decoded elements. A complex number takes two entries, real first; so does a 64-bit integer, low word first. */
export type Lanes = Float64Array;
/** Lanes, or the storage of a native float type, which needs no decoding and rounds what is put in it. */
export type Floats = Lanes | Float32Array;

/** Computes the first `count` elements of `out`, and leaves them unrounded. */
export type LaneOp = (count: number, out: Floats, x: Floats, y: Floats, z: Floats) => void;

export const isLong = (type: ElementType): boolean => type === "s64" || type === "u64";
/** Entries of `Lanes` per element. */
export const widthOf = (type: ElementType): number => (isLong(type) || type === "c64" || type === "c128" ? 2 : 1);

/** Below this many entries, a loop is quicker than making a view. */
const SHORT = 32;

const signedLong = new BigInt64Array(1);
const unsignedLong = new BigUint64Array(signedLong.buffer);
const signedWords = new Int32Array(signedLong.buffer);
const unsignedWords = new Uint32Array(signedLong.buffer);

export function readLong(lanes: Floats, index: number, signed: boolean): bigint {
  signedWords[0] = lanes[2 * index]!;
  signedWords[1] = lanes[2 * index + 1]!;
  return signed ? signedLong[0]! : unsignedLong[0]!;
}

/** Wraps to 64 bits. */
export function writeLong(lanes: Floats, index: number, signed: boolean, value: bigint): void {
  signedLong[0] = value;
  lanes[2 * index] = unsignedWords[0]!;
  lanes[2 * index + 1] = signed ? signedWords[1]! : unsignedWords[1]!;
}

const decodings = new Map<FloatFormat, Float64Array>();

/** The value of each code. NaNs become quiet, and keep their sign and the rest of their payload. */
function decodingOf(format: FloatFormat): Float64Array {
  let table = decodings.get(format);
  if (table) return table;
  table = Float64Array.from(format.values);
  const words = new Uint32Array(table.buffer);
  for (let code = 0; code < table.length; code++) {
    if (!Number.isNaN(table[code])) continue;
    const payload = ((code << (20 - format.mantissaBits)) & 0xfffff) | 0x80000;
    words[2 * code] = 0;
    words[2 * code + 1] = (code & format.signBit ? 0xfff00000 : 0x7ff00000) | payload;
  }
  decodings.set(format, table);
  return table;
}

/** The NaNs of a type that do not come back from lanes as they were. */
export const lostInLanes = (type: ElementType): Payloads => (typeInfo[type].format ? "any" : "signalling");

/** Decodes `count` elements from `start` on. */
export function load({ shape: { type }, data }: ArrayLiteral, start: number, count: number, lanes: Lanes): void {
  if (data instanceof BigInt64Array || data instanceof BigUint64Array) {
    for (let i = 0; i < count; i++) writeLong(lanes, i, type === "s64", data[start + i]!);
    return;
  }
  const { format } = typeInfo[type];
  const width = widthOf(type);
  const first = start * width;
  const length = count * width;
  if (format) {
    const table = decodingOf(format);
    for (let i = 0; i < length; i++) lanes[i] = table[data[first + i]!]!;
  } else if (length < SHORT) {
    for (let i = 0; i < length; i++) lanes[i] = data[first + i]!;
  } else {
    lanes.set(data.subarray(first, first + length));
  }
}

/** Decodes the elements at `start` plus each of `offsets`. */
export function loadScattered(literal: ArrayLiteral, start: number, offsets: Int32Array, lanes: Lanes): void {
  const { type } = literal.shape;
  const { data } = literal;
  const { format } = typeInfo[type];
  if (data instanceof BigInt64Array || data instanceof BigUint64Array) {
    for (let i = 0; i < offsets.length; i++) writeLong(lanes, i, type === "s64", data[start + offsets[i]!]!);
  } else if (format) {
    const table = decodingOf(format);
    for (let i = 0; i < offsets.length; i++) lanes[i] = table[data[start + offsets[i]!]!]!;
  } else if (widthOf(type) === 1) {
    for (let i = 0; i < offsets.length; i++) lanes[i] = data[start + offsets[i]!]!;
  } else {
    for (let i = 0; i < offsets.length; i++) {
      const entry = 2 * (start + offsets[i]!);
      lanes[2 * i] = data[entry]!;
      lanes[2 * i + 1] = data[entry + 1]!;
    }
  }
}

/** Rounds or wraps `count` elements into a literal that is still being built. */
export function store(lanes: Lanes, count: number, { shape: { type }, data }: ArrayLiteral, start: number): void {
  if (data instanceof BigInt64Array || data instanceof BigUint64Array) {
    for (let i = 0; i < count; i++) data[start + i] = readLong(lanes, i, true);
    return;
  }
  const { format, bits } = typeInfo[type];
  const width = widthOf(type);
  const first = start * width;
  const length = count * width;
  if (format) {
    for (let i = 0; i < length; i++) data[first + i] = format.encode(lanes[i]!);
    return;
  }
  if (bits < 8) rounderOf(type)?.(count, lanes);
  if (length < SHORT) {
    for (let i = 0; i < length; i++) data[first + i] = lanes[i]!;
  } else {
    data.set(lanes.subarray(0, length), first);
  }
}

/** Does in place what storing and loading would; undefined for the types whose lanes are always exact. */
export function rounderOf(type: ElementType): ((count: number, lanes: Lanes) => void) | undefined {
  const { format, bits, kind } = typeInfo[type];
  if (format) {
    const table = decodingOf(format);
    return (count, lanes) => {
      for (let i = 0; i < count; i++) lanes[i] = table[format.encode(lanes[i]!)]!;
    };
  }
  if (componentType(type) === "f32") {
    const width = widthOf(type);
    return (count, lanes) => {
      for (let i = 0; i < count * width; i++) lanes[i] = Math.fround(lanes[i]!);
    };
  }
  if (kind === "pred" || bits >= 64) return undefined;
  const spare = 32 - bits;
  if (kind === "signed") {
    return (count, lanes) => {
      for (let i = 0; i < count; i++) lanes[i] = (lanes[i]! << spare) >> spare;
    };
  }
  return (count, lanes) => {
    for (let i = 0; i < count; i++) lanes[i] = (lanes[i]! << spare) >>> spare;
  };
}

export function lanesOf(literal: ArrayLiteral): Lanes {
  const count = elementCount(literal.shape);
  const lanes = new Float64Array(count * widthOf(literal.shape.type));
  load(literal, 0, count, lanes);
  return lanes;
}

export function literalFromLanes(shape: ArrayShape, lanes: Lanes): ArrayLiteral {
  const literal = arrayLiteral(shape);
  store(lanes, elementCount(shape), literal, 0);
  return literal;
}

/** One number per entry of storage: a 64-bit integer is rounded, which keeps it in or out of any array's bounds. */
export function numbersOf(literal: ArrayLiteral): Float64Array {
  const { data } = literal;
  const isBig = data instanceof BigInt64Array || data instanceof BigUint64Array;
  return isBig ? Float64Array.from<bigint>(data, Number) : lanesOf(literal);
}

/** Copies one element. */
export function moveElement(width: number, from: Floats, source: number, to: Floats, target: number): void {
  to[target * width] = from[source * width]!;
  if (width === 2) to[target * 2 + 1] = from[source * 2 + 1]!;
}

/** Repeats the first element until there are `count`. */
export function repeatFirst(width: number, lanes: Lanes, count: number): void {
  for (let i = width; i < count * width; i++) lanes[i] = lanes[i - width]!;
}

export const copyLanes =
  (width: number): LaneOp =>
  (count, out, x) => {
    for (let i = 0; i < count * width; i++) out[i] = x[i]!;
  };

/** The family of scalar functions that computes on a type. */
export type Domain = "pred" | "integer" | "long" | "float" | "complex";

export function domainOf(type: ElementType): Domain {
  if (isLong(type)) return "long";
  if (isComplex(type)) return "complex";
  if (type === "pred") return "pred";
  return isFloat(type) ? "float" : "integer";
}
