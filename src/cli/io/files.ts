// Writing a file so that nothing is lost. The usual libraries for it ignore a short write, and replace a dangling link.
import {
  accessSync,
  appendFileSync,
  chmodSync,
  chownSync,
  constants,
  lstatSync,
  readlinkSync,
  realpathSync,
  renameSync,
  rmSync,
  statSync,
  truncateSync,
  writeFileSync,
  type Stats,
} from "node:fs";
import { basename, dirname, isAbsolute, join, sep } from "node:path";
import { fail } from "../../ir/error.js";
import { holdSignals } from "./signals.js";

/** What a path stands for, once its links are followed. */
export type Destination =
  | { readonly kind: "file"; readonly path: string; readonly old: Stats | undefined }
  /** A device, a pipe, or what another process has open. */
  | { readonly kind: "stream"; readonly path: string }
  /** What this process has open. */
  | { readonly kind: "descriptor"; readonly path: string; readonly number: number };

const DESCRIPTOR_FOLDER = /^\/(?:dev|proc\/(\d+)(?:\/task\/\d+)?)\/fd$/;

export function destinationOf(given: string): Destination {
  // This also throws on a cycle of links.
  const old = statSync(given, { throwIfNoEntry: false });
  if (old?.isDirectory() || given.endsWith("/")) fail(`cannot write ${given}: it names a folder`);
  for (let next = given; ;) {
    const folder = realpathSync.native(dirname(next));
    const path = join(folder, basename(next));
    const descriptors = DESCRIPTOR_FOLDER.exec(folder);
    if (descriptors && old) {
      const isOwn = Number(descriptors[1] ?? process.pid) === process.pid;
      return isOwn ? { kind: "descriptor", path, number: Number(basename(path)) } : { kind: "stream", path };
    }
    if (!lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink()) {
      return old && !old.isFile() ? { kind: "stream", path } : { kind: "file", path, old };
    }
    // `join` would cancel a `..` against a folder that may be a link.
    const target = readlinkSync(path);
    next = isAbsolute(target) ? target : folder + sep + target;
  }
}

export function ensureAccess(destination: Destination): void {
  if (destination.kind === "descriptor") return;
  const isNew = destination.kind === "file" && !destination.old;
  accessSync(isNew ? dirname(destination.path) : destination.path, constants.W_OK);
}

/** How a folder or a mount refuses a new file, a new owner or a rename. */
const REFUSALS: readonly unknown[] = ["EACCES", "EPERM", "EROFS", "EBUSY", "EINVAL"];
const isRefusal = (error: unknown): boolean =>
  error instanceof Error && "code" in error && REFUSALS.includes(error.code);

function keepOwner(draft: string, { uid, gid }: Stats): void {
  try {
    chownSync(draft, uid, gid);
  } catch (error) {
    if (!isRefusal(error)) throw error;
  }
}

/** Writes beside the file and then renames, so that a failure leaves the old content whole. */
function replace(path: string, old: Stats | undefined, content: string | Uint8Array): void {
  const draft = join(dirname(path), `.hlo-opt-${process.pid}-${Date.now()}.tmp`);
  try {
    writeFileSync(draft, content, { mode: old?.mode, flag: "wx" });
    if (old) {
      keepOwner(draft, old);
      chmodSync(draft, old.mode);
    }
    renameSync(draft, path);
  } finally {
    rmSync(draft, { force: true });
  }
}

/** The file grows first, so that a full disk leaves the old content whole. */
function overwrite(path: string, old: Stats, bytes: Uint8Array): void {
  try {
    appendFileSync(path, bytes.subarray(old.size));
  } catch (error) {
    truncateSync(path, old.size);
    throw error;
  }
  writeFileSync(path, bytes.subarray(0, old.size), { flag: "r+" });
  truncateSync(path, bytes.length);
}

export function writeTo(destination: Destination, content: string | Uint8Array): void {
  const { kind, path } = destination;
  // A file that the shell opened is written where the shell left off.
  if (kind === "descriptor" && statSync(path).isFile()) return writeFileSync(destination.number, content);
  if (kind !== "file") return appendFileSync(path, content);
  const { old } = destination;
  ensureAccess(destination);
  holdSignals();
  try {
    replace(path, old, content);
  } catch (error) {
    if (!old || !isRefusal(error)) throw error;
    overwrite(path, old, Buffer.from(content));
  }
}
