// How a failure is told, and the exit codes: 1 for bad input or a failed check, 2 for wrong usage.
import { getSystemErrorMap } from "node:util";
import { CommanderError } from "commander";
import { HloError, locationOf } from "../../ir/error.js";
import { clearProgress, note, paint, printable } from "./terminal.js";

/** Flags that make no sense, alone or together. */
export class UsageError extends Error {}

const sources = new WeakMap<HloError, string>();
let defaultSource = { name: "input", linesBefore: 0 };

/** Names the file that a located error is about, unless `inSource` says otherwise, and where in it the text starts. */
export function setDefaultSource(name: string, linesBefore = 0): void {
  defaultSource = { name, linesBefore };
}

/** `file:line:column` for a place in the module that was read last. */
export const placeInDefaultSource = (line: number, column: number): string =>
  `${defaultSource.name}:${line + defaultSource.linesBefore}:${column}`;

/** The same faults at the same places, in other words. */
export function rephrased(error: HloError, change: (message: string) => string): HloError {
  const others = error.others.map((other) => rephrased(other, change));
  return new HloError(change(error.message), locationOf(error), others);
}

/** Runs `action`; an `HloError` from it is reported as a fault in the file, or the flag, called `name`. */
export function inSource<T>(name: string, action: () => T): T {
  try {
    return action();
  } catch (error) {
    if (error instanceof HloError && !sources.has(error)) sources.set(error, name);
    throw error;
  }
}

const EXCERPT_WIDTH = 160;

/** The line and a caret. Lines of dumps run to megabytes. */
function excerpt(sourceLine: string, column: number): string {
  const start = column > EXCERPT_WIDTH - 20 ? column - EXCERPT_WIDTH / 2 : 0;
  const shown = printable(sourceLine.slice(start, start + EXCERPT_WIDTH));
  const [lead, tail] = [start > 0 ? "…" : "", start + EXCERPT_WIDTH < sourceLine.length ? "…" : ""];
  return `\n${lead}${shown}${tail}\n${" ".repeat(lead.length + column - 1 - start)}${paint("green", "^")}`;
}

/** The library knows no flags, so the one that lifts a limit is named here. */
const REMEDIES: readonly (readonly [RegExp, string])[] = [
  [/over the memory limit/, "--max-memory raises it"],
  [/timed out/, "--timeout sets the limit"],
  [/WebAssembly can address/, "--engine=interp has no such limit"],
];

export const withRemedy = (message: string): string =>
  [message, ...REMEDIES.filter(([fault]) => fault.test(message)).map(([, remedy]) => remedy)].join("; ");

/** How Node says that an input has outgrown it, and how we do. */
const EXHAUSTION: readonly (readonly [RegExp, string])[] = [
  [/^Invalid string length|^Cannot create a string/, "the output is over Node's limit of 512 MB on a text"],
  [/^Maximum call stack/, "the module's calls nest deeper than Node's stack allows"],
  [/^WebAssembly.*(allocate|memory)/, "there is not enough memory for the wasm engine; --engine=interp may do"],
  [/allocation failed/, "there is not enough memory"],
];

const exhaustion = (error: unknown): string | undefined =>
  error instanceof Error ? EXHAUSTION.find(([symptom]) => symptom.test(error.message))?.[1] : undefined;

function describe({ message, line, column = 1, sourceLine }: HloError, source: string | undefined): string {
  const isElsewhere = source !== undefined && source !== defaultSource.name;
  const located = (line: number): string =>
    isElsewhere ? `${source}:${line}:${column}` : placeInDefaultSource(line, column);
  const place = line ? located(line) : source;
  const head = `${place ? paint("bold", `${place}: `) : ""}${paint("red", "error:")} ${printable(withRemedy(message))}`;
  return sourceLine ? head + excerpt(sourceLine, column) : head;
}

/** Why a system call failed, as in "no such file or directory"; nothing for any other error. */
export const systemReason = (error: unknown): string | undefined =>
  error instanceof Error && "errno" in error && typeof error.errno === "number"
    ? getSystemErrorMap().get(error.errno)?.[1]
    : undefined;

/** Prints an error and sets the exit code. What is not the input's fault is thrown on, as it is a bug. */
export function reportFailure(error: unknown): void {
  clearProgress();
  process.exitCode = error instanceof UsageError ? 2 : 1;
  // Commander has printed its own message, or the help.
  if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? 0 : 2;
  else if (error instanceof HloError) {
    note([error, ...error.others].map((each) => describe(each, sources.get(error))).join("\n"));
  } else {
    const reason = error instanceof UsageError ? error.message : (systemReason(error) ?? exhaustion(error));
    if (reason === undefined) throw error;
    note(`${paint("red", "error:")} ${reason}`);
  }
}
