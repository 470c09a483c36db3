import { componentType, isFloat, partsOf, typeInfo, type ElementType, type Storage } from "./element-type.js";
import { ensure, fail } from "./error.js";
import { at } from "./lists.js";
import {
  arrayShape,
  elementCount,
  isArray,
  printShape,
  sameShape,
  TOKEN,
  tupleShape,
  type ArrayShape,
  type Shape,
  type TokenShape,
  type TupleShape,
} from "./shape.js";

/** An array value. Nothing changes `data` once the literal is handed on. */
export interface ArrayLiteral {
  readonly kind: "array";
  readonly shape: ArrayShape;
  /** Row-major whatever the layout. Floats narrower than f32 are held as their bits, complex numbers as pairs. */
  readonly data: Storage;
}
/** A tuple of values. */
export interface TupleLiteral {
  readonly kind: "tuple";
  readonly shape: TupleShape;
  readonly elements: readonly Literal[];
}
/** The value that orders side effects. */
export interface TokenLiteral {
  readonly kind: "token";
  readonly shape: TokenShape;
}
/** A value: a constant, an argument or a result. */
export type Literal = ArrayLiteral | TupleLiteral | TokenLiteral;

/** One entry of storage as a number: a bigint for the 64-bit integers, 0 or 1 for pred. */
export type Scalar = number | bigint;

export const TOKEN_LITERAL: TokenLiteral = { kind: "token", shape: TOKEN };

/** An array over `data`, or over fresh storage whose bits are all zero. */
export const arrayLiteral = (shape: ArrayShape, data?: Storage): ArrayLiteral => ({
  kind: "array",
  shape,
  data: data ?? new typeInfo[shape.type].Storage(elementCount(shape) * partsOf(shape.type)),
});

/** A tuple of the given values. */
export const tupleLiteral = (elements: readonly Literal[]): TupleLiteral => ({
  kind: "tuple",
  shape: tupleShape(elements.map((element) => element.shape)),
  elements,
});

/** An array of the given values in row-major order, rounded or wrapped to `type`. Complex values come as pairs. */
export function literalOf(
  type: ElementType,
  dims: readonly number[],
  values: ArrayLike<Scalar | boolean>,
): ArrayLiteral {
  const literal = arrayLiteral(arrayShape(type, dims));
  const { length } = literal.data;
  ensure(values.length === length, () => `${printShape(literal.shape)} takes ${length} values, not ${values.length}`);
  for (let i = 0; i < length; i++) {
    const value = at(values, i);
    setScalar(literal, i, typeof value === "boolean" ? Number(value) : value);
  }
  return literal;
}

/** A real value of any type; a complex one gets no imaginary part. */
export const scalarLiteral = (type: ElementType, value: Scalar): ArrayLiteral =>
  literalOf(type, [], partsOf(type) === 2 ? [value, 0] : [value]);

/** A value whose bits are all zero. */
export function zeroLiteral(shape: Shape): Literal {
  if (shape.type === "tuple") return tupleLiteral(shape.elements.map(zeroLiteral));
  if (shape.type === "buffer") return arrayLiteral(shape.array);
  return isArray(shape) ? arrayLiteral(shape) : TOKEN_LITERAL;
}

export const asArrayLiteral = (literal: Literal): ArrayLiteral =>
  literal.kind === "array" ? literal : fail(`expected an array, got ${printShape(literal.shape)}`);
export const arraysOf = (literal: Literal): ArrayLiteral[] =>
  literal.kind === "tuple" ? literal.elements.flatMap(arraysOf) : literal.kind === "array" ? [literal] : [];

export function mapLiteral(literal: Literal, change: (array: ArrayLiteral) => ArrayLiteral): Literal {
  if (literal.kind === "tuple") return tupleLiteral(literal.elements.map((element) => mapLiteral(element, change)));
  return literal.kind === "array" ? change(literal) : literal;
}

/** Whether its elements are floats, or complex numbers made of them. */
export const holdsFloats = ({ shape }: ArrayLiteral): boolean => isFloat(componentType(shape.type));

/** A view of an array's storage. */
export const bytesOf = ({ data }: ArrayLiteral): Uint8Array =>
  new Uint8Array(data.buffer, data.byteOffset, data.byteLength);

/** Entry `index` of the storage, decoded. */
export function scalarAt({ shape, data }: ArrayLiteral, index: number): Scalar {
  const stored = at<Scalar>(data, index);
  return typeInfo[shape.type].format?.decode(Number(stored)) ?? stored;
}

/** An array's values in row-major order: bigints for the 64-bit integers, 0 or 1 for pred, pairs for complex. */
export function valuesOf(literal: Literal): Scalar[] {
  const array = asArrayLiteral(literal);
  return Array.from({ length: array.data.length }, (_, i) => scalarAt(array, i));
}

/** Stores `value` in a literal that is still being built, rounded or wrapped to its type. */
export function setScalar({ shape: { type }, data }: ArrayLiteral, index: number, value: Scalar): void {
  const { format, bits, kind } = typeInfo[type];
  if (data instanceof BigInt64Array || data instanceof BigUint64Array) {
    data[index] = typeof value === "bigint" ? value : Number.isFinite(value) ? BigInt(Math.trunc(value)) : 0n;
  } else if (format) data[index] = format.encode(Number(value));
  else if (kind === "pred") data[index] = Number(value) === 0 ? 0 : 1;
  else if (kind === "float" || kind === "complex") data[index] = Number(value);
  else {
    const high = (typeof value === "bigint" ? Number(BigInt.asIntN(32, value)) : value) << (32 - bits);
    data[index] = kind === "signed" ? high >> (32 - bits) : high >>> (32 - bits);
  }
}

/** Equal bit for bit, whatever the layouts. */
export function sameLiteral(a: Literal, b: Literal): boolean {
  if (a === b) return true;
  if (!sameShape(a.shape, b.shape)) return false;
  const others = arraysOf(b);
  return arraysOf(a).every((array, i) => {
    const otherBytes = bytesOf(at(others, i));
    return bytesOf(array).every((byte, offset) => byte === otherBytes[offset]);
  });
}
