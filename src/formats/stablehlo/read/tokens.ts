// Tokens only say what comes next. Types, attributes and locations are read straight from the text.
import { EOF, type IToken, type TokenType } from "chevrotain";
import { code, Cursor, END, isDigit } from "../../../ir/text/cursor.js";
import { makeToken as make, token } from "../../../parser/streaming.js";
import { FORMS, type Rule } from "./forms.js";
import { stemOf } from "./syntax.js";
import { identifierEnd } from "./text.js";

/** `%x`, `%x#1` or `%x:2`, with that number as its payload, and any comma that follows. */
export const Value = token("Value", 'a value, as in "%0"');
/** `%x =` or `%x:2 =` */
export const Target = token("Target", 'a result, as in "%0 ="');
/** `name =` */
export const Key = token("Key", 'an attribute, as in "dims = [0]"');
/** Also the name of an op that has the plain form. */
export const Word = token("Word", "an operation");
export const Quote = token("Quote", "an operation");
/** The start of any other attribute. */
export const Term = token("Term", "an attribute");
/** `#name =` or `!name =` */
export const Alias = token("Alias", "an alias");
export const Label = token("Label", 'a label, as in "^bb0"');
export const Resources = token("Resources", '"{-#"');
export const Properties = token("Properties", '"<{"');
export const Colon = token("Colon", '":" and types');
export const Comma = token("Comma", '","');
export const OpenParen = token("OpenParen", '"("');
export const CloseParen = token("CloseParen", '")"');
export const OpenBrace = token("OpenBrace", '"{"');
export const CloseBrace = token("CloseBrace", '"}"');
/** What no rule accepts. */
export const Stray = token("Stray", "a stray character");

const op = (rule: Rule): TokenType => token(rule, "an operation");
/** The names of ops, by the rule that reads them. */
export const OP_NAMES: Readonly<Record<Rule, TokenType>> = {
  plain: Word,
  module: op("module"),
  function: op("function"),
  mesh: op("mesh"),
  "pass-through": op("pass-through"),
  while: op("while"),
  reduce: op("reduce"),
  scan: op("scan"),
  isolated: op("isolated"),
};

const PUNCTUATION = new Map([
  [code(":"), Colon],
  [code(","), Comma],
  [code("("), OpenParen],
  [code(")"), CloseParen],
  [code("{"), OpenBrace],
  [code("}"), CloseBrace],
  [code("^"), Label],
  [code('"'), Quote],
  ...["@", "[", "<", "#", "-"].map((mark) => [code(mark), Term] as const),
]);

export const ALL_TOKENS = [
  ...new Set([Value, Target, Key, Alias, Resources, Properties, Stray, ...PUNCTUATION.values()]),
  ...Object.values(OP_NAMES),
];

const PERCENT = code("%");
const HASH = code("#");
const COLON = code(":");
const COMMA = code(",");
const EQUALS = code("=");
const ALIAS = /([#!][\w$.-]+)\s*=/y;

/** Reads the next token, and leaves the cursor right after it. */
export function scan(cursor: Cursor): IToken {
  const first = cursor.peek();
  const start = cursor.offset;
  if (first === PERCENT) return scanValue(cursor, start);
  if (first === COLON) return make(Colon, cursor.offset++, "");
  if (first === END) return make(EOF, start, "");
  const end = isDigit(first) || PUNCTUATION.has(first) ? start : identifierEnd(cursor.text, start);
  if (end === start) return scanMark(cursor, first);
  const word = cursor.text.slice(start, end);
  cursor.offset = end;
  if (cursor.peek() !== EQUALS) return make(OP_NAMES[FORMS.get(stemOf(word))?.rule ?? "plain"], start, word);
  cursor.offset++;
  return make(Key, start, word);
}

function scanValue(cursor: Cursor, start: number): IToken {
  const { text } = cursor;
  cursor.offset = identifierEnd(text, start + 1);
  const name = text.slice(start, cursor.offset);
  const mark = text.charCodeAt(cursor.offset);
  let number: number | undefined;
  if ((mark === HASH || mark === COLON) && isDigit(text.charCodeAt(cursor.offset + 1))) {
    cursor.offset++;
    number = cursor.integer();
  }
  const next = cursor.peek();
  if (next === EQUALS || next === COMMA) cursor.offset++;
  return make(next === EQUALS ? Target : Value, start, name, number);
}

function scanMark(cursor: Cursor, first: number): IToken {
  const start = cursor.offset;
  if (cursor.eat("{-#")) return make(Resources, start, "");
  if (cursor.sees("<{")) return make(Properties, cursor.offset++, "");
  const alias = first === HASH || cursor.sees("!") ? cursor.match(ALIAS) : null;
  if (alias?.[1]) return make(Alias, start, alias[1]);
  return make(isDigit(first) ? Term : (PUNCTUATION.get(first) ?? Stray), cursor.offset++, "");
}
