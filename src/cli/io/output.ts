import { mkdirSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { HloError } from "../../ir/error.js";
import { reportFailure, systemReason } from "./diagnostics.js";
import { destinationOf, ensureAccess, writeTo } from "./files.js";
import { clearProgress } from "./terminal.js";

function writing<T>(path: string, action: () => T): T {
  try {
    return action();
  } catch (error) {
    throw systemReason(error) ? new HloError(`cannot write ${path}: ${systemReason(error)}`) : error;
  }
}

let isReaderGone = false;

/** Whether anything still reads stdout. */
export const isStdoutRead = (): boolean => !isReaderGone;

/** A reader such as `head` may stop listening. The command goes on, as it still owes its files and its exit status. */
export function onStdoutError(error: NodeJS.ErrnoException): void {
  if (error.code === "EPIPE" || error.code === "ECONNRESET") {
    isReaderGone = true;
    return;
  }
  reportFailure(error);
  process.exit();
}

function writeStdout(content: string | Uint8Array): void {
  if (isReaderGone) return;
  clearProgress();
  process.stdout.write(content);
  // A run that prints as it goes would not get to hear of this before its end.
  if (process.stdout.errored) onStdoutError(process.stdout.errored);
}

const isStdout = (path: string): boolean => path === "-" || path === "/dev/stdout";

/** Whether writing to `path` again replaces what was written, as it does not in a pipe or on a terminal. */
export const isFile = (path: string): boolean =>
  !isStdout(path) && writing(path, () => destinationOf(path)).kind === "file";

/** For refusing before long work a file that could not be written after it. */
export function ensureCanWrite(path = "-"): void {
  if (!isStdout(path)) writing(path, () => ensureAccess(destinationOf(path)));
}

/** Writes a whole result: to stdout if `path` is `-` or absent, and otherwise to the file, atomically. A .gz is packed. */
export function writeOutput(path: string | undefined, content: string | Uint8Array): void {
  if (path === undefined || isStdout(path)) return writeStdout(content);
  const packed = path.endsWith(".gz") ? gzipSync(content) : content;
  writing(path, () => {
    const destination = destinationOf(path);
    const descriptor = destination.kind === "descriptor" ? destination.number : undefined;
    if (descriptor === 1) writeStdout(packed);
    else if (descriptor === 2) process.stderr.write(packed);
    else writeTo(destination, packed);
  });
}

export const makeFolder = (path: string): void => void writing(path, () => mkdirSync(path, { recursive: true }));

/** A line on stdout. */
export const print = (text: string): void => writeOutput("-", `${text}\n`);

/** JSON has no NaN, infinity or bigint, so they are written as strings. */
export const printJSON = (value: unknown): void =>
  print(
    JSON.stringify(
      value,
      (_, item: unknown) =>
        typeof item === "bigint" || (typeof item === "number" && !Number.isFinite(item)) ? String(item) : item,
      2,
    ),
  );

/** Rows in aligned columns. `alignment` has an `l` or an `r` for each column. */
export function formatTable(rows: readonly (readonly string[])[], alignment: string): string {
  const widths = Array.from(alignment, (_, column) =>
    rows.reduce((widest, row) => Math.max(widest, row[column]?.length ?? 0), 0),
  );
  const pad = (cell: string, column: number): string =>
    alignment[column] === "r" ? cell.padStart(widths[column] ?? 0) : cell.padEnd(widths[column] ?? 0);
  return rows.map((row) => row.map(pad).join("  ").trimEnd()).join("\n");
}
