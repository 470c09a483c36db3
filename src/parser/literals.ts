import { isComplex } from "../ir/element-type.js";
import { plural } from "../ir/error.js";
import { LIMITS } from "../ir/limits.js";
import { at } from "../ir/lists.js";
import { arrayLiteral, TOKEN_LITERAL, tupleLiteral, type ArrayLiteral, type Literal } from "../ir/literal.js";
import { elementCount, isArray, printShape, sameShape, UNBOUNDED, type ArrayShape, type Shape } from "../ir/shape.js";
import { code, Cursor } from "../ir/text/cursor.js";
import { ScalarReader } from "./scalars.js";
import type { ShapeReader } from "./shapes.js";

const LEADING_SHAPE = /[(\s]*[a-z]\w*\[/y;
const ELIDED = /\{\s*\.\.\.\s*\}/y;
const COMMA = code(",");
const CLOSE_BRACE = code("}");

export const seesLeadingShape = (cursor: Cursor): boolean => cursor.looksAt(LEADING_SHAPE);

/** The value of a constant, or `undefined` for the `{...}` of one that was elided. */
export function readConstant(shapes: ShapeReader, shape: Shape): Literal | undefined {
  const { cursor } = shapes;
  if (seesLeadingShape(cursor)) {
    const start = cursor.offset;
    const stated = shapes.readBeforeLiteral();
    if (!sameShape(stated, shape)) cursor.fail(`expected ${printShape(shape)}, found ${printShape(stated)}`, start);
  }
  return cursor.take(ELIDED) ? undefined : readLiteral(cursor, shape);
}

/** `f32[2] {1, 2}`, or a tuple of such. */
export function readShapedLiteral(shapes: ShapeReader, depth = 0): Literal {
  const { cursor } = shapes;
  if (depth > LIMITS.nesting) cursor.fail(`tuples nest deeper than the limit of ${LIMITS.nesting}`);
  if (cursor.sees("(")) return tupleLiteral(cursor.list("(", ")", () => readShapedLiteral(shapes, depth + 1)));
  return cursor.take(/token\b(?!\[)/y) ? TOKEN_LITERAL : readLiteral(cursor, shapes.readBeforeLiteral());
}

export function readLiteral(cursor: Cursor, shape: Shape): Literal {
  if (isArray(shape)) return readArray(cursor, shape);
  if (shape.type !== "tuple") return cursor.eat("token") ? TOKEN_LITERAL : cursor.expected('"token"');
  cursor.expect("(");
  const elements = shape.elements.map((element, i) => {
    if (i > 0) cursor.expect(",");
    return readLiteral(cursor, element);
  });
  cursor.expect(")");
  return tupleLiteral(elements);
}

function readArray(cursor: Cursor, shape: ArrayShape): ArrayLiteral {
  const { dims } = shape;
  const count = elementCount(shape);
  if (dims.includes(UNBOUNDED)) cursor.fail(`a value cannot have the unbounded shape ${printShape(shape)}`);
  // XLA takes a lone number as the first element, and the others as zero.
  const isLone = count > 0 && !isComplex(shape.type) && !cursor.sees("{");
  // Checked before allocating: each element that is written takes at least a character.
  if (isLone ? count > LIMITS.impliedElements : count > cursor.text.length - cursor.offset) {
    const why = isLone ? `the limit of ${LIMITS.impliedElements} for one lone number` : "the text holds";
    cursor.fail(`${printShape(shape)} needs ${plural(count, "element")}, more than ${why}`);
  }
  const scalars = new ScalarReader(cursor, arrayLiteral(shape));
  const readDimension = (d: number): void => {
    const size = at(dims, d);
    const isInnermost = d === dims.length - 1;
    cursor.expect("{");
    for (let i = 0; i < size; i++) {
      if (cursor.peek() === CLOSE_BRACE) {
        cursor.fail(`dimension ${d} of ${printShape(shape)} needs ${plural(size, "item")}, not ${i}`);
      }
      if (isInnermost) scalars.readElement();
      else readDimension(d + 1);
      while (cursor.peek() === COMMA) cursor.offset++;
    }
    if (!cursor.eat("}")) {
      cursor.expected(`"}" after ${plural(size, "item")} in dimension ${d} of ${printShape(shape)}`);
    }
  };
  if (isLone || dims.length === 0) scalars.readElement();
  else readDimension(0);
  return scalars.literal;
}
