// Messages in protobuf's text form.
import type { Storage } from "../../ir/element-type.js";
import { suggestion } from "../../ir/error.js";
import { LIMITS } from "../../ir/limits.js";
import { formatDouble, formatSingle } from "../../ir/print/numbers.js";
import { code, Cursor, END, stringEnd } from "../../ir/text/cursor.js";
import { escapeBytes, escapeString, unescapeBytes } from "../../ir/text/strings.js";
import { textOfBytes } from "./strings.js";
import {
  addValue,
  DEPTH_LIMIT,
  extendArray,
  forEachField,
  NO_SIZE,
  setElement,
  typed,
  typeOf,
  type AnyMessage,
  type Field,
  type MessageName,
  type MessageType,
  type Proto,
  type ScalarName,
  type Scalars,
} from "./schema.js";

const HASH = code("#");
const INTEGER = /-?(?:0[xX][\da-fA-F]{1,16}|0[0-7]{0,22}|[1-9]\d{0,19})(?![\w.])/y;
const FLOAT = /(-?)(?:(inf(?:inity)?)|(nan)|((?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)f?)(?![\w.])/iy;
const BOOL = /(?:true|True|t|1|false|False|f|0)\b/y;
const NOTHING = /(?:0|false)(?![\w.])|""|\{\s*\}/y;

/** A cursor to which `#` starts a comment. */
export class TextCursor extends Cursor {
  override peek(): number {
    while (super.peek() === HASH) this.offset = this.text.indexOf("\n", this.offset) + 1 || this.text.length;
    return this.offset < this.text.length ? this.text.charCodeAt(this.offset) : END;
  }
}

function readInteger(cursor: Cursor, isAllowed: (value: bigint) => boolean): bigint {
  const text = cursor.take(INTEGER) ?? cursor.expected("an integer");
  const value = text.startsWith("-") ? -BigInt(octal(text.slice(1))) : BigInt(octal(text));
  return isAllowed(value) ? value : cursor.fail(`${text} is out of range`, cursor.offset - text.length);
}

const octal = (digits: string): string => digits.replace(/^0(?=\d)/, "0o");
const signed = (bits: number) => (value: bigint) => BigInt.asIntN(bits, value) === value;
const unsigned = (bits: number) => (value: bigint) => BigInt.asUintN(bits, value) === value;
const isSafe = (value: bigint): boolean => Number.isSafeInteger(Number(value));

function readFloat(cursor: Cursor): number {
  const [, sign, infinity, , digits] = cursor.match(FLOAT) ?? cursor.expected("a number");
  const magnitude = infinity ? Infinity : Number(digits);
  return sign ? -magnitude : magnitude;
}

const seesString = (cursor: Cursor): boolean => cursor.sees('"') || cursor.sees("'");

/** Strings that follow one another are one. */
function readEscaped(cursor: Cursor): string[] {
  const parts: string[] = [];
  if (!seesString(cursor)) cursor.expected("a string");
  while (seesString(cursor)) {
    const end = stringEnd(cursor.text, cursor.offset);
    if (end < 0) cursor.fail("this string is never closed; is the text cut short?");
    parts.push(cursor.text.slice(cursor.offset + 1, end - 1));
    cursor.offset = end;
  }
  return parts;
}

function unescapeParts(parts: readonly string[]): Uint8Array {
  const pieces = parts.map(unescapeBytes);
  const bytes = new Uint8Array(pieces.reduce((length, piece) => length + piece.length, 0));
  pieces.reduce((offset, piece) => (bytes.set(piece, offset), offset + piece.length), 0);
  return bytes;
}

function readString(cursor: Cursor): string {
  const parts = readEscaped(cursor);
  return parts.some((part) => part.includes("\\")) ? textOfBytes(unescapeParts(parts)) : parts.join("");
}

interface Notation<T> {
  read(cursor: Cursor): T;
  print(value: T): string;
}

const integer = (isAllowed: (value: bigint) => boolean): Notation<number> => ({
  read: (cursor) => Number(readInteger(cursor, isAllowed)),
  print: (value) => String(value === NO_SIZE ? BigInt(value) : value),
});

const float = (round: (value: number) => number, format: (value: number) => string): Notation<number> => ({
  read: (cursor) => round(readFloat(cursor)),
  print: (value) => (Number.isFinite(value) ? format(value) : Number.isNaN(value) ? "nan" : value < 0 ? "-inf" : "inf"),
});

const NOTATIONS: { readonly [S in ScalarName]: Notation<Scalars[S]> } = {
  bool: {
    read: (cursor) => /^[tT1]/.test(cursor.take(BOOL) ?? cursor.expected('"true" or "false"')),
    print: (value) => (value ? "true" : "false"),
  },
  int: integer(isSafe),
  size: integer((value) => isSafe(value) || value === BigInt(NO_SIZE)),
  id: { read: (cursor) => Number(BigInt.asUintN(32, readInteger(cursor, signed(64)))), print: String },
  int32: integer(signed(32)),
  uint32: integer(unsigned(32)),
  int64: { read: (cursor) => readInteger(cursor, signed(64)), print: String },
  uint64: { read: (cursor) => readInteger(cursor, unsigned(64)), print: String },
  float: float(Math.fround, formatSingle),
  double: float(Number, formatDouble),
  string: { read: readString, print: (value) => `"${escapeString(value)}"` },
  bytes: { read: (cursor) => unescapeParts(readEscaped(cursor)), print: (value) => `"${escapeBytes(value)}"` },
  ignored: { read() {}, print: String },
};

const notationOf = ({ scalar }: Field): Notation<unknown> => NOTATIONS[scalar ?? "ignored"];

/** JavaScript does not keep the sign of a NaN, so it is set and tested in the element's last byte. */
const lastByteOf = (array: Storage, index: number): Uint8Array =>
  new Uint8Array(array.buffer, array.byteOffset + (index + 1) * array.BYTES_PER_ELEMENT - 1, 1);

const NO_FIELDS: MessageType = { name: "", fields: new Map() };

class Parser {
  #depth = 0;

  constructor(
    readonly cursor: Cursor,
    readonly allowUnknown: boolean,
  ) {}

  /** Up to `close`, or else to the end of the text. */
  message(type: MessageType, offset: number, close?: string): AnyMessage {
    const { cursor } = this;
    if (++this.#depth > DEPTH_LIMIT) cursor.fail(`the text nests deeper than the limit of ${LIMITS.nesting}`);
    const message: AnyMessage = { $offset: offset };
    while (close ? !cursor.eat(close) : cursor.peek() !== END) {
      this.#field(type, message, close);
      if (!cursor.eat(",")) cursor.eat(";");
    }
    this.#depth--;
    return message;
  }

  #field(type: MessageType, message: AnyMessage, close: string | undefined): void {
    const { cursor } = this;
    const offset = cursor.position();
    const name = cursor.name(close ? `a field or "${close}"` : "a field");
    const field = type.fields.get(name);
    if (!cursor.eat(":") && field?.scalar && field.scalar !== "ignored") cursor.expected('":"');
    if (!field && type !== NO_FIELDS && !cursor.looksAt(NOTHING)) {
      this.#unknown(message, `the field ${name}`, offset, suggestion(name, type.fields.keys()));
    }
    const read = (): void =>
      !field || field.scalar === "ignored" ? this.#skip() : this.#value(field, message, offset);
    if (cursor.sees("[")) cursor.list("[", "]", read);
    else read();
  }

  #value(field: Field, message: AnyMessage, offset: number): void {
    const { cursor } = this;
    if (field.form === "array") return this.#element(field, message);
    const start = cursor.position();
    const value = field.message
      ? this.#inner(field.message, message, offset)
      : field.words
        ? this.#word(field.words, field, message)
        : cursor.blaming(start, () => notationOf(field).read(cursor));
    if (value !== undefined && !addValue(message, field, value)) cursor.fail(`${field.name} is given twice`, offset);
  }

  #inner(type: MessageType, parent: AnyMessage, offset: number): AnyMessage {
    const { cursor } = this;
    const close = cursor.eat("{") ? "}" : cursor.eat("<") ? ">" : cursor.expected('"{"');
    const message = this.message(type, offset, close);
    if (message.$unknown && type.name !== "Metadata") parent.$unknown ??= message.$unknown;
    return message;
  }

  #word(words: readonly string[], { name }: Field, message: AnyMessage): string | undefined {
    const start = this.cursor.position();
    const written = this.cursor.name(`a value such as ${words.at(-1)}`);
    const word = words.includes(written) ? written : words[Number(written)];
    if (!word) this.#unknown(message, `the value ${written} of ${name}`, start, suggestion(written, words));
    return word;
  }

  #element(field: Field, message: AnyMessage): void {
    const isNegative = this.cursor.sees("-");
    const value = notationOf(field).read(this.cursor);
    const element = extendArray(message, field, 1);
    setElement(element, 0, value);
    if (Number.isNaN(value)) lastByteOf(element, 0).fill(isNegative ? 0xff : 0x7f);
  }

  #skip(): void {
    const { cursor } = this;
    if (cursor.sees("{") || cursor.sees("<")) this.#inner(NO_FIELDS, {}, cursor.offset);
    else if (seesString(cursor)) readEscaped(cursor);
    else if (!cursor.take(/[\w.+-]+/y)) cursor.expected("a value");
  }

  #unknown(message: AnyMessage, what: string, offset: number, hint: string): void {
    if (!this.allowUnknown) this.cursor.fail(`${what} is unknown here${hint}`, offset, "unknown-op");
    message.$unknown ??= what;
  }
}

/** The rest of the text as a message. */
export function parseMessage<N extends MessageName>(name: N, cursor: Cursor, allowUnknown: boolean): Proto<N> {
  return typed<N>(new Parser(cursor, allowUnknown).message(typeOf(name), cursor.position()));
}

function printValue(field: Field, values: ArrayLike<unknown>, index: number): string {
  const text = field.words ? String(values[index]) : notationOf(field).print(values[index]);
  const isFloats = values instanceof Float32Array || values instanceof Float64Array;
  return text === "nan" && isFloats && lastByteOf(values, index)[0] === 0xff ? "-nan" : text;
}

/** In the layout of protobuf's own printer. */
export function printMessage<N extends MessageName>(name: N, root: Proto<N>): string {
  const batches: string[] = [];
  let lines: string[] = [];
  const addLine = (line: string): void => {
    if (lines.push(line) < 4096) return;
    batches.push(lines.join(""));
    lines = [];
  };
  const print = (type: MessageType, message: unknown, indent: string): void =>
    forEachField(type, message, (field, values) => {
      for (let i = 0; i < values.length; i++) {
        if (!field.message) addLine(`${indent}${field.name}: ${printValue(field, values, i)}\n`);
        else {
          addLine(`${indent}${field.name} {\n`);
          print(field.message, values[i], `${indent}  `);
          addLine(`${indent}}\n`);
        }
      }
    });
  print(typeOf(name), root, "");
  return batches.join("") + lines.join("");
}
