import { closest, distance } from "fastest-levenshtein";

/** A place in the user's text. Lines and columns count from 1. */
export interface Location {
  readonly line: number;
  readonly column: number;
  /** The whole line, for showing under the message. */
  readonly sourceLine: string;
}

/** A fault of the input: its text, its shapes, its arguments or a pipeline. Any other error is a bug. */
export class HloError extends Error {
  override name = "HloError";
  readonly line: number | undefined;
  readonly column: number | undefined;
  /** The text of the line at fault. */
  readonly sourceLine: string | undefined;
  /** Further faults found in the same check. */
  readonly others: readonly HloError[];

  constructor(message: string, location?: Location, others: readonly HloError[] = []) {
    super(message);
    this.line = location?.line;
    this.column = location?.column;
    this.sourceLine = location?.sourceLine;
    this.others = others;
  }
}

export function fail(message: string): never {
  throw new HloError(message);
}

/** The message is a function so that a check that holds costs nothing. */
export function ensure(holds: boolean, message: () => string): asserts holds {
  if (!holds) fail(message());
}

/** What `action` returns, or the fault of the input that stopped it. */
export function resultOrFault<T>(action: () => T): T | HloError {
  try {
    return action();
  } catch (error) {
    if (error instanceof HloError) return error;
    throw error;
  }
}

export const locationOf = ({ line, column = 1, sourceLine = "" }: HloError): Location | undefined =>
  line === undefined ? undefined : { line, column, sourceLine };

/** `; did you mean "x"?` if a candidate is near enough to be a slip, else nothing. */
export function suggestion(word: string, candidates: Iterable<string>): string {
  const all = [...candidates];
  if (all.length === 0) return "";
  const nearest = closest(word, all);
  return distance(word, nearest) <= Math.max(2, word.length / 3) ? `; did you mean "${nearest}"?` : "";
}

/** `1 operand`, `2 operands`. */
export const plural = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? "" : "s"}`;
