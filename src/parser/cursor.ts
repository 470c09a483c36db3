import { HloError } from "../ir/error.js";
import type { Source } from "../ir/source.js";

export const code = (character: string): number => character.charCodeAt(0);
const [SPACE, SLASH, STAR, QUOTE, BACKSLASH, MINUS, ZERO] = [0x20, 0x2f, 0x2a, 0x22, 0x5c, 0x2d, 0x30];

const NAME_CHARACTERS = new Uint8Array(128).map((_, c) => Number(/[\w.-]/.test(String.fromCharCode(c))));
const BRACKET_STEPS = new Int8Array(128).map((_, c) => {
  const character = String.fromCharCode(c);
  return "{[(".includes(character) ? 1 : "}])".includes(character) ? -1 : 0;
});
export const isDigit = (c: number): boolean => c >= ZERO && c <= ZERO + 9;
export const isNameCharacter = (c: number): boolean => NAME_CHARACTERS[c] === 1;
/** No-break spaces, byte order marks and the like come with text that was pasted. */
const isUnusualSpace = (c: number): boolean => /[\s\u200b]/.test(String.fromCharCode(c));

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

  fail(message: string, offset = this.offset): never {
    throw new HloError(message, this.source.locate(offset));
  }

  expected(what: string): never {
    this.peek();
    const found = /^(?:[\w.%-]+|.)/su.exec(this.text.slice(this.offset, this.offset + 40))?.[0];
    return this.fail(`expected ${what}, found ${found ? `"${found}"` : "the end of the text; is it cut short?"}`);
  }

  /** Skips white space and comments, and gives the next character's code: NaN at the end. */
  peek(): number {
    const { text } = this;
    for (let offset = this.offset; ;) {
      const c = text.charCodeAt(offset);
      if (c <= SPACE || (c > 0x7f && isUnusualSpace(c))) offset++;
      else if (c === SLASH && this.#isComment(offset)) offset = this.#commentEnd(offset);
      else {
        this.offset = offset;
        return c;
      }
    }
  }

  /** Where the next token starts. */
  position(): number {
    this.peek();
    return this.offset;
  }

  sees(expected: string): boolean {
    this.peek();
    return this.text.startsWith(expected, this.offset);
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

  /** A name, without its `%`, or "" if there is none here. */
  nameOrNothing(): string {
    const { text } = this;
    const first = this.peek();
    const start = first === code("%") ? this.offset + 1 : this.offset;
    let end = start;
    while (isNameCharacter(text.charCodeAt(end))) end++;
    if (end > start) this.offset = end;
    return text.slice(start, end);
  }

  name(what = "a name"): string {
    return this.nameOrNothing() || this.expected(what);
  }

  integer(): number {
    const { text } = this;
    const isNegative = this.peek() === MINUS;
    const start = this.offset + Number(isNegative);
    let [end, value] = [start, 0];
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
    do items.push(item());
    while (this.eat(","));
    if (!this.eat(close)) this.expected(`"," or "${close}"`);
    return items;
  }

  integers(open = "{", close = "}"): number[] {
    return this.list(open, close, () => this.integer());
  }

  /** The text between double quotes, with its escapes as written. */
  quoted(): string {
    if (this.peek() !== QUOTE) this.expected("a string");
    const start = this.offset;
    this.offset = this.#stringEnd(start);
    return this.text.slice(start + 1, this.offset - 1);
  }

  /** The text from the opening bracket here to the one that closes it. */
  balanced(open = "{"): string {
    if (!this.sees(open)) this.expected(`"${open}"`);
    const { text, offset: start } = this;
    let [offset, depth] = [start, 0];
    do {
      if (offset >= text.length) this.fail(`this "${open}" is never closed; is the text cut short?`, start);
      const c = text.charCodeAt(offset);
      if (c < 128) depth += BRACKET_STEPS[c]!;
      offset = c === QUOTE ? this.#stringEnd(offset) : offset + 1;
    } while (depth > 0);
    this.offset = offset;
    return text.slice(start, offset);
  }

  // By hand, because a regular expression overflows the stack on a string of many megabytes.
  #stringEnd(start: number): number {
    const { text } = this;
    for (let end = text.indexOf('"', start + 1); end >= 0; end = text.indexOf('"', end + 1)) {
      let backslashes = 0;
      while (text.charCodeAt(end - backslashes - 1) === BACKSLASH) backslashes++;
      if (backslashes % 2 === 0) return end + 1;
    }
    return this.fail("this string is never closed; is the text cut short?", start);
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
