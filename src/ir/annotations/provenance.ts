// `statistics` and `origin`, which nothing here looks into. Each is read into the text that XLA would print.
import { LIMITS } from "../limits.js";
import { formatGeneral } from "../print/numbers.js";
import { Cursor } from "../text/cursor.js";

export function readStatistics(cursor: Cursor): string | undefined {
  const entries = cursor.list("{", "}", () => `${cursor.key()}=${formatGeneral(cursor.float(), 6)}`);
  return entries.length < 2 ? undefined : `{${entries.join()}}`;
}

/** `{"name" {1}}`, or a tuple of such. */
function readOriginalArrays(cursor: Cursor, depth: number): string {
  if (depth > LIMITS.nesting) cursor.fail(`tuples nest deeper than the limit of ${LIMITS.nesting}`);
  if (cursor.sees("(")) return `(${cursor.list("(", ")", () => readOriginalArrays(cursor, depth + 1)).join(", ")})`;
  cursor.expect("{");
  const name = cursor.sees("}") ? "" : cursor.string().replace(/\\(.)/g, (escape, c) => (c === "'" ? "'" : escape));
  const index = cursor.sees("{") ? cursor.integers() : [];
  cursor.expect("}");
  return name ? `{"${name}"${index.length > 0 ? ` {${index.join()}}` : ""}}` : "{}";
}

export function readOrigin(cursor: Cursor): string {
  cursor.expect("{");
  const value = cursor.take(/\[synthetic_call\]/y) ?? (cursor.sees("}") ? "()" : readOriginalArrays(cursor, 0));
  const callers = cursor.eat(",") ? `,${cursor.balanced("[")}` : "";
  cursor.expect("}");
  return `{${value}${callers}}`;
}
