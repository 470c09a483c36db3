import { closest, distance } from "fastest-levenshtein";

/** What sort of fault it is, for code that acts on it. */
export type ErrorKind =
  | "invalid"
  /** Text that cannot be read as a module, a shape or a literal. */
  | "syntax"
  /** An opcode or an attribute that `allowUnknown` would carry along. */
  | "unknown-op"
  /** A second module in one text. */
  | "several-modules"
  /** StableHLO with several functions, of which none is `main`. */
  | "no-entry"
  /** A custom call that nothing declares. */
  | "unknown-target"
  /** Text that cannot be read as a pipeline. */
  | "pipeline"
  /** A bug in the caller's own code, such as a plugin's. */
  | "crash"
  /** A valid module that a pass says it cannot handle. */
  | "unsupported"
  | "elided-constant"
  | "too-few-replicas"
  | "too-few-partitions"
  /** Devices that hold different values where a sharding says that they hold the same. */
  | "replicas-disagree"
  /** A file that is larger than the caller allows. */
  | "size-limit"
  | "timeout"
  /** More than `maxMemory`. */
  | "memory-limit"
  /** More than WebAssembly can hold. */
  | "address-space"
  /** More than the machine can. */
  | "out-of-memory"
  /** An error that no mix of precisions meets. */
  | "out-of-reach"
  /** No Python, or one without JAX. */
  | "no-jax"
  /** An error that JAX or XLA raised. */
  | "xla-refusal"
  /** A crash of XLA's process. */
  | "xla-abort";

/** A stretch of one line of the user's text. Lines and columns count from 1. */
export interface Span {
  /** The name of the text, such as its file's, if it was given one. */
  readonly sourceName?: string | undefined;
  readonly line: number;
  readonly column: number;
  readonly length: number;
  /** The whole line, for showing under the message. */
  readonly sourceLine: string;
}

/** More about a fault, such as the other place that has a part in it. */
export interface Note {
  readonly message: string;
  readonly span?: Span | undefined;
}

/** What an `HloError` holds besides its message. */
export interface ErrorDetails {
  /** The default is "invalid". */
  readonly kind?: ErrorKind | undefined;
  readonly span?: Span | undefined;
  /** The input at fault, if no span names it. A binary file has no lines. */
  readonly sourceName?: string | undefined;
  readonly notes?: readonly Note[] | undefined;
  readonly others?: readonly HloError[] | undefined;
}

/** A fault of the input: its text, its shapes, its arguments or a pipeline. Any other error is a bug. */
export class HloError extends Error {
  override name = "HloError";
  readonly kind: ErrorKind;
  readonly span: Span | undefined;
  readonly sourceName: string | undefined;
  readonly line: number | undefined;
  readonly column: number | undefined;
  /** The text of the line at fault. */
  readonly sourceLine: string | undefined;
  readonly notes: readonly Note[];
  /** Further faults found in the same check. */
  readonly others: readonly HloError[];

  constructor(message: string, { kind = "invalid", span, sourceName, notes = [], others = [] }: ErrorDetails = {}) {
    super(message);
    this.kind = kind;
    this.span = span;
    this.sourceName = span?.sourceName ?? sourceName;
    this.line = span?.line;
    this.column = span?.column;
    this.sourceLine = span?.sourceLine;
    this.notes = notes;
    this.others = others;
  }
}

/** What `restated` changes. */
export interface Restatement extends Pick<ErrorDetails, "span" | "sourceName" | "others"> {
  readonly reword?: (message: string) => string;
}

/** The same fault, of the same kind and with the same notes, in other words or at another place. */
export function restated(error: HloError, change: Restatement): HloError {
  const { reword = (message) => message, span = error.span } = change;
  const { kind, notes } = error;
  const sourceName = error.sourceName ?? change.sourceName;
  const others = change.others ?? error.others.map((other) => restated(other, { reword, sourceName }));
  const result = new HloError(reword(error.message), { kind, span, sourceName, notes, others });
  // The stack tells where in a plugin it came from.
  if (error.stack) result.stack = error.stack.replace(error.message, () => result.message);
  return result;
}

/** Runs `action`. A fault of it that names no input yet is one in the file, or the flag, called `sourceName`. */
export function inSource<T>(sourceName: string, action: () => T): T {
  const result = resultOrFault(action);
  if (result instanceof HloError) throw restated(result, { sourceName });
  return result;
}

/** Throws an `HloError`. */
export function fail(message: string, details?: ErrorDetails): never {
  throw new HloError(message, details);
}

/** The message is a function so that a check that holds costs nothing. */
export function ensure(holds: boolean, message: () => string, kind?: ErrorKind): asserts holds {
  if (!holds) fail(message(), { kind });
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

/** As `resultOrFault`, for work that is under way. */
export async function awaitedOrFault<T>(work: Promise<T>): Promise<T | HloError> {
  try {
    return await work;
  } catch (error) {
    if (error instanceof HloError) return error;
    throw error;
  }
}

/** `; did you mean "x"?` if a candidate is near enough to be a slip, else nothing. */
export function suggestion(word: string, candidates: Iterable<string>): string {
  const all = [...candidates];
  if (all.length === 0) return "";
  const nearest = closest(word, all);
  return distance(word, nearest) <= Math.max(2, word.length / 3) ? `; did you mean "${nearest}"?` : "";
}

/** `1 operand`, `2 operands`. */
export const plural = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? "" : "s"}`;
