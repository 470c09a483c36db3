import { constants } from "node:buffer";
import { existsSync, statSync } from "node:fs";
import { open } from "node:fs/promises";
import type { Readable } from "node:stream";
import { createGunzip } from "node:zlib";
import { HloError } from "../../ir/error.js";
import { remembered } from "../../ir/remembered.js";
import { decodeText } from "../../ir/text/encoding.js";
import { systemReason } from "./diagnostics.js";

const DEFAULT_MAX_FILE_SIZE = 2 ** 30;
export const SMALL_TEXT = 2 ** 19;

/** The flags that matter to every file that is read. */
export interface InputOptions {
  readonly verify?: boolean;
  readonly allowUnknown?: boolean;
  readonly maxFileSize?: number;
  /** Only some commands have this flag. */
  readonly plugin?: readonly string[];
  /** What has been read, by path, for a caller that reads a file twice. A pipe gives its content only once. */
  readonly contents?: Map<string, Promise<Buffer>> | undefined;
}

export const displayName = (path: string): string => (path === "-" ? "<stdin>" : path);

export const isFolder = (path: string): boolean => path !== "-" && existsSync(path) && statSync(path).isDirectory();

const tooLarge = (path: string, limit: number, state = ""): HloError =>
  new HloError(`${displayName(path)}${state} is over the limit of ${limit} bytes on a file`, { kind: "size-limit" });

export const fileSizeLimit = ({ maxFileSize }: InputOptions): number => maxFileSize ?? DEFAULT_MAX_FILE_SIZE;

/** Nothing, once there is more than `limit`. */
async function readUpTo(stream: Readable, limit: number): Promise<Buffer | undefined> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of stream) {
    chunks.push(chunk);
    size += chunk.length;
    if (size > limit) return undefined;
  }
  return Buffer.concat(chunks);
}

async function readFileUpTo(path: string, limit: number): Promise<Buffer | undefined> {
  if (path === "-") return readUpTo(process.stdin, limit);
  const file = await open(path);
  try {
    const stats = await file.stat();
    if (!stats.isFile()) return await readUpTo(file.createReadStream(), limit);
    return stats.size > limit ? undefined : await file.readFile();
  } finally {
    await file.close();
  }
}

async function gunzip(path: string, packed: Buffer, limit: number): Promise<Buffer> {
  const bytes = await readUpTo(createGunzip({ chunkSize: 2 ** 20 }).end(packed), limit).catch((error: Error) => {
    throw new HloError(`cannot unpack ${displayName(path)}: ${error.message}`);
  });
  if (!bytes) throw tooLarge(path, limit, ", unpacked,");
  return bytes;
}

/** A file's content, unpacked if it is gzipped. `-` is stdin. */
export function readBytes(path: string, options: InputOptions): Promise<Buffer> {
  const read = (): Promise<Buffer> => readUnpacked(path, options);
  return options.contents ? remembered(options.contents, path, read) : read();
}

async function readUnpacked(path: string, options: InputOptions): Promise<Buffer> {
  const limit = fileSizeLimit(options);
  const bytes = await readFileUpTo(path, limit).catch((error: Error) => {
    throw new HloError(`cannot read ${displayName(path)}: ${systemReason(error) ?? error.message}`);
  });
  if (!bytes) throw tooLarge(path, limit);
  return bytes[0] === 0x1f && bytes[1] === 0x8b ? gunzip(path, bytes, limit) : bytes;
}

export function ensureFitsString(bytes: Uint8Array, path: string): void {
  if (bytes.length <= constants.MAX_STRING_LENGTH) return;
  throw new HloError(`${displayName(path)} is over Node's limit of ${constants.MAX_STRING_LENGTH} bytes on a text`);
}

export function textOf(bytes: Uint8Array, path: string): string {
  ensureFitsString(bytes, path);
  return decodeText(bytes, displayName(path));
}

/** A file's text. `-` is stdin. */
export const readText = async (path: string, options: InputOptions): Promise<string> =>
  textOf(await readBytes(path, options), path);
