// Arrays as other programs lay them out in bytes.
import { byteWidth, isSigned, typeInfo } from "../ir/element-type.js";
import { isIdentity, pick, product } from "../ir/lists.js";
import { arrayLiteral, bytesOf, type ArrayLiteral } from "../ir/literal.js";
import { stridesOf, type ArrayShape } from "../ir/shape.js";

/** The elements of `width` bytes that these strides reach in `source`, in row-major order of `dims`. */
export function gatherBytes(
  source: Uint8Array,
  dims: readonly number[],
  strides: readonly number[],
  width: number,
): Uint8Array {
  const target = new Uint8Array(product(dims) * width);
  const index = dims.map(() => 0);
  for (let to = 0, from = 0; to < target.length; to += width) {
    for (let byte = 0; byte < width; byte++) target[to + byte] = source[from * width + byte]!;
    for (let d = dims.length - 1; d >= 0; d--) {
      from += strides[d]!;
      if (++index[d]! < dims[d]!) break;
      from -= strides[d]! * dims[d]!;
      index[d] = 0;
    }
  }
  return target;
}

/** The bytes of an array of `dims`, transposed. They are the same bytes if nothing moves. */
export function transposeBytes(
  source: Uint8Array,
  dims: readonly number[],
  permutation: readonly number[],
  width: number,
): Uint8Array {
  if (isIdentity(permutation)) return source;
  return gatherBytes(source, pick(dims, permutation), pick(stridesOf(dims), permutation), width);
}

/** A byte for each of `count` elements that are packed from the low bits up. `bits` divides 8. */
export const unpackBits = (packed: Uint8Array, bits: number, count: number): Uint8Array =>
  new Uint8Array(count).map((_, i) => (packed[Math.floor((i * bits) / 8)]! >> ((i * bits) % 8)) % 2 ** bits);

/** A copy of row-major, little-endian bytes as a literal. Only the low bits of a sub-byte element count. */
export function literalOfBytes(shape: ArrayShape, source: Uint8Array): ArrayLiteral {
  const literal = arrayLiteral(shape);
  const bytes = bytesOf(literal);
  const spare = 32 - typeInfo[shape.type].bits;
  if (shape.type === "pred") bytes.set(source.map((byte) => Math.min(byte, 1)));
  else if (spare <= 24) bytes.set(source);
  else bytes.set(source.map((byte) => (isSigned(shape.type) ? (byte << spare) >> spare : (byte << spare) >>> spare)));
  return literal;
}

/** The inverse of `literalOfBytes`. */
export function bytesOfLiteral(literal: ArrayLiteral): Uint8Array {
  const { type } = literal.shape;
  const { bits } = typeInfo[type];
  return bits < 8 * byteWidth(type) ? bytesOf(literal).map((byte) => byte % 2 ** bits) : bytesOf(literal);
}
