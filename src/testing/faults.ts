// Places in a test file, and faults at them.
import { awaitedOrFault, HloError, restated, resultOrFault, type Span } from "../ir/error.js";

export const linesOf = (text: string): string[] => text.split(/\r\n?|\n/);

/** Where something was found in the text of a line. */
export const spanOf = (found: RegExpExecArray, line: number, sourceLine = found.input): Span => ({
  line,
  column: found.index + 1,
  length: found[0].length,
  sourceLine,
});

function located<T>(span: Span | undefined, lead: string, result: T | HloError): T {
  if (!(result instanceof HloError)) return result;
  throw result.span ? result : restated(result, { span, reword: (message) => lead + message });
}

/** Runs `action`. A fault of it that has no place yet gets this one, and `lead` before its message. */
export const locatedAt = <T>(span: Span | undefined, lead: string, action: () => T): T =>
  located(span, lead, resultOrFault(action));

/** The same for work that is under way. */
export const awaitedAt = async <T>(span: Span | undefined, work: Promise<T>): Promise<T> =>
  located(span, "", await awaitedOrFault(work));
