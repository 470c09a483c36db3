import { fail, HloError, resultOrFault } from "../../ir/error.js";
import { readWhole, type Cursor } from "../../ir/text/cursor.js";

/**
 * Reads a value from the text that a message was spelled as, so that it meets the checks and the limits of HLO text.
 * A fault has no place in that text, which the user never saw.
 */
export function readSpelled<T>(what: string, text: string, read: (cursor: Cursor) => T): T {
  const value = resultOrFault(() => readWhole(text, read));
  if (!(value instanceof HloError)) return value;
  return fail(`${what} ${text.length > 100 ? `${text.slice(0, 100)}…` : text}: ${value.message}`);
}
