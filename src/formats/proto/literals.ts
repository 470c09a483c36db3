// A protobuf holds an array's elements in the order of its layout, and a literal of ours in row-major order.
import { byteWidth, partsOf, typeInfo, type ElementType } from "../../ir/element-type.js";
import { ensure, fail, plural } from "../../ir/error.js";
import { LIMITS } from "../../ir/limits.js";
import { invert, pick, product } from "../../ir/lists.js";
import { bytesOf, TOKEN_LITERAL, tupleLiteral, type ArrayLiteral, type Literal } from "../../ir/literal.js";
import {
  arrayShape,
  byteSize,
  elementCount,
  isArray,
  minorToMajor,
  printShape,
  sameShape,
  stridesOf,
  UNBOUNDED,
  type ArrayShape,
  type Shape,
} from "../../ir/shape.js";
import { bytesOfLiteral, gatherBytes, literalOfBytes, transposeBytes, unpackBits } from "../array-bytes.js";
import { decodeMessage } from "./binary.js";
import { MESSAGES } from "./fields.js";
import type { Proto } from "./schema.js";
import { readShape, writeShape } from "./shapes.js";

const fieldOf = (type: ElementType): `${ElementType}s` => `${type}s`;
const majorToMinor = (shape: ArrayShape): number[] => minorToMajor(shape).toReversed();

function arrayOfStored(shape: ArrayShape, stored: Uint8Array): ArrayLiteral {
  const { dims, type } = shape;
  // Even without elements, an array prints a pair of braces for each row.
  const rows = product(dims.map((size) => size || 1));
  ensure(
    !dims.includes(UNBOUNDED) && (stored.length > 0 || rows <= LIMITS.impliedElements),
    () => `${printShape(shape)} is too large for a value that holds no data`,
  );
  ensure(
    stored.length === byteSize(shape),
    () => `a value of ${printShape(shape)} holds ${plural(stored.length / byteWidth(type), "element")}`,
  );
  const order = majorToMinor(shape);
  return literalOfBytes(shape, transposeBytes(stored, pick(dims, order), invert(order), byteWidth(type)));
}

/** An argument or a result holds only its real elements, and its layout was the device's. */
function runValue(array: ArrayLiteral, sizes: readonly number[] | undefined): ArrayLiteral {
  const { type, dims, dynamic } = array.shape;
  if (!dynamic || !sizes) return { ...array, shape: arrayShape(type, dims) };
  const real = dims.map((bound, d) => {
    const size = dynamic[d] ? (sizes[d] ?? bound) : bound;
    return size >= 0 && size <= bound
      ? size
      : fail(`a value of ${printShape(array.shape)} cannot have the size ${size}`);
  });
  return literalOfBytes(arrayShape(type, real), gatherBytes(bytesOf(array), real, stridesOf(dims), byteWidth(type)));
}

type Finish = (array: ArrayLiteral, dynamicSizes: readonly number[] | undefined) => ArrayLiteral;

function literalReader(finish: Finish): (proto: Proto<"Literal">) => Literal {
  return function read(proto: Proto<"Literal">): Literal {
    const shape = readShape(proto.shape);
    if (shape.type === "token") return TOKEN_LITERAL;
    if (isArray(shape)) {
      const data = proto[fieldOf(shape.type)] ?? new Uint8Array();
      const stored = new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
      return finish(arrayOfStored(shape, stored), proto.dynamic_sizes);
    }
    const elements = proto.tuple_literals ?? [];
    ensure(
      shape.type === "tuple" &&
        elements.length === shape.elements.length &&
        elements.every((element, i) => sameShape(readShape(element.shape), shape.elements[i]!)),
      () => `a value does not hold the elements of ${printShape(shape)}`,
    );
    return tupleLiteral(elements.map(read));
  };
}

export const readLiteral = literalReader((array) => array);
export const readRunValue = literalReader(runValue);

/** The same value under a shape that differs at most in its layouts. */
export function withShape(literal: Literal, shape: Shape): Literal {
  if (literal.kind === "array" && isArray(shape)) return { ...literal, shape };
  if (literal.kind !== "tuple" || shape.type !== "tuple") return literal;
  return tupleLiteral(literal.elements.map((element, i) => withShape(element, shape.elements[i]!)));
}

/** XLA's own form for a large value: the size of its shape, that shape as a protobuf, and then each array's bytes. */
export function readSerializedValue(bytes: Uint8Array): Literal {
  let offset = 0;
  const take = (count: number): DataView => {
    ensure(count >= 0 && count <= bytes.length - offset, () => "a value is smaller than its shape says");
    offset += count;
    return new DataView(bytes.buffer, bytes.byteOffset + offset - count, count);
  };
  const takeBytes = (count: number): Uint8Array => new Uint8Array(bytes.buffer, take(count).byteOffset, count);
  const read = (shape: Shape): Literal => {
    if (shape.type === "tuple") return tupleLiteral(shape.elements.map(read));
    ensure(isArray(shape), () => `a value cannot be ${printShape(shape)}`);
    const sizes = shape.dynamic?.map(() => take(4).getInt32(0, true));
    const bits = shape.type === "pred" ? 1 : typeInfo[shape.type].bits;
    const count = elementCount(shape);
    const isPacked = bits <= 4;
    const stored = takeBytes(isPacked ? Math.ceil((count * bits) / 8) : byteSize(shape));
    return runValue(arrayOfStored(shape, isPacked ? unpackBits(stored, bits, count) : stored), sizes);
  };
  const shapeSize = Number(take(8).getBigUint64(0, true));
  const value = read(readShape(decodeMessage("Shape", takeBytes(shapeSize))));
  ensure(offset === bytes.length, () => "a value is larger than its shape says");
  return value;
}

export function writeLiteral(literal: Literal): Proto<"Literal"> {
  const proto: Proto<"Literal"> = { shape: writeShape(literal.shape) };
  if (literal.kind === "tuple") proto.tuple_literals = literal.elements.map(writeLiteral);
  if (literal.kind !== "array") return proto;
  const { type, dims, dynamic } = literal.shape;
  const field = fieldOf(type);
  const stored = transposeBytes(bytesOfLiteral(literal), dims, majorToMinor(literal.shape), byteWidth(type));
  const count = elementCount(literal.shape) * partsOf(type);
  const isBytes = MESSAGES.Literal[field][1] === "bytes";
  const data = isBytes ? stored : new typeInfo[type].Storage(stored.buffer, stored.byteOffset, count);
  return Object.assign(proto, { [field]: data, dynamic_sizes: dynamic && dims });
}
