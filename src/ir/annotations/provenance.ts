// `statistics` and `origin`. Each is read into the text that XLA would print.
import { LIMITS } from "../limits.js";
import { formatGeneral } from "../print/numbers.js";
import type { ShapeIndex } from "../shape-tree.js";
import { readWhole, type Cursor } from "../text/cursor.js";

export function readStatistics(cursor: Cursor): string | undefined {
  const entries = cursor.list("{", "}", () => `${cursor.key()}=${formatGeneral(cursor.float(), 6)}`);
  return entries.length < 2 ? undefined : `{${entries.join()}}`;
}

/** `{"name" {1}}`, or a tuple of such. The place of each is added to `leaves`. */
function readOriginalArrays(cursor: Cursor, place: ShapeIndex, leaves: ShapeIndex[]): string {
  if (place.length > LIMITS.nesting) cursor.fail(`tuples nest deeper than the limit of ${LIMITS.nesting}`);
  if (cursor.sees("(")) {
    let count = 0;
    return `(${cursor.list("(", ")", () => readOriginalArrays(cursor, [...place, count++], leaves)).join(", ")})`;
  }
  leaves.push(place);
  cursor.expect("{");
  const name = cursor.sees("}") ? "" : cursor.string().replace(/\\(.)/g, (escape, c) => (c === "'" ? "'" : escape));
  const index = cursor.sees("{") ? cursor.integers() : [];
  cursor.expect("}");
  return name ? `{"${name}"${index.length > 0 ? ` {${index.join()}}` : ""}}` : "{}";
}

export function readOrigin(cursor: Cursor, leaves: ShapeIndex[] = []): string {
  cursor.expect("{");
  const value =
    cursor.take(/\[synthetic_call\]/y) ?? (cursor.sees("}") ? "()" : readOriginalArrays(cursor, [], leaves));
  const callers = cursor.eat(",") ? `,${cursor.balanced("[")}` : "";
  cursor.expect("}");
  return `{${value}${callers}}`;
}

/** The places in a value that an origin describes; none for a synthetic call. */
export function leavesOfOrigin(origin: string): ShapeIndex[] {
  const leaves: ShapeIndex[] = [];
  readWhole(origin, (cursor) => readOrigin(cursor, leaves));
  return leaves;
}
