// MLIR's locations, which become an instruction's name in the framework, its source line and its stack.
import { Metadata } from "../../../ir/annotations/metadata.js";
import { StackFrame, type CodeLocation } from "../../../ir/annotations/stack-frame.js";
import { LIMITS } from "../../../ir/limits.js";
import { remembered } from "../../../ir/remembered.js";
import { Cursor } from "../../../ir/text/cursor.js";
import { readIdentifier, readString, skipTerm } from "./text.js";

/** What a location says, however its parts were nested. */
export interface Location {
  readonly opName: string;
  readonly opType: string;
  /** A bare place in a file. */
  readonly position: CodeLocation | undefined;
  readonly frame: StackFrame | undefined;
  /** How many frames that stack has at most. */
  readonly depth: number;
}

const UNKNOWN: Location = { opName: "", opType: "", position: undefined, frame: undefined, depth: 0 };

/** Aliases can double a name or a stack with each line, so both have a bound. Python's own stops near this one. */
const LONGEST = 1024;

const ALIASED = /\s*loc\(#[\w$.]+\)/y;
/** What `--mlir-pretty-debuginfo` puts at the end of a line, in place of `loc(…)`. A string may also start an op. */
const PRETTY_START = /[ \t]*(?:\[|<(?!\{)|#[\w$.]+(?![\w$.]|\s*=)|"[^"\n]*"(?!\s*\(\s*[%)])|[^\s"%,:(){}]+:\d+:\d)/y;
const BARE_FILE = /[^\s"#<[(][^\n:]{0,1000}(?=:\d)/y;

export class LocationReader {
  readonly #aliases = new Map<string, Location>();
  readonly #places = new Map<string, CodeLocation>();

  constructor(readonly cursor: Cursor) {}

  /** Whether the value of an alias is a location. One that may be a string or a list is taken for that. */
  seesDefinition(): boolean {
    return this.cursor.looksAt(/loc\s*\(|\[unknown\]|"[^"\n]*"\(|#loc|[^\s"#<[({]+:\d+:\d/y);
  }

  define(name: string): void {
    this.#aliases.set(name, this.read());
  }

  /** Passes over a location if there is one here, and gives its offset or else -1. Its aliases may come later. */
  skip(): number {
    const { cursor } = this;
    const start = cursor.offset;
    ALIASED.lastIndex = start;
    PRETTY_START.lastIndex = start;
    if (ALIASED.test(cursor.text)) cursor.offset = ALIASED.lastIndex;
    else if (PRETTY_START.test(cursor.text) || cursor.sees("loc(")) this.read();
    else return -1;
    return start;
  }

  /** An alias that is never defined says nothing, as when only a part of a file was pasted. */
  read(): Location {
    const { cursor } = this;
    if (!cursor.eat("loc(")) return this.#readChain(0);
    const location = this.#readOne(0);
    cursor.expect(")");
    return location;
  }

  /** `callee at caller at …` */
  #readChain(nesting: number): Location {
    const links = [this.#readOne(nesting)];
    while (this.cursor.take(/at\s/y)) links.push(this.#readOne(nesting));
    return links.reduceRight((caller, callee) => calledFrom(callee, caller));
  }

  #readOne(nesting: number): Location {
    const { cursor } = this;
    if (nesting > 5 * LIMITS.nesting) cursor.fail(`locations nest deeper than the limit of ${5 * LIMITS.nesting}`);
    if (cursor.eat("#")) return this.#aliases.get(readIdentifier(cursor, "an alias")) ?? UNKNOWN;
    if (cursor.sees('"')) {
      const name = readString(cursor);
      if (cursor.text[cursor.offset] === ":") return this.#readPosition(name);
      return this.#named(name, cursor.text[cursor.offset] === "(" ? this.#readEnclosed(nesting) : UNKNOWN);
    }
    if (cursor.take(/unknown\b|\[unknown\]/y)) return UNKNOWN;
    if (cursor.take(/callsite(?=\s*\()/y)) return this.#readEnclosed(nesting);
    if (cursor.take(/fused(?=\s*[<[])|(?=[<[])/y) === undefined) {
      return this.#readPosition(cursor.take(BARE_FILE) ?? cursor.expected("a location"));
    }
    if (cursor.sees("<")) skipTerm(cursor);
    return fused(cursor.list("[", "]", () => this.#readChain(nesting + 1)));
  }

  #readEnclosed(nesting: number): Location {
    this.cursor.expect("(");
    const location = this.#readChain(nesting + 1);
    this.cursor.expect(")");
    return location;
  }

  /** `:line`, `:line:column`, and perhaps ` to :column` or ` to line:column`. */
  #readPosition(file: string): Location {
    const { cursor } = this;
    cursor.expect(":");
    const line = cursor.integer();
    const column = cursor.eat(":") ? cursor.integer() : 0;
    const hasEnd = cursor.take(/to(?=\s*[\d:])/y) !== undefined;
    const endLine = hasEnd && !cursor.sees(":") ? cursor.integer() : line;
    const endColumn = hasEnd && cursor.eat(":") ? cursor.integer() : column;
    return { ...UNKNOWN, position: this.#place({ file, functionName: "", line, endLine, column, endColumn }) };
  }

  /** As in XLA, a name that ends in a colon is the op's type, and one around a place in a file is a function's. */
  #named(written: string, inner: Location): Location {
    const [name = ""] = written.split("@", 1);
    if (name.endsWith(":")) return { ...inner, opType: name.slice(0, -1) };
    const { position } = inner;
    if (!position || inner.opName) return { ...inner, opName: name };
    const frame = StackFrame.of(this.#place({ ...position, functionName: written }));
    return { ...UNKNOWN, opName: name, frame, depth: 1 };
  }

  /** Equal places must be one object for their stacks to be. */
  #place(place: CodeLocation): CodeLocation {
    return remembered(this.#places, Object.values(place).join("\n"), () => place);
  }
}

const frameOf = ({ frame, position }: Location): StackFrame | undefined =>
  frame ?? (position && StackFrame.of(position));

function calledFrom(callee: Location, caller: Location): Location {
  const inner = frameOf(callee);
  const outer = frameOf(caller);
  const depth = (callee.depth || 1) + (caller.depth || 1);
  if (!outer || depth > LONGEST) return callee;
  return { ...callee, position: undefined, frame: inner?.under(outer) ?? outer, depth };
}

function fused(parts: readonly Location[]): Location {
  const names = parts.flatMap(({ opName }) => opName || []);
  const { position, frame, depth } = parts.findLast((part) => part.position ?? part.frame) ?? UNKNOWN;
  return { opName: names.join(";").slice(0, LONGEST), opType: parts[0]?.opType ?? "", position, frame, depth };
}

export function metadataOf({ opName, opType, position, frame }: Location): Metadata | undefined {
  if (!opName && !opType && !position?.file && !frame) return undefined;
  return Metadata.of({ opName, opType, file: position?.file, line: position?.line, frame });
}
