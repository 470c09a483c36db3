// The small pieces of MLIR's text: strings, names, and the extent of an attribute.
import { code, Cursor, isNameCharacter, stringEnd } from "../../../ir/text/cursor.js";
import { normalizeEscapes, unescapeString } from "../../../ir/text/strings.js";

const DOLLAR = code("$");
const QUOTE = code('"');
const COMMA = code(",");
const MINUS = code("-");
const SLASH = code("/");
const GREATER = code(">");
const STEPS = new Int8Array(128);
for (const bracket of "<[({") STEPS[code(bracket)] = 1;
for (const bracket of ">])}") STEPS[code(bracket)] = -1;

/** Just past the name that starts at `start`. */
export function identifierEnd(text: string, start: number): number {
  let end = start;
  while (isNameCharacter(text.charCodeAt(end)) || text.charCodeAt(end) === DOLLAR) end++;
  return end;
}

export function readIdentifier(cursor: Cursor, what: string): string {
  const start = cursor.position();
  cursor.offset = identifierEnd(cursor.text, start);
  return cursor.text.slice(start, cursor.offset) || cursor.expected(what);
}

function endOfString(cursor: Cursor, start: number): number {
  const end = stringEnd(cursor.text, start);
  return end < 0 ? cursor.fail("this string is never closed; is the text cut short?", start) : end;
}

function readQuoted(cursor: Cursor): string {
  if (!cursor.sees('"')) cursor.expected("a string");
  const start = cursor.offset;
  cursor.offset = endOfString(cursor, start);
  return cursor.text.slice(start + 1, cursor.offset - 1);
}

/** MLIR writes a byte as two hexadecimal digits, and C as three octal ones. */
const withOctalEscapes = (quoted: string): string =>
  quoted.replace(/\\(?:([\da-fA-F]{2})|.)/g, (escape, hex?: string) =>
    hex ? `\\${Number.parseInt(hex, 16).toString(8).padStart(3, "0")}` : escape,
  );

/** A string, which may hold any bytes, with its escapes as HLO text has them. */
export const readEscaped = (cursor: Cursor): string => normalizeEscapes(withOctalEscapes(readQuoted(cursor)));

export function readString(cursor: Cursor): string {
  const quoted = readQuoted(cursor);
  return quoted.includes("\\") ? unescapeString(withOctalEscapes(quoted)) : quoted;
}

/** A name, which is in quotes if it has odd characters. */
export const readKey = (cursor: Cursor, what: string): string =>
  cursor.sees('"') ? readString(cursor) : readIdentifier(cursor, what);

export function readSymbol(cursor: Cursor): string {
  cursor.expect("@");
  return readKey(cursor, "the name of a symbol");
}

/** Skips to a comma or a closing bracket outside all brackets, or only past the first pair of brackets. */
function skip(cursor: Cursor, extent: "item" | "brackets"): void {
  const { text, offset: start } = cursor;
  let end = start;
  let depth = 0;
  for (let offset = start; offset < text.length;) {
    const c = text.charCodeAt(offset);
    const step = c === GREATER && text.charCodeAt(offset - 1) === MINUS ? 0 : (STEPS[c] ?? 0);
    if (depth === 0 && (step < 0 || c === COMMA)) {
      cursor.offset = end;
      return;
    }
    if (c === SLASH && text.charCodeAt(offset + 1) === SLASH) {
      offset = text.indexOf("\n", offset) + 1 || text.length;
      continue;
    }
    offset = c === QUOTE ? endOfString(cursor, offset) : offset + 1;
    if (c > 32) end = offset;
    depth += step;
    if (depth === 0 && extent === "brackets") {
      cursor.offset = end;
      return;
    }
  }
  cursor.fail("this is never closed; is the text cut short?", start);
}

/** Skips an item of a list or the value of a key, with its type. */
export const skipItem = (cursor: Cursor): void => skip(cursor, "item");

/** Skips a value that nothing but white space need follow: a string, a word, or brackets and the word before them. */
export function skipTerm(cursor: Cursor): void {
  const start = cursor.position();
  const { text } = cursor;
  if ("@#!".includes(text.charAt(start))) cursor.offset++;
  if (text.charCodeAt(cursor.offset) === QUOTE) cursor.offset = endOfString(cursor, cursor.offset);
  else {
    cursor.offset = identifierEnd(text, cursor.offset);
    const next = text.charAt(cursor.offset);
    if (next === "<" || (cursor.offset === start && (next === "[" || next === "{"))) skip(cursor, "brackets");
  }
  if (cursor.offset <= start || cursor.offset > text.length) {
    cursor.offset = start;
    cursor.expected("a value");
  }
}
