import { integerRange, isComplex, isFloat, typeInfo } from "../ir/element-type.js";
import { plural } from "../ir/error.js";
import { at } from "../ir/lists.js";
import { arrayLiteral, scalarAt, setScalar, TOKEN_LITERAL, tupleLiteral } from "../ir/literal.js";
import type { ArrayLiteral, Literal } from "../ir/literal.js";
import { elementCount, isArray, printShape, sameShape, type ArrayShape, type Shape } from "../ir/shape.js";
import type { Cursor } from "./cursor.js";
import type { ShapeReader } from "./shapes.js";

const LEADING_SHAPE = /[(\s]*[a-z]\w*\[/y;
const ELIDED = /\{\s*\.\.\.\s*\}/y;
const NUMBER = /[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|-?inf|-?nan(?:\(0x[\da-fA-F]+\))?|true|false/y;

export function seesLeadingShape(cursor: Cursor): boolean {
  cursor.peek();
  LEADING_SHAPE.lastIndex = cursor.offset;
  return LEADING_SHAPE.test(cursor.text);
}

/** The value of a constant, or `undefined` for the `{...}` of one that was elided. */
export function readConstant(shapes: ShapeReader, shape: Shape): Literal | undefined {
  const { cursor } = shapes;
  if (seesLeadingShape(cursor)) {
    const start = cursor.offset;
    const stated = shapes.readBeforeLiteral();
    if (!sameShape(stated, shape)) cursor.fail(`expected ${printShape(shape)}, found ${printShape(stated)}`, start);
  }
  return cursor.match(ELIDED) ? undefined : readLiteral(cursor, shape);
}

/** `f32[2] {1, 2}`, or a tuple of such. */
export function readShapedLiteral(shapes: ShapeReader): Literal {
  const { cursor } = shapes;
  if (cursor.sees("(")) return tupleLiteral(cursor.list("(", ")", () => readShapedLiteral(shapes)));
  return readLiteral(cursor, shapes.readBeforeLiteral());
}

export function readLiteral(cursor: Cursor, shape: Shape): Literal {
  if (isArray(shape)) return readArray(cursor, shape);
  if (shape.type !== "tuple") return cursor.eat("token") ? TOKEN_LITERAL : cursor.expected('"token"');
  cursor.expect("(");
  const elements = shape.elements.map((element, i) => {
    if (i > 0) cursor.expect(",");
    return readLiteral(cursor, element);
  });
  cursor.expect(")");
  return tupleLiteral(elements);
}

function readArray(cursor: Cursor, shape: ArrayShape): ArrayLiteral {
  // Checked before allocating: each element takes at least a character.
  if (elementCount(shape) > cursor.text.length - cursor.offset) {
    cursor.fail(`${printShape(shape)} needs ${plural(elementCount(shape), "element")}, more than the text holds`);
  }
  const literal = arrayLiteral(shape);
  let index = 0;
  const readElement = (): void => {
    if (!isComplex(shape.type)) return readScalar(cursor, literal, index++);
    cursor.expect("(");
    readScalar(cursor, literal, index++);
    cursor.expect(",");
    readScalar(cursor, literal, index++);
    cursor.expect(")");
  };
  const readDimension = (d: number): void => {
    if (d === shape.dims.length) return readElement();
    const size = at(shape.dims, d);
    cursor.expect("{");
    for (let i = 0; i < size; i++) {
      if (cursor.sees("}"))
        cursor.fail(`dimension ${d} of ${printShape(shape)} needs ${plural(size, "item")}, not ${i}`);
      readDimension(d + 1);
      cursor.eat(",");
    }
    if (!cursor.eat("}"))
      cursor.expected(`"}" after ${plural(size, "item")} in dimension ${d} of ${printShape(shape)}`);
  };
  readDimension(0);
  return literal;
}

function readScalar(cursor: Cursor, literal: ArrayLiteral, index: number): void {
  const { type } = literal.shape;
  const text = cursor.match(NUMBER)?.[0] ?? cursor.expected(`a value of type ${type}`);
  const refuse = (why: string): never => cursor.fail(`${text} ${why} ${type}`, cursor.offset - text.length);
  if (text === "true" || text === "false") return setScalar(literal, index, Number(text === "true"));
  if (isFloat(type) || isComplex(type)) {
    if (text.includes("nan")) return setNaN(literal, index, text, refuse);
    const value = Number(text.replace("inf", "Infinity"));
    setScalar(literal, index, value);
    if (!text.endsWith("inf") && !Number.isFinite(scalarAt(literal, index))) refuse("is out of range for");
    return;
  }
  if (!/^-?\d+$/.test(text)) refuse("is not an integer, as needed for");
  const value = BigInt(text);
  const [min, max] = integerRange(type);
  if (type !== "pred" && (value < min || value > max)) refuse("is out of range for");
  setScalar(literal, index, value);
}

/** Sets the bits directly, as a NaN's sign and payload do not survive in a JavaScript number. */
function setNaN({ shape, data }: ArrayLiteral, index: number, text: string, refuse: (why: string) => never): void {
  const { format, exponentBits, mantissaBits } = typeInfo[shape.type];
  const [isNegative, payloadText] = [text.startsWith("-"), /0x\w+/.exec(text)?.[0]];
  if (format && format.specials !== "ieee") {
    if (payloadText && BigInt(payloadText) !== BigInt(2 ** mantissaBits - 1)) refuse("has a payload that does not fit");
    data[index] = format.nanCode | (isNegative ? format.signBit : 0);
    return;
  }
  const [exponent, mantissa] = [BigInt(exponentBits), BigInt(mantissaBits)];
  const payload = payloadText ? BigInt(payloadText) : 1n << (mantissa - 1n);
  if (payload === 0n || payload >> mantissa > 0n) refuse("has a payload that does not fit");
  const bits = (BigInt(isNegative) << (exponent + mantissa)) | (((1n << exponent) - 1n) << mantissa) | payload;
  if (data instanceof Float64Array) new BigUint64Array(data.buffer)[index] = bits;
  else if (data instanceof Float32Array) new Uint32Array(data.buffer)[index] = Number(bits);
  else data[index] = Number(bits);
}
