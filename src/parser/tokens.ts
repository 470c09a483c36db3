// Tokens are coarse: a whole shape is one, and a name takes the mark that follows it. That keeps the grammar LL(1).
import { EOF, type IToken, type TokenType } from "chevrotain";
import { code, Cursor, END, isDigit, nameEnd } from "../ir/text/cursor.js";
import type { ShapeReader } from "./shapes.js";
import { makeToken as make, token } from "./streaming.js";

export const HloModule = token("HloModule", '"HloModule"');
export const Entry = token("Entry", '"ENTRY"');
export const Root = token("Root", '"ROOT"');
/** `FileNames` and the other stack-frame tables. */
export const Table = token("Table", "a stack-frame table");
export const Name = token("Name", "a name");
/** `name =` */
export const Target = token("Target", 'an instruction, as in "name = …"');
/** `name (` */
export const Call = token("Call", 'a name and "("');
/** `name :` */
export const Label = token("Label", 'a parameter, as in "name: f32[]"');
/** `, name =`; the value is read by its syntax. */
export const Attribute = token("Attribute", 'an attribute, as in ", name=value"');
export const ShapeToken = token("Shape", "a shape");
export const Comma = token("Comma", '","');
export const Arrow = token("Arrow", '"->"');
export const CloseParen = token("CloseParen", '")"');
export const OpenBrace = token("OpenBrace", '"{"');
export const CloseBrace = token("CloseBrace", '"}"');
/** What no rule accepts. */
export const Stray = token("Stray", "a stray character");

const WORDS = [HloModule, Entry, Root, Table, Name, Target, Call, Label, Attribute, ShapeToken];
export const ALL_TOKENS = [...WORDS, Comma, Arrow, CloseParen, OpenBrace, CloseBrace, Stray];

const KEYWORDS = new Map([
  ["HloModule", HloModule],
  ["ENTRY", Entry],
  ["ROOT", Root],
  ...["FileNames", "FunctionNames", "FileLocations", "StackFrames"].map((name) => [name, Table] as const),
]);
const PUNCTUATION = new Map([
  [code("{"), OpenBrace],
  [code("}"), CloseBrace],
]);
const COMMA = code(",");
const EQUALS = code("=");
const COLON = code(":");
const HASH = code("#");
const PERCENT = code("%");
const [OPEN_PAREN, CLOSE_PAREN, OPEN_BRACKET, MINUS] = [code("("), code(")"), code("["), code("-")];
const LETTER_A = code("a");
const LETTER_B = code("b");
const BUFFER_SHAPE = /\(\w+\[/y;

/** Reads the next token, and leaves the cursor right after it. */
export function scan(cursor: Cursor, shapes: ShapeReader): IToken {
  const first = cursor.peek();
  const start = cursor.offset;
  if (first === COMMA) return scanAfterComma(cursor, start);
  if (first === OPEN_PAREN) return make(ShapeToken, start, "", shapes.read());
  if (first === CLOSE_PAREN) return make(CloseParen, cursor.offset++, "");
  if (first === END) return make(EOF, start, "");
  if (first === MINUS && cursor.eat("->")) return make(Arrow, start, "->");
  const nameStart = first === PERCENT ? start + 1 : start;
  const end = isDigit(first) ? start : nameEnd(cursor.text, nameStart);
  if (end <= nameStart) return make(PUNCTUATION.get(first) ?? Stray, cursor.offset++, "");

  cursor.offset = end;
  const next = cursor.peek();
  if (next === OPEN_BRACKET || (first === LETTER_B && end === start + 1 && cursor.looksAt(BUFFER_SHAPE))) {
    cursor.offset = start;
    return make(ShapeToken, start, "", shapes.read());
  }
  const name = cursor.text.slice(nameStart, end);
  const mayBeKeyword = first !== PERCENT && first < LETTER_A && next !== EQUALS && next !== COLON;
  const keyword = mayBeKeyword ? KEYWORDS.get(name) : undefined;
  const marked = markedBy(next);
  if (marked && !keyword) {
    cursor.offset++;
    return make(marked, start, name);
  }
  // `%t#1#0` stands for get-tuple-elements that XLA's compact form leaves out.
  if (next === HASH && cursor.offset === end) return make(Name, start, name, readElementPath(cursor));
  return make(keyword ?? Name, start, name);
}

/** What a name is if this character follows it. */
function markedBy(next: number): TokenType | undefined {
  if (next === EQUALS) return Target;
  if (next === OPEN_PAREN) return Call;
  return next === COLON ? Label : undefined;
}

function scanAfterComma(cursor: Cursor, comma: number): IToken {
  cursor.offset++;
  if (cursor.peek() !== PERCENT) {
    const start = cursor.offset;
    const name = cursor.nameOrNothing();
    if (name !== "" && cursor.peek() === EQUALS) {
      cursor.offset++;
      return make(Attribute, start, name);
    }
    cursor.offset = start;
  }
  return make(Comma, comma, ",");
}

function readElementPath(cursor: Cursor): number[] {
  const path = [];
  while (cursor.text.charCodeAt(cursor.offset) === HASH) {
    cursor.offset++;
    path.push(cursor.integer());
  }
  return path;
}
