// The values of constants: `dense<…>` as numbers, as one number for all, or as bytes, and `dense_resource<…>`.
import { byteWidth, partsOf, typeInfo, type ElementType } from "../../../ir/element-type.js";
import { plural } from "../../../ir/error.js";
import { arrayLiteral, bytesOf, setScalar, type ArrayLiteral } from "../../../ir/literal.js";
import { setBits } from "../../../ir/nan-payloads.js";
import { arrayShape, elementCount, printShape, type ArrayShape } from "../../../ir/shape.js";
import { Cursor } from "../../../ir/text/cursor.js";
import { readKey } from "./text.js";

/** Where the bytes of each resource are written. */
export type Resources = ReadonlyMap<string, number>;

const NUMBER = /-?(?:0x[\da-fA-F]{1,32}\b|\d+(?:\.\d*)?(?:[eE][-+]?\d+)?)|true|false/y;
const INTEGER = /^-?(?:\d{1,30}|0x\w+)$/;
/** A resource's bytes follow its alignment. */
const ALIGNMENT_BYTES = 4;

const DIGIT_VALUES = Int8Array.from({ length: 128 }, (_, c) => {
  const value = Number.parseInt(String.fromCharCode(c), 16);
  return Number.isNaN(value) ? -1 : value;
});

/** A scalar stands for an array of that one value, and nothing for one that was elided. */
export function readDense(cursor: Cursor, shape: ArrayShape, resources: Resources): ArrayLiteral | undefined {
  const kind = cursor.word(["dense", "dense_resource", "opaque"]);
  cursor.expect("<");
  if (kind === "opaque") return undefined;
  if (kind === "dense_resource") {
    const place = resources.get(readKey(cursor, "the name of a resource"));
    if (place === undefined) return undefined;
    cursor.offset = place;
    return fromBytes(cursor, shape, readHex(cursor).subarray(ALIGNMENT_BYTES), place);
  }
  const start = cursor.position();
  const literal = cursor.sees('"') ? fromBytes(cursor, shape, readHex(cursor), start) : readElements(cursor, shape);
  cursor.expect(">");
  return literal;
}

/** One real number, as an attribute such as `1.0 : f32` holds it. */
export function readScalar(cursor: Cursor, type: ElementType): ArrayLiteral {
  const literal = arrayLiteral(arrayShape(type));
  readPart(cursor, literal, 0);
  return literal;
}

function readHex(cursor: Cursor): Uint8Array {
  cursor.expect('"0x');
  const { text, offset: start } = cursor;
  const end = text.indexOf('"', start);
  const bytes = new Uint8Array(Math.max(end - start + 1, 0) >> 1);
  for (let i = 0, offset = start; i < bytes.length; i++, offset += 2) {
    const byte =
      ((DIGIT_VALUES[text.charCodeAt(offset)] ?? -1) << 4) | (DIGIT_VALUES[text.charCodeAt(offset + 1)] ?? -1);
    if (byte < 0) cursor.fail("expected two hexadecimal digits", offset);
    bytes[i] = byte;
  }
  cursor.offset = end + 1;
  return bytes;
}

function fromBytes(cursor: Cursor, shape: ArrayShape, bytes: Uint8Array, offset: number): ArrayLiteral {
  const { type } = shape;
  const count = elementCount(shape);
  const width = byteWidth(type);
  // Older MLIR packs eight truth values into a byte.
  if (type === "pred" && count > 1 && bytes.length === Math.ceil(count / 8) && (count <= 8 || bytes.length > 1)) {
    const literal = arrayLiteral(shape);
    for (let i = 0; i < count; i++) literal.data[i] = (bytes[i >> 3]! >> (i & 7)) & 1;
    return literal;
  }
  if (bytes.length !== count * width && bytes.length !== width) {
    cursor.fail(`${printShape(shape)} takes ${plural(count * width, "byte")}, not ${bytes.length}`, offset);
  }
  const literal = arrayLiteral(bytes.length === count * width ? shape : arrayShape(type));
  bytesOf(literal).set(bytes);
  const { bits, format } = typeInfo[type];
  // A byte may have bits to spare, which must be as the interpreter expects them.
  if (format && bits < 8) bytes.forEach((byte, i) => (literal.data[i] = byte % 2 ** bits));
  else if (type === "pred" || bits < 8) bytes.forEach((byte, i) => setScalar(literal, i, byte));
  return literal;
}

function readElements(cursor: Cursor, shape: ArrayShape): ArrayLiteral {
  const count = elementCount(shape);
  if (count === 0 && cursor.sees(">")) return arrayLiteral(shape);
  const isSplat = !cursor.sees("[");
  if (!isSplat && count > cursor.text.length - cursor.offset) {
    cursor.fail(`there are too few values for ${printShape(shape)}`);
  }
  const literal = arrayLiteral(isSplat ? arrayShape(shape.type) : shape);
  const { dims, type } = literal.shape;
  let index = 0;
  function readDimension(d: number): void {
    const size = dims[d];
    if (size === undefined && partsOf(type) === 1) return readPart(cursor, literal, index++);
    cursor.expect(size === undefined ? "(" : "[");
    for (let i = 0; i < (size ?? 2); i++) {
      if (i > 0 && !cursor.eat(",")) cursor.expected(`${plural(size ?? 2, "item")} here, for ${printShape(shape)}`);
      if (size === undefined) readPart(cursor, literal, index++);
      else readDimension(d + 1);
    }
    cursor.expect(size === undefined ? ")" : "]");
  }
  readDimension(0);
  return literal;
}

function readPart(cursor: Cursor, literal: ArrayLiteral, index: number): void {
  const { type } = literal.shape;
  const { kind, bits } = typeInfo[type];
  const start = cursor.position();
  const text = cursor.take(NUMBER) ?? cursor.expected(`a value of type ${type}`);
  const refuse = (): never => cursor.fail(`${text} is not a value of type ${type}`, start);
  if (text === "true" || text === "false") return setScalar(literal, index, Number(text === "true"));
  const isInexact = kind === "float" || kind === "complex";
  // This type has no zero, for which MLIR takes its least value.
  if (type === "f8e8m0fnu" && Number(text) === 0) return;
  if (isInexact && !text.includes("x")) return setScalar(literal, index, Number(text));
  if (!INTEGER.test(text)) refuse();
  const value = text.startsWith("-") ? -BigInt(text.slice(1)) : BigInt(text);
  // MLIR's integers have no sign, so either reading of the bits may be written.
  const width = BigInt(bits / partsOf(type));
  if (value >= 1n << width || value < (isInexact ? 0n : -(1n << (width - 1n)))) refuse();
  if (!isInexact) return setScalar(literal, index, value);
  // A float in hexadecimal gives its bits, which for a NaN no JavaScript number would keep.
  setBits(literal, index, value);
}
