import { ELEMENT_TYPES, isElementType } from "../ir/element-type.js";
import { suggestion } from "../ir/error.js";
import { LIMITS } from "../ir/limits.js";
import { isPermutation } from "../ir/lists.js";
import {
  arrayShape,
  bufferShape,
  OPAQUE,
  TOKEN,
  tupleShape,
  UNBOUNDED,
  type ArrayShape,
  type Layout,
  type Shape,
} from "../ir/shape.js";
import type { Cursor } from "./cursor.js";

/** A brace after a shape opens its layout, unless it opens a computation's body or a literal. */
const LAYOUT = /\{[\d,\s-]*(?::[^{}]*(?:\{[^{}]*\}[^{}]*)?)?\}/y;
/** Level types, which XLA drops; tiles; tail padding; index types; element size; memory space; splits; a prefix. */
const DETAILS =
  /^(?:D\([DCSH+~,]*\))?((?:T(?:\([\d*d,]*\)){1,99})?(?:L\(\d+\))?(?:#\(u\d+\))?(?:\*\(u\d+\))?(?:E\(\d+\))?(?:S\(\d+\))?(?:SC(?:\(\d+:[\d,]*\)){1,99})?(?:M\(\d+\))?)$/;
const DEFAULT_DETAILS = /L\(1\)|[ESM]\(0\)/g;
const COMMON_ARRAY = /\w+\[[\d,]*\](?:\{[\d,]*(?::[\w(),]+)?\}|(?!\s*\{))/y;

/** Reads shapes, and gives equal spellings one object. */
export class ShapeReader {
  readonly #known = new Map<string, Shape>();
  constructor(readonly cursor: Cursor) {}

  read(depth = 0): Shape {
    const { cursor } = this;
    if (depth > LIMITS.nesting) cursor.fail(`shapes nest deeper than the limit of ${LIMITS.nesting}`);
    if (cursor.sees("(")) return tupleShape(cursor.list("(", ")", () => this.read(depth + 1)));
    const start = cursor.offset;
    COMMON_ARRAY.lastIndex = start;
    if (!COMMON_ARRAY.test(cursor.text)) return this.#readLeaf();
    const spelling = cursor.text.slice(start, COMMON_ARRAY.lastIndex);
    const known = this.#known.get(spelling);
    if (known) {
      cursor.offset += spelling.length;
      return known;
    }
    const shape = this.#readLeaf();
    if (cursor.offset === start + spelling.length) this.#known.set(spelling, shape);
    return shape;
  }

  /** The shape that leads a literal, where a brace after a space is the literal's own. */
  readBeforeLiteral(): Shape {
    return this.cursor.sees("(") ? this.read() : this.#readLeaf("attached");
  }

  #readLeaf(layouts: "attached" | "any" = "any"): Shape {
    const { cursor } = this;
    if (cursor.eat("b(")) {
      const array = this.#readArray(cursor.name("a shape"), layouts);
      cursor.expect(")");
      return bufferShape(array);
    }
    const type = cursor.name("a shape");
    if (type !== "token" && type !== "opaque") return this.#readArray(type, layouts);
    cursor.expect("[");
    cursor.expect("]");
    return type === "token" ? TOKEN : OPAQUE;
  }

  #readArray(type: string, layouts: "attached" | "any"): ArrayShape {
    const cursor: Cursor = this.cursor;
    if (!isElementType(type)) {
      cursor.fail(`unknown element type "${type}"${suggestion(type, ELEMENT_TYPES)}`, cursor.offset - type.length);
    }
    const dynamic: boolean[] = [];
    const dims = cursor.list("[", "]", () => {
      const isUnbounded = cursor.eat("?");
      dynamic.push(isUnbounded || cursor.eat("<="));
      if (cursor.sees("-")) cursor.expected("a size");
      return isUnbounded ? UNBOUNDED : cursor.integer();
    });
    if (dims.length > LIMITS.nesting) cursor.fail(`the rank is above the limit of ${LIMITS.nesting}`);
    const mayFollow = layouts === "any" || cursor.text[cursor.offset] === "{";
    return arrayShape(type, dims, mayFollow ? this.#readLayout(dims.length) : undefined, dynamic);
  }

  #readLayout(rank: number): Layout | undefined {
    const { cursor } = this;
    const start = cursor.offset;
    const written = cursor.take(LAYOUT);
    const text = written
      ?.slice(1, -1)
      .trim()
      .replace(/\s+/g, " ")
      .replace(/ ?(\W) ?/g, "$1");
    if (text === undefined || (text === "" && rank > 0)) {
      cursor.offset = start;
      return undefined;
    }
    const colon = text.includes(":") ? text.indexOf(":") : text.length;
    const minorToMajor =
      colon === 0
        ? []
        : text
            .slice(0, colon)
            .split(",")
            .map((d) => (d ? Number(d) : NaN));
    if (!isPermutation(minorToMajor, rank))
      cursor.fail(`the layout ${written} does not order ${rank} dimensions`, start);
    const details =
      DETAILS.exec(text.slice(colon + 1))?.[1] ??
      cursor.fail(
        `expected layout details such as T(8,128)E(4)S(1), in that order, found ${text.slice(colon + 1)}`,
        start,
      );
    return { minorToMajor, details: details.replace(DEFAULT_DETAILS, "") };
  }
}
