import { ModuleAssembler } from "../assembler/module.js";
import { AnnotationReader } from "../ir/annotations/index.js";
import type { Aliasing, Attribute, SliceDimension, Syntax, Syntaxes } from "../ir/attributes.js";
import type { Computation } from "../ir/computation.js";
import { Cursor } from "../ir/text/cursor.js";
import { readShapedLiteral } from "./literals.js";
import { readDomain, readResultAccuracy, readSparsity } from "./options.js";
import type { ReplicaGroupReader } from "./replica-groups.js";
import type { ShapeReader } from "./shapes.js";
import { readDimLabels, readPadding, readWindow } from "./windows.js";

/** What a value may refer to. */
export interface ReadContext {
  readonly cursor: Cursor;
  readonly shapes: ShapeReader;
  readonly replicaGroups: ReplicaGroupReader;
  readonly annotations: AnnotationReader;
  readonly assembler: ModuleAssembler;
  readonly allowUnknown: boolean;
  /** Reads a computation's name, or a computation written in place. */
  readCallee(): Computation;
}

export function readBool(cursor: Cursor): boolean {
  const word = cursor.take(/(?:true|false|[01])\b/y) ?? cursor.expected('"true" or "false"');
  return word === "true" || word === "1";
}

function readSingle(cursor: Cursor): number {
  const start = cursor.position();
  const value = Math.fround(cursor.float());
  return Number.isFinite(value) ? value : cursor.fail("the number is out of range for f32", start);
}

/** `start:limit:stride` */
export function readSliceDimension(cursor: Cursor): SliceDimension {
  const start = cursor.integer();
  cursor.expect(":");
  const limit = cursor.integer();
  const stride = cursor.eat(":") ? cursor.integer() : 1;
  return { start, limit, stride };
}

function readBracketedSlice(cursor: Cursor): SliceDimension {
  cursor.expect("[");
  const dimension = readSliceDimension(cursor);
  cursor.expect("]");
  return dimension;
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

/** A reader gives `undefined` for a value that says no more than the default. */
type Reader<S extends Syntax> = (context: ReadContext, attribute: Attribute) => Syntaxes[S] | undefined;

const readers: { readonly [S in Syntax]: Reader<S> } = {
  int: ({ cursor }) => cursor.integer(),
  bigint: ({ cursor }) => BigInt(cursor.take(/-?\d{1,20}\b/y) ?? cursor.expected("an integer")),
  float: ({ cursor }) => readSingle(cursor),
  bool: ({ cursor }) => readBool(cursor),
  word: ({ cursor }, { words }) => (words ? cursor.word(words) : cursor.name().toLowerCase()),
  string: ({ cursor }) => cursor.string(),
  sparsity: ({ cursor }) => readSparsity(cursor),
  ints: ({ cursor }) => cursor.integers(),
  intLists: ({ cursor }) => cursor.list("{", "}", () => cursor.integers()),
  bools: ({ cursor }) => cursor.list("{", "}", () => readBool(cursor)),
  precisions({ cursor }) {
    const precisions = cursor.list("{", "}", () => cursor.word(["default", "high", "highest", "packed_nibble"]));
    return precisions.every((precision) => precision === "default") ? [] : precisions;
  },
  resultAccuracy: ({ cursor }) => readResultAccuracy(cursor),
  domain: ({ cursor }) => readDomain(cursor),
  shape: ({ shapes }) => shapes.read(),
  shapes: ({ cursor, shapes }) => cursor.list("{", "}", () => shapes.read()),
  literal: ({ shapes }) => readShapedLiteral(shapes),
  computation: (context) => context.readCallee(),
  computations: (context) => context.cursor.list("{", "}", () => context.readCallee()),
  window: ({ cursor }) => readWindow(cursor),
  dimLabels: ({ cursor }) => readDimLabels(cursor),
  slice: ({ cursor }) => cursor.list("{", "}", () => readBracketedSlice(cursor)),
  padding: ({ cursor }) => readPadding(cursor),
  replicaGroups: ({ replicaGroups }) => replicaGroups.read(),
  aliasing: ({ cursor }) => cursor.list("{", "}", () => readAliasing(cursor)),
  fragments: ({ cursor }) => cursor.expected("a known attribute"),
};

export const readAttribute = (context: ReadContext, attribute: Attribute): unknown =>
  readers[attribute.syntax](context, attribute);
