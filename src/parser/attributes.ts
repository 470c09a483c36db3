import type { Aliasing, Attribute, SliceDimension, Syntax, Syntaxes } from "../ir/attributes.js";
import type { Computation } from "../ir/computation.js";
import type { Cursor } from "./cursor.js";
import { readShapedLiteral } from "./literals.js";
import { readReplicaGroups } from "./replica-groups.js";
import type { ShapeReader } from "./shapes.js";
import { readDimLabels, readPadding, readWindow } from "./windows.js";

/** What a value may refer to. */
export interface ReadContext {
  readonly cursor: Cursor;
  readonly shapes: ShapeReader;
  /** Reads a computation's name, or a computation written in place. */
  readCallee(): Computation;
}

const FLOAT = /-?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?/y;
const BOOL = /true|false|[01]/y;

export const readBool = (cursor: Cursor): boolean =>
  /true|1/.test(cursor.match(BOOL)?.[0] ?? cursor.expected('"true" or "false"'));

function readWord(cursor: Cursor, words: readonly string[] | undefined): string {
  cursor.peek();
  const start = cursor.offset;
  const word = cursor.name();
  if (!words) return word;
  const known = words.find((candidate) => candidate.toLowerCase() === word.toLowerCase());
  return known ?? cursor.fail(`expected one of ${words.join(", ")}, found "${word}"`, start);
}

function readSliceDimension(cursor: Cursor): SliceDimension {
  cursor.expect("[");
  const start = cursor.integer();
  cursor.expect(":");
  const limit = cursor.integer();
  const stride = cursor.eat(":") ? cursor.integer() : 1;
  cursor.expect("]");
  return { start, limit, stride };
}

function readAliasing(cursor: Cursor): Aliasing {
  const outputIndex = cursor.integers();
  cursor.expect(":");
  cursor.expect("(");
  const operand = cursor.integer();
  cursor.expect(",");
  const operandIndex = cursor.integers();
  cursor.expect(")");
  return { outputIndex, operand, operandIndex };
}

const readers: { readonly [S in Syntax]: (context: ReadContext, attribute: Attribute) => Syntaxes[S] } = {
  int: ({ cursor }) => cursor.integer(),
  bigint: ({ cursor }) => BigInt(cursor.match(/-?\d+/y)?.[0] ?? cursor.expected("an integer")),
  float: ({ cursor }) => Math.fround(Number(cursor.match(FLOAT)?.[0] ?? cursor.expected("a number"))),
  bool: ({ cursor }) => readBool(cursor),
  word: ({ cursor }, { words }) => readWord(cursor, words),
  string: ({ cursor }) => cursor.quoted(),
  braced: ({ cursor }) => cursor.balanced(),
  ints: ({ cursor }) => cursor.integers(),
  intLists: ({ cursor }) => cursor.list("{", "}", () => cursor.integers()),
  bools: ({ cursor }) => cursor.list("{", "}", () => readBool(cursor)),
  precisions({ cursor }) {
    const precisions = cursor.list("{", "}", () => readWord(cursor, ["default", "high", "highest", "packed_nibble"]));
    return precisions.every((precision) => precision === "default") ? [] : precisions;
  },
  resultAccuracy: ({ cursor }) => cursor.balanced(),
  domain: ({ cursor }) => cursor.balanced(),
  shape: ({ shapes }) => shapes.read(),
  shapes: ({ cursor, shapes }) => cursor.list("{", "}", () => shapes.read()),
  literal: ({ shapes }) => readShapedLiteral(shapes),
  computation: (context) => context.readCallee(),
  computations: (context) => context.cursor.list("{", "}", () => context.readCallee()),
  window: ({ cursor }) => readWindow(cursor),
  dimLabels: ({ cursor }) => readDimLabels(cursor),
  slice: ({ cursor }) => cursor.list("{", "}", () => readSliceDimension(cursor)),
  padding: ({ cursor }) => readPadding(cursor),
  replicaGroups: ({ cursor }) => readReplicaGroups(cursor),
  aliasing: ({ cursor }) => cursor.list("{", "}", () => readAliasing(cursor)),
  fragments: ({ cursor }) => cursor.expected("a known attribute"),
};

export const readAttribute = (context: ReadContext, attribute: Attribute): unknown =>
  readers[attribute.syntax](context, attribute);
