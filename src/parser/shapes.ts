import { ELEMENT_TYPES } from "../ir/element-type.js";
import { suggestion } from "../ir/error.js";
import { LIMITS } from "../ir/limits.js";
import {
  arrayShape,
  bufferShape,
  OPAQUE,
  TOKEN,
  tupleShape,
  UNBOUNDED,
  type ArrayShape,
  type Shape,
} from "../ir/shape.js";
import { Cursor } from "../ir/text/cursor.js";
import { readLayout } from "./layouts.js";

export const COMMON_ARRAY = /\w+\[[\d,]*\](?:\{[\d,]*(?::[\w(),]+)?\}|(?!\s*\{))/y;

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

  #readArray(name: string, layouts: "attached" | "any"): ArrayShape {
    const cursor: Cursor = this.cursor;
    // The table's own string compares by identity, as a piece of the text does not.
    const type = ELEMENT_TYPES.find((known) => known === name);
    if (!type)
      cursor.fail(`unknown element type "${name}"${suggestion(name, ELEMENT_TYPES)}`, cursor.offset - name.length);
    const dynamic: boolean[] = [];
    const dims = cursor.list("[", "]", () => {
      const isUnbounded = cursor.eat("?");
      dynamic.push(isUnbounded || cursor.eat("<="));
      if (cursor.sees("-")) cursor.expected("a size");
      return isUnbounded ? UNBOUNDED : cursor.integer();
    });
    if (dims.length > LIMITS.nesting) cursor.fail(`the rank is above the limit of ${LIMITS.nesting}`);
    const mayFollow = layouts === "any" || cursor.text[cursor.offset] === "{";
    return arrayShape(type, dims, mayFollow ? readLayout(cursor, dims.length) : undefined, dynamic);
  }
}
