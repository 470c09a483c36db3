import { HloError, restated, type ErrorKind } from "../error.js";
import { Source, type SourceOptions } from "./source.js";
import { normalizeEscapes } from "./strings.js";

export const code = (character: string): number => character.charCodeAt(0);
const [SPACE, SLASH, STAR, QUOTE, BACKSLASH, MINUS, ZERO] = [0x20, 0x2f, 0x2a, 0x22, 0x5c, 0x2d, 0x30];

/** What `peek` gives at the end of the text. */
export const END = -1;

const NAME_CHARACTERS = new Uint8Array(128).map((_, c) => Number(/[\w.-]/.test(String.fromCharCode(c))));
const BRACKET_STEPS = new Int8Array(128).map((_, c) => {
  const character = String.fromCharCode(c);
  return "{[(".includes(character) ? 1 : "}])".includes(character) ? -1 : 0;
});
export const isDigit = (c: number): boolean => c >= ZERO && c <= ZERO + 9;
export const isNameCharacter = (c: number): boolean => c < 128 && NAME_CHARACTERS[c] === 1;
/** No-break spaces, byte order marks and the like come with text that was pasted. */
const isUnusualSpace = (c: number): boolean => /[\s\u200b]/.test(String.fromCharCode(c));

const FLOAT = /-?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?/y;
const [OPEN_BRACE, CLOSE_BRACE, PERCENT, COMMA] = [code("{"), code("}"), code("%"), code(",")];
/** Between the brackets and strings of a value that we do not know. A comma ends it unless more of it follows at once. */
const OPAQUE_RUN = /(?:[^\s,"{[()\]}]+|,(?=\d)){1,1000}/y;

/** Just past the name that starts at `start`. */
export function nameEnd(text: string, start: number): number {
  let end = start;
  while (end < text.length && isNameCharacter(text.charCodeAt(end))) end++;
  return end;
}

/** Just past the string that starts at `start`, or -1. By hand, as a regular expression overflows on megabytes. */
export function stringEnd(text: string, start: number): number {
  const quote = text.charAt(start);
  for (let end = text.indexOf(quote, start + 1); end >= 0; end = text.indexOf(quote, end + 1)) {
    let backslashes = 0;
    while (text.charCodeAt(end - backslashes - 1) === BACKSLASH) backslashes++;
    if (backslashes % 2 === 0) return end + 1;
  }
  return -1;
}

/** Just past the `{…}` that starts at `start`, or -1. Only braces and strings count, as in XLA. */
export function dictionaryEnd(text: string, start: number): number {
  for (let offset = start, depth = 0; offset >= 0 && offset < text.length;) {
    const c = text.charCodeAt(offset);
    offset = c === QUOTE ? stringEnd(text, offset) : offset + 1;
    if (c === OPEN_BRACE) depth++;
    else if (c === CLOSE_BRACE && --depth === 0) return offset;
  }
  return -1;
}

/** A position in the text, with the small reads that the scanner and the value readers share. */
export class Cursor {
  readonly text: string;
  offset = 0;

  /** `text` may be the source with noise blanked out; its offsets are the source's. */
  constructor(
    readonly source: Source,
    text = source.text,
  ) {
    this.text = text;
  }

  fail(message: string, offset = this.offset, kind: ErrorKind = "syntax"): never {
    throw new HloError(message, { kind, span: this.source.locate(offset) });
  }

  /** An error as it is, unless it is a fault that has no place yet: that is pointed at `offset`. */
  placed(error: unknown, offset = this.offset): unknown {
    return error instanceof HloError && !error.span ? restated(error, { span: this.source.locate(offset) }) : error;
  }

  /** Runs `action`, and points a fault that has no place yet at `offset`. */
  blaming<T>(offset: number, action: () => T): T {
    try {
      return action();
    } catch (error) {
      throw this.placed(error, offset);
    }
  }

  expected(what: string): never {
    this.peek();
    const found = /^(?:[\w.%-]+|.)/su.exec(this.text.slice(this.offset, this.offset + 40))?.[0];
    return this.fail(`expected ${what}, found ${found ? `"${found}"` : "the end of the text; is it cut short?"}`);
  }

  /** Skips white space and comments, and gives the next character's code, or `END`. */
  peek(): number {
    const { text } = this;
    let { offset } = this;
    while (offset < text.length) {
      const c = text.charCodeAt(offset);
      if (c <= SPACE || (c > 0x7f && isUnusualSpace(c))) offset++;
      else if (c === SLASH && this.#isComment(offset)) offset = this.#commentEnd(offset);
      else {
        this.offset = offset;
        return c;
      }
    }
    this.offset = offset;
    return END;
  }

  /** Where the next token starts. */
  position(): number {
    this.peek();
    return this.offset;
  }

  sees(expected: string): boolean {
    if (this.peek() !== expected.charCodeAt(0)) return false;
    return expected.length === 1 || this.text.startsWith(expected, this.offset);
  }

  eat(expected: string): boolean {
    if (!this.sees(expected)) return false;
    this.offset += expected.length;
    return true;
  }

  expect(expected: string): void {
    if (!this.eat(expected)) this.expected(`"${expected}"`);
  }

  /** Reads what a sticky pattern matches here, if it does. */
  match(pattern: RegExp): RegExpExecArray | null {
    this.peek();
    pattern.lastIndex = this.offset;
    const found = pattern.exec(this.text);
    if (found) this.offset = pattern.lastIndex;
    return found;
  }

  looksAt(pattern: RegExp): boolean {
    pattern.lastIndex = this.position();
    return pattern.test(this.text);
  }

  /** As `match`, for when only the text is wanted. */
  take(pattern: RegExp): string | undefined {
    return this.looksAt(pattern) ? this.text.slice(this.offset, (this.offset = pattern.lastIndex)) : undefined;
  }

  /** Reads a `{…}`, unless `known` has the value of the same text, so that equal spellings give one object. */
  remembered<T>(known: Map<string, T>, read: (cursor: Cursor) => T): T {
    const start = this.position();
    const end = this.sees("{") ? dictionaryEnd(this.text, start) : -1;
    if (end < 0) return read(this);
    const written = this.text.slice(start, end);
    const earlier = known.get(written);
    if (earlier !== undefined) {
      this.offset = end;
      return earlier;
    }
    const value = read(this);
    if (this.offset === end) known.set(written, value);
    return value;
  }

  /** A name, without its `%`, or "" if there is none here. */
  nameOrNothing(): string {
    const { text } = this;
    const first = this.peek();
    const start = first === PERCENT ? this.offset + 1 : this.offset;
    const end = nameEnd(text, start);
    if (end > start) this.offset = end;
    return text.slice(start, end);
  }

  name(what = "a name"): string {
    return this.nameOrNothing() || this.expected(what);
  }

  /** One of `words`, in any case. */
  word<W extends string>(words: readonly W[]): W {
    const start = this.position();
    const written = this.nameOrNothing();
    const known =
      words.find((word) => word === written) ?? words.find((word) => word.toLowerCase() === written.toLowerCase());
    if (known) return known;
    this.offset = start;
    return this.expected(`one of ${words.join(", ")}`);
  }

  /** `name=` */
  key(keys?: readonly string[]): string {
    const key = keys ? this.word(keys) : this.name('a field, as in "name=value"');
    this.expect("=");
    return key;
  }

  /** `{a=1 b=2}`, with or without commas. */
  record<T>(readValue: (key: string) => T, keys?: readonly string[]): Map<string, T> {
    const fields = new Map<string, T>();
    this.expect("{");
    while (!this.eat("}")) {
      const start = this.offset;
      const key = this.key(keys);
      if (fields.has(key)) this.fail(`${key} is given twice`, start);
      fields.set(key, readValue(key));
      this.eat(",");
    }
    return fields;
  }

  float(): number {
    const text = this.take(FLOAT) ?? this.expected("a number");
    return Math.abs(Number(text)) < Infinity
      ? Number(text)
      : this.fail(`${text} is too large`, this.offset - text.length);
  }

  integer(): number {
    const { text } = this;
    const isNegative = this.peek() === MINUS;
    const start = this.offset + Number(isNegative);
    let end = start;
    let value = 0;
    for (let c = text.charCodeAt(end); isDigit(c); c = text.charCodeAt(++end)) value = value * 10 + (c - ZERO);
    if (end === start) this.expected("an integer");
    if (value > Number.MAX_SAFE_INTEGER) this.fail(`${text.slice(start, end)} is too large`);
    this.offset = end;
    return isNegative ? 0 - value : value;
  }

  /** `open item, item close` */
  list<T>(open: string, close: string, item: () => T): T[] {
    this.expect(open);
    const items: T[] = [];
    if (this.eat(close)) return items;
    for (items.push(item()); this.peek() === COMMA; items.push(item())) this.offset++;
    if (!this.eat(close)) this.expected(`"," or "${close}"`);
    // An array that has grown holds spare room, and these are kept by the million.
    return items.slice();
  }

  integers(open = "{", close = "}"): number[] {
    return this.list(open, close, () => this.integer());
  }

  /** The text between quotes, with its escapes as XLA would write them. */
  string(): string {
    if (!this.sees('"') && !this.sees("'")) this.expected("a string");
    const start = this.offset;
    this.offset = this.#stringEnd(start);
    const written = this.#slice(start + 1, this.offset - 1);
    return this.blaming(start, () => normalizeEscapes(written));
  }

  /** A `{…}` in a language of its own, such as JSON. */
  dictionary(): string {
    const start = this.position();
    const end = dictionaryEnd(this.text, start);
    if (end < 0) this.fail('this "{" is never closed; is the text cut short?');
    return this.#slice(start, (this.offset = end));
  }

  /** The text of a value whose syntax we do not know: up to white space or a comma, outside brackets and strings. */
  opaqueValue(): string {
    const start = this.position();
    for (let next; (next = this.text.charAt(this.offset)) !== "";) {
      OPAQUE_RUN.lastIndex = this.offset;
      if (OPAQUE_RUN.test(this.text)) this.offset = OPAQUE_RUN.lastIndex;
      else if (next === '"') this.offset = this.#stringEnd(this.offset);
      else if ("{[(".includes(next)) this.balanced(next);
      else break;
    }
    return this.#slice(start, this.offset) || this.expected("a value");
  }

  /** The text from the opening bracket here to the one that closes it. */
  balanced(open = "{"): string {
    if (!this.sees(open)) this.expected(`"${open}"`);
    const { text, offset: start } = this;
    let offset = start;
    let depth = 0;
    do {
      if (offset >= text.length) this.fail(`this "${open}" is never closed; is the text cut short?`, start);
      const c = text.charCodeAt(offset);
      if (c < 128) depth += BRACKET_STEPS[c]!;
      offset = c === QUOTE ? this.#stringEnd(offset) : offset + 1;
    } while (depth > 0);
    this.offset = offset;
    return this.#slice(start, offset);
  }

  /** Text that may span lines, as it would be had it not been saved on Windows. */
  #slice(start: number, end: number): string {
    return this.text.slice(start, end).replaceAll("\r\n", "\n");
  }

  #stringEnd(start: number): number {
    const end = stringEnd(this.text, start);
    return end < 0 ? this.fail("this string is never closed; is the text cut short?", start) : end;
  }

  #isComment(offset: number): boolean {
    const second = this.text.charCodeAt(offset + 1);
    return second === SLASH || second === STAR;
  }

  #commentEnd(start: number): number {
    const { text } = this;
    if (text.charCodeAt(start + 1) === SLASH) return text.indexOf("\n", start) + 1 || text.length;
    const end = text.indexOf("*/", start + 2);
    return end < 0 ? this.fail("this comment is never closed", start) : end + 2;
  }
}

/** The value that a whole text spells. */
export function readWhole<T>(text: string, read: (cursor: Cursor) => T, options?: SourceOptions): T {
  const cursor = new Cursor(new Source(text, options));
  const value = read(cursor);
  return cursor.peek() === END ? value : cursor.expected("the end");
}
