import { integerRange, typeInfo, type TypeInfo } from "../ir/element-type.js";
import { scalarAt, setScalar, type ArrayLiteral } from "../ir/literal.js";
import { setBits } from "../ir/nan-payloads.js";
import { POWERS_OF_TEN } from "../ir/print/numbers.js";
import { code, Cursor, isDigit, isNameCharacter } from "../ir/text/cursor.js";

const NUMBER = /[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|-?inf|-?nan(?:\(0x[\da-fA-F]+\))?|true|false/y;
const MINUS = code("-");
const PLUS = code("+");
const POINT = code(".");
const ZERO = code("0");
const LETTER_E = code("e");

/** Numbers between these fit the type for certain. */
function safeRange({ kind, format, bits }: TypeInfo): [least: number, greatest: number] {
  if (kind === "pred") return [0, 1];
  if (kind === "unsigned") return [0, 2 ** bits - 1];
  if (kind === "signed") return [-(2 ** (bits - 1)), 2 ** (bits - 1) - 1];
  if (!format) return [-1e38, 1e38];
  // Every narrow float's largest value is at least 2 to the power of its largest exponent.
  const limit = 2 ** ((format.largestFiniteCode >> format.mantissaBits) - format.bias);
  return [format.signBit === 0 ? format.decode(0) : -limit, limit];
}

/** Fills a literal with its elements, in the order of the text. */
export class ScalarReader {
  readonly #info: TypeInfo;
  readonly #isInexact: boolean;
  /** The range that the quick path may store without a check. */
  readonly #least: number;
  readonly #greatest: number;
  #index = 0;

  constructor(
    readonly cursor: Cursor,
    readonly literal: ArrayLiteral,
  ) {
    this.#info = typeInfo[literal.shape.type];
    this.#isInexact = this.#info.kind === "float" || this.#info.kind === "complex";
    [this.#least, this.#greatest] = safeRange(this.#info);
  }

  readElement(): void {
    const { cursor } = this;
    if (this.#info.kind !== "complex") return this.#readPart();
    cursor.expect("(");
    this.#readPart();
    cursor.expect(",");
    this.#readPart();
    cursor.expect(")");
  }

  #readPart(): void {
    const { cursor, literal } = this;
    const start = cursor.position();
    const value = this.#scanDecimal();
    const index = this.#index++;
    if (!(value >= this.#least && value <= this.#greatest)) {
      cursor.offset = start;
      this.#readAnyForm(index);
    } else if (literal.data instanceof Float32Array || literal.data instanceof Float64Array) {
      literal.data[index] = value;
    } else {
      setScalar(literal, index, value);
    }
  }

  /** NaN for any form but the plainest. A short number takes one multiplication or division, which rounds right. */
  #scanDecimal(): number {
    const { text } = this.cursor;
    let offset = this.cursor.offset;
    const isNegative = text.charCodeAt(offset) === MINUS;
    if (isNegative) offset++;
    let figures = 0;
    let shift = 0;
    let c = text.charCodeAt(offset);
    if (!isDigit(c)) return NaN;
    while (isDigit(c)) {
      figures = figures * 10 + (c - ZERO);
      c = text.charCodeAt(++offset);
    }
    if (c === POINT && this.#isInexact) {
      c = text.charCodeAt(++offset);
      while (isDigit(c)) {
        figures = figures * 10 + (c - ZERO);
        shift--;
        c = text.charCodeAt(++offset);
      }
    }
    if (c === LETTER_E && this.#isInexact) {
      const sign = text.charCodeAt(++offset);
      c = text.charCodeAt(++offset);
      if ((sign !== MINUS && sign !== PLUS) || !isDigit(c)) return NaN;
      let exponent = 0;
      while (isDigit(c)) {
        exponent = exponent * 10 + (c - ZERO);
        c = text.charCodeAt(++offset);
      }
      shift += sign === MINUS ? -exponent : exponent;
    }
    const isExact = figures <= Number.MAX_SAFE_INTEGER && Math.abs(shift) <= 22;
    if (isNameCharacter(c) || !(isExact || this.#isInexact)) return NaN;
    const start = this.cursor.offset;
    this.cursor.offset = offset;
    if (!isExact) return Number(text.slice(start, offset));
    const magnitude = shift < 0 ? figures / POWERS_OF_TEN[-shift]! : figures * POWERS_OF_TEN[shift]!;
    return isNegative ? -magnitude : magnitude;
  }

  #readAnyForm(index: number): void {
    const { cursor, literal } = this;
    const { type } = literal.shape;
    const text = cursor.take(NUMBER) ?? cursor.expected(`a value of type ${type}`);
    if (isNameCharacter(cursor.text.charCodeAt(cursor.offset))) cursor.expected(`a separator after ${text}`);
    const refuse = (why: string): never => cursor.fail(`${text} ${why} ${type}`, cursor.offset - text.length);
    if (text === "true" || text === "false") return setScalar(literal, index, Number(text === "true"));
    if (this.#isInexact) {
      if (text.includes("nan")) return setNaN(literal, index, text, refuse);
      setScalar(literal, index, Number(text.replace("inf", "Infinity")));
      if (!text.endsWith("inf") && !Number.isFinite(scalarAt(literal, index))) refuse("is out of range for");
      return;
    }
    if (!/^-?\d+$/.test(text)) refuse("is not an integer, as needed for");
    if (text.length > 100) refuse("is out of range for");
    const value = BigInt(text);
    // XLA reads 64 bits, whichever sign they were written with.
    const [min, max] = this.#info.bits === 64 || type === "pred" ? [-(2n ** 63n), 2n ** 64n - 1n] : integerRange(type);
    if (value < min || value > max) refuse("is out of range for");
    setScalar(literal, index, value);
  }
}

/** Sets the bits directly, as a NaN's sign and payload do not survive in a JavaScript number. */
function setNaN(literal: ArrayLiteral, index: number, text: string, refuse: (why: string) => never): void {
  const { shape, data } = literal;
  const { format, exponentBits, mantissaBits } = typeInfo[shape.type];
  const isNegative = text.startsWith("-");
  const payloadText = /0x\w+/.exec(text)?.[0];
  if (format && format.specials !== "ieee") {
    if (payloadText && BigInt(payloadText) !== BigInt(2 ** mantissaBits - 1)) refuse("has a payload that does not fit");
    data[index] = format.nanCode | (isNegative ? format.signBit : 0);
    return;
  }
  const exponent = BigInt(exponentBits);
  const mantissa = BigInt(mantissaBits);
  const payload = payloadText ? BigInt(payloadText) : 1n << (mantissa - 1n);
  if (payload === 0n || payload >> mantissa > 0n) refuse("has a payload that does not fit");
  const bits = (BigInt(isNegative) << (exponent + mantissa)) | (((1n << exponent) - 1n) << mantissa) | payload;
  setBits(literal, index, bits);
}
