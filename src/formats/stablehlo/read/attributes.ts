// An attribute is kept as its place in the text, and read by whoever knows what it should be.
import { ensure } from "../../../ir/error.js";
import { LIMITS } from "../../../ir/limits.js";
import { valuesOf, type ArrayLiteral } from "../../../ir/literal.js";
import { range } from "../../../ir/lists.js";
import { asArray, elementCount, type ArrayShape } from "../../../ir/shape.js";
import { Cursor } from "../../../ir/text/cursor.js";
import { spellName } from "../write/syntax.js";
import { readDense } from "./dense.js";
import { readEscaped, readKey, readString, readSymbol, skipItem, skipTerm } from "./text.js";
import { TypeReader } from "./types.js";

/** A text, and what it defines outside its module. */
export class MlirText {
  readonly types: TypeReader;
  readonly aliases = new Map<string, Attribute>();
  readonly resources = new Map<string, number>();
  readonly noAttributes = new Attributes(this, 0);

  constructor(readonly cursor: Cursor) {
    this.types = new TypeReader(cursor);
  }

  /** The attribute that `skip` passes over. */
  attribute(skip: (cursor: Cursor) => void): Attribute {
    const { cursor } = this;
    const start = cursor.position();
    skip(cursor);
    if (cursor.offset === start) cursor.expected("a value");
    const attribute = new Attribute(this, start, cursor.offset);
    return (this.aliases.size > 0 && cursor.text[start] === "#" && this.aliases.get(attribute.written)) || attribute;
  }
}

const RECORD_START = /\{|(?:#[\w.]+)?<(?:raw\s)?/y;
const DENSE_ARRAY_START = /array<\w+/y;
const LAST_WORD = /(\w+)["\s>]*$/;
const WHITE_SPACE = /"(?:[^"\\]|\\.){0,10000}"|(?:\s|\/\/.*)+/g;

/** Its readers take every spelling that MLIR has had for the same thing. */
export class Attribute {
  constructor(
    readonly text: MlirText,
    readonly start: number,
    /** The same as `start` for a key that has no value. */
    readonly end: number,
  ) {}

  get written(): string {
    return this.text.cursor.text.slice(this.start, this.end);
  }

  /** As written, on one line. */
  get spelling(): string {
    const { written } = this;
    if (!written.includes("\n")) return written;
    return written.replace(WHITE_SPACE, (piece) => (piece.startsWith('"') ? piece : " "));
  }

  fail(message: string): never {
    return this.text.cursor.fail(message, this.start);
  }

  read<T>(read: (cursor: Cursor) => T): T {
    const { cursor } = this.text;
    cursor.offset = this.start;
    try {
      return read(cursor);
    } catch (error) {
      throw cursor.placed(error, this.start);
    }
  }

  startsWith(prefix: string): boolean {
    return this.text.cursor.text.startsWith(prefix, this.start);
  }

  flag(): boolean {
    return this.start === this.end || this.startsWith("unit") || this.integer() !== 0;
  }

  integer(): number {
    return this.read(readWholeNumber);
  }

  float(): number {
    return this.read(readFloat);
  }

  string(): string {
    return this.read(readString);
  }

  /** A string with its escapes as HLO text has them. */
  escaped(): string {
    return this.read(readEscaped);
  }

  symbol(): string {
    return this.read(readSymbol);
  }

  /** A case of an enumeration: `GT`, `"GT"` or `#stablehlo<comparison_direction GT>`. */
  word<const W extends string>(words: readonly W[]): W {
    const written = LAST_WORD.exec(this.written.slice(-100))?.[1];
    return words.find((word) => word === written) ?? this.fail(`expected one of ${words.join(", ")}`);
  }

  list(): Attribute[] {
    return this.read((cursor) => cursor.list("[", "]", () => this.text.attribute(skipItem)));
  }

  /** A dictionary, or the fields of an attribute such as `#stablehlo.gather<…>`. */
  record(): Attributes {
    return this.read(() => new Attributes(this.text, this.start).readRecord());
  }

  /** `[1, 2]`, `array<i64: 1, 2>` or `dense<[1, 2]> : tensor<2xi64>`. */
  integers(): number[] {
    if (this.startsWith("dense")) return this.#dense().values;
    return this.read((cursor) => {
      if (!cursor.take(DENSE_ARRAY_START)) return cursor.list("[", "]", () => readListed(cursor));
      return cursor.sees(":") ? cursor.list(":", ">", () => readListed(cursor)) : [];
    });
  }

  /** The rows of a matrix. */
  integerLists(): number[][] {
    if (!this.startsWith("dense")) return this.list().map((row) => row.integers());
    const { dims, values } = this.#dense();
    return rowsOf(values, dims.at(-1) ?? 1);
  }

  /** The type after `dense<…>`. */
  denseType(): ArrayShape {
    return this.read((cursor) => {
      skipTerm(cursor);
      cursor.expect(":");
      return asArray(this.text.types.read());
    });
  }

  /** A scalar stands for an array of that one value, and nothing for one that was elided. */
  literal(shape: ArrayShape): ArrayLiteral | undefined {
    return this.read((cursor) => readDense(cursor, shape, this.text.resources));
  }

  #dense(): { dims: readonly number[]; values: number[] } {
    const shape = this.denseType();
    const literal = this.literal(shape) ?? this.fail("these numbers were elided when the module was printed");
    return { dims: shape.dims, values: this.read(() => integersOf(literal, elementCount(shape))) };
  }
}

/** The values of a list of `count` integers, for which a scalar may stand. */
export function integersOf(literal: ArrayLiteral, count: number): number[] {
  ensure(count <= LIMITS.devices, () => `a list of ${count} numbers is above the limit of ${LIMITS.devices}`);
  const values = valuesOf(literal).map(Number);
  ensure(values.every(Number.isSafeInteger), () => "expected whole numbers");
  return values.length === count ? values : range(count).map(() => values[0] ?? 0);
}

export const rowsOf = (values: readonly number[], width: number): number[][] =>
  range(values.length / (width || 1)).map((row) => values.slice(row * width, (row + 1) * width));

/** A truth value counts as 0 or 1. */
function readWholeNumber(cursor: Cursor): number {
  if (cursor.eat("true")) return 1;
  return cursor.eat("false") ? 0 : cursor.integer();
}

function readListed(cursor: Cursor): number {
  const value = readWholeNumber(cursor);
  if (cursor.eat(":")) cursor.name("a type");
  return value;
}

/** MLIR falls back on the bits where its few digits would not do. */
function readFloat(cursor: Cursor): number {
  const bits = cursor.take(/0x(?:[\da-fA-F]{16}|[\da-fA-F]{8})\b/y);
  if (!bits) return cursor.float();
  const view = new DataView(new ArrayBuffer(8));
  view.setBigUint64(0, BigInt(bits));
  return bits.length > 10 ? view.getFloat64(0) : view.getFloat32(4);
}

const NONE: ReadonlyMap<string, Attribute> = new Map();

/** The attributes of something, by name. */
export class Attributes {
  #byName: Map<string, Attribute> | undefined = undefined;

  constructor(
    readonly text: MlirText,
    /** Where their owner stands. */
    readonly offset: number,
  ) {}

  get all(): ReadonlyMap<string, Attribute> {
    return this.#byName ?? NONE;
  }

  get(name: string): Attribute | undefined {
    return this.#byName?.get(name);
  }

  need(name: string): Attribute {
    return this.get(name) ?? this.text.cursor.fail(`the attribute ${name} is missing`, this.offset);
  }

  set(name: string, value: Attribute): void {
    this.#byName ??= new Map();
    if (this.#byName.has(name)) value.fail(`${name} is given twice`);
    this.#byName.set(name, value);
  }

  /** False if it is left out. */
  flag(name: string): boolean {
    return this.get(name)?.flag() ?? false;
  }

  /** None if it is left out. */
  integers(name: string): number[] {
    return this.get(name)?.integers() ?? [];
  }

  /** Adds the `{name = value, flag}` at the cursor. */
  readRecord(): this {
    const { text } = this;
    const { cursor } = text;
    const close = (cursor.take(RECORD_START) ?? cursor.expected('"{"')) === "{" ? "}" : ">";
    while (!cursor.eat(close)) {
      const start = cursor.position();
      const name = readKey(cursor, `an attribute or "${close}"`);
      this.set(name, cursor.eat("=") ? text.attribute(skipItem) : new Attribute(text, start, start));
      if (!cursor.eat(",") && !cursor.sees(close)) cursor.expected(`"," or "${close}"`);
    }
    return this;
  }

  /** As MLIR prints a dictionary, which is how XLA passes one on. */
  get spelling(): string {
    const entries = [...this.all].sort(([a], [b]) => (a < b ? -1 : 1));
    return `{${entries.map(([name, { spelling }]) => spellName(name) + (spelling && ` = ${spelling}`)).join(", ")}}`;
  }
}
