// Places in a test file, and faults at them.
import { HloError, resultOrFault, type Location } from "../ir/error.js";
import { clip } from "../tools/units.js";

const EXCERPT_WIDTH = 200;

export const linesOf = (text: string): string[] => text.split(/\r\n?|\n/);

/** Runs `action`. A fault of it that has no place yet gets this one, and `lead` before its message. */
export function locatedAt<T>(location: Location | undefined, lead: string, action: () => T): T {
  const result = resultOrFault(action);
  if (!(result instanceof HloError)) return result;
  throw result.line === undefined ? new HloError(lead + result.message, location, result.others) : result;
}

/** As the command line tells a fault in `source`, of which the text at fault came after `linesBefore`. */
export function describeFault(fault: HloError, source: string, linesBefore = 0): string {
  const describe = ({ message, line, column = 1, sourceLine }: HloError): string => {
    const head = `${source}${line ? `:${line + linesBefore}:${column}` : ""}: error: ${message}`;
    if (!sourceLine) return head;
    const caret = column <= EXCERPT_WIDTH ? `\n${" ".repeat(column - 1)}^` : "";
    return `${head}\n${clip(sourceLine, EXCERPT_WIDTH)}${caret}`;
  };
  return [fault, ...fault.others].map(describe).join("\n");
}
