import {
  accessSync,
  chmodSync,
  constants,
  existsSync,
  mkdirSync,
  realpathSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { gzipSync } from "node:zlib";
import { HloError } from "../../ir/error.js";
import { reportFailure, systemReason } from "./diagnostics.js";
import { clearProgress } from "./terminal.js";

/** Writes beside the file and then renames, so that a failure leaves the old content whole. */
function replaceFile(path: string, content: string | Uint8Array): void {
  const old = statSync(path, { throwIfNoEntry: false });
  // A device or a pipe cannot be renamed over.
  if (old && !old.isFile()) return writeFileSync(path, content);
  const target = old ? realpathSync(path) : path;
  if (old) accessSync(target, constants.W_OK);
  const draft = join(dirname(target), `.hlo-opt-${process.pid}.tmp`);
  try {
    writeFileSync(draft, content, { mode: old?.mode });
    if (old) chmodSync(draft, old.mode);
    renameSync(draft, target);
  } finally {
    rmSync(draft, { force: true });
  }
}

function writing(path: string, action: () => unknown): void {
  try {
    action();
  } catch (error) {
    throw systemReason(error) ? new HloError(`cannot write ${path}: ${systemReason(error)}`) : error;
  }
}

/** A reader such as `head` may stop listening, and that is no fault. */
export function endWithoutStdout(error: NodeJS.ErrnoException): never {
  if (error.code !== "EPIPE") reportFailure(error);
  return process.exit();
}

const isStdout = (path: string): boolean => path === "-" || path === "/dev/stdout";

/** For refusing before long work a file that could not be written after it. */
export function ensureCanWrite(path: string): void {
  if (isStdout(path)) return;
  writing(path, () => accessSync(existsSync(path) ? path : dirname(path), constants.W_OK));
}

/** Writes a whole result: to stdout if `path` is `-` or absent, and otherwise to the file, atomically. A .gz is packed. */
export function writeOutput(path: string | undefined, content: string | Uint8Array): void {
  if (path === undefined || isStdout(path)) {
    clearProgress();
    process.stdout.write(content);
    // A run that prints as it goes would not get to hear of this before its end.
    if (process.stdout.errored) endWithoutStdout(process.stdout.errored);
    return;
  }
  writing(path, () => replaceFile(path, path.endsWith(".gz") ? gzipSync(content) : content));
}

export const makeFolder = (path: string): void => writing(path, () => mkdirSync(path, { recursive: true }));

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
