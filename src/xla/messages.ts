// XLA's long messages, cut down to their cause.
import { HloError, restated } from "../ir/error.js";

const MOST_CHARACTERS = 400;
/** A fatal line of XLA's log: `F0102 03:04:05.678 123 file.cc:45] Check failed: …`. */
const FATAL_LINE = /^F\d{4} [\d:. ]+ (\S+:\d+\] .*)/m;

export function shortened(message: string): string {
  const line = message.replace(/\s+/g, " ").trim();
  return line.length > MOST_CHARACTERS ? `${line.slice(0, MOST_CHARACTERS)}…` : line;
}

/** Why the process is gone. `python` is given if it never came as far as our program. */
export function describeEnd(python: string | undefined, end: string, log: string): HloError {
  const lastLine = log.trim().split("\n").at(-1);
  if (python !== undefined) {
    return new HloError(`${python} ended with ${end}${lastLine ? `: ${shortened(lastLine)}` : ""}`, { kind: "no-jax" });
  }
  const cause = FATAL_LINE.exec(log)?.[1] ?? (end.startsWith("SIG") ? undefined : lastLine);
  const guess = end === "SIGKILL" ? ", perhaps for want of memory" : "";
  return new HloError(`XLA aborted with ${end}${cause ? `: ${shortened(cause)}` : guess}`, { kind: "xla-abort" });
}

/** A handler that says of a refusal what was refused. */
export const saying =
  (lead: string) =>
  (error: unknown): never => {
    const isRefusal = error instanceof HloError && error.kind === "xla-refusal";
    throw isRefusal ? restated(error, { reword: (message) => `${lead}: ${message}` }) : error;
  };
