import { layoutDetails, type Layout, type LayoutFields } from "../ir/layout.js";
import { isPermutation } from "../ir/lists.js";
import { Cursor } from "../ir/text/cursor.js";

/** A brace after a shape opens its layout, unless it opens a computation's body or a literal. */
const LAYOUT = /\{[\d,\s-]*(?::[^{}]*(?:\{[^{}]*\}[^{}]*)?)?\}/y;

/** `{1,0:T(8,128)S(1)}`, if that is what follows. */
export function readLayout(cursor: Cursor, rank: number): Layout | undefined {
  const start = cursor.offset;
  const written = cursor.take(LAYOUT);
  const end = cursor.offset;
  cursor.offset = start;
  if (written === undefined || (rank > 0 && written.slice(1, -1).trim() === "")) return undefined;
  cursor.expect("{");
  const minorToMajor: number[] = [];
  while (!cursor.sees(":") && !cursor.sees("}")) {
    if (minorToMajor.length > 0) cursor.expect(",");
    minorToMajor.push(cursor.integer());
  }
  if (!isPermutation(minorToMajor, rank)) cursor.fail(`the layout ${written} does not order ${rank} dimensions`, start);
  const details = cursor.eat(":") ? layoutDetails(readFields(cursor)) : undefined;
  if (cursor.position() !== end - 1) cursor.expected("layout details such as T(8,128)E(4)S(1), in that order");
  cursor.offset = end;
  return { minorToMajor, details };
}

function readFields(cursor: Cursor): LayoutFields {
  /** What stands in each pair of parentheses after `mark`, if that comes next. */
  function groups<T>(mark: RegExp, read: () => T): T[] {
    const items: T[] = [];
    if (!cursor.take(mark)) return items;
    while (cursor.eat("(")) {
      items.push(read());
      cursor.expect(")");
    }
    return items;
  }
  function separated<T>(read: () => T): T[] {
    const items = cursor.sees(")") ? [] : [read()];
    while (cursor.eat(",")) items.push(read());
    return items;
  }
  const integer = (): number => cursor.integer();
  const type = (): string => cursor.take(/u\d+/y) ?? cursor.expected("an unsigned type");
  const split = (): { dimension: number; indices: number[] } => {
    const dimension = integer();
    cursor.expect(":");
    return { dimension, indices: separated(integer) };
  };
  // XLA drops the level types.
  cursor.take(/D\s*\([DCSH+~,\s]*\)/y);
  return {
    tiles: groups(/T(?=\s*\()/y, () => separated(() => cursor.take(/\*|d/y) ?? integer())),
    tailAlignment: groups(/L(?=\s*\()/y, integer).at(-1),
    indexType: groups(/#(?=\s*\()/y, type).at(-1),
    pointerType: groups(/\*(?=\s*\()/y, type).at(-1),
    elementBits: groups(/E(?=\s*\()/y, integer).at(-1),
    memorySpace: groups(/S(?=\s*\()/y, integer).at(-1),
    splits: groups(/SC(?=\s*\()/y, split),
    prefixBytes: groups(/M(?=\s*\()/y, integer).at(-1),
  };
}
