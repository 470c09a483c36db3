import { mkdirSync, statSync } from "node:fs";
import { gzipSync } from "node:zlib";
import type { Format } from "../../formats/format.js";
import { formatOfName } from "../../formats/names.js";
import { HloError } from "../../ir/error.js";
import { printable } from "../../tools/diagnostic.js";
import { reportFailure, systemReason, UsageError } from "./diagnostics.js";
import { destinationOf, ensureAccess, writeTo } from "./files.js";
import { clearProgress, paint } from "./terminal.js";

export function writing<T>(path: string, action: () => T): T {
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

/** Whether writing to `output` would replace the file at `input`. */
export function replaces(input: string, output = "-"): boolean {
  if (input === "-" || !isFile(output)) return false;
  const [a, b] = [input, output].map((path) => statSync(path, { bigint: true, throwIfNoEntry: false }));
  return a !== undefined && a.dev === b?.dev && a.ino === b.ino;
}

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

/** Where a module is to go, and in which format. */
export interface OutputOptions {
  readonly output?: string;
  readonly to?: Format;
}

/** The format that the flags ask for. A terminal would obey some of the bytes of a binary one. */
export function outputFormat({ output = "-", to }: OutputOptions): Format {
  const format = to ?? formatOfName(output);
  if (format === "pb" && isStdout(output) && process.stdout.isTTY) {
    throw new UsageError("a binary protobuf is not written to a terminal; give -o a file, or use --to pbtxt");
  }
  return format;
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

/** The line above the report on one of several modules; `position` counts the reports from 0. */
export const formatHeading = (title: string, position: number): string =>
  (position > 0 ? "\n" : "") + paint("bold", `== ${printable(title)}`, process.stdout);

/** Rows in aligned columns. `alignment` has an `l` or an `r` for each column. */
export function formatTable(rows: readonly (readonly string[])[], alignment: string): string {
  const widths = Array.from(alignment, (_, column) =>
    rows.reduce((widest, row) => Math.max(widest, row[column]?.length ?? 0), 0),
  );
  const pad = (cell: string, column: number): string =>
    alignment[column] === "r" ? cell.padStart(widths[column] ?? 0) : cell.padEnd(widths[column] ?? 0);
  return rows.map((row) => row.map(pad).join("  ").trimEnd()).join("\n");
}
