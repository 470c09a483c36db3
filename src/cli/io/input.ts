import { constants } from "node:buffer";
import { open } from "node:fs/promises";
import type { Readable } from "node:stream";
import { createGunzip } from "node:zlib";
import type { Command } from "commander";
import { HloError } from "../../ir/error.js";
import type { Module } from "../../ir/module.js";
import { decodeText } from "../../ir/text/encoding.js";
import { verifyModule } from "../../ir/verify/index.js";
import { parseModule } from "../../parser/index.js";
import { targetsIn } from "../../pipeline/plugins.js";
import { byteCount } from "../flags/values.js";
import { systemReason } from "./diagnostics.js";
import { showStage, warn } from "./terminal.js";

const DEFAULT_MAX_FILE_SIZE = 2 ** 30;
export const SMALL_TEXT = 2 ** 19;

export const MODULE_HELP = "a file of HLO text, plain or gzipped; - is stdin";

/** The flags that `addInputOptions` adds. */
export interface InputOptions {
  readonly verify?: boolean;
  readonly allowUnknown?: boolean;
  readonly maxFileSize?: number;
  /** Only some commands have this flag. */
  readonly plugin?: readonly string[];
}

/** The flags of every command that reads a module. */
export const addInputOptions = (command: Command): Command =>
  command
    .optionsGroup("Reading:")
    .option("--no-verify", "do not verify modules")
    .option("--allow-unknown", "carry unknown opcodes and attributes along, as opaque instructions")
    .option("--max-file-size <size>", "refuse a larger file, also after unpacking (default: 1G)", byteCount)
    .optionsGroup("Options:");

export const displayName = (path: string): string => (path === "-" ? "<stdin>" : path);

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
export async function readBytes(path: string, options: InputOptions): Promise<Buffer> {
  const limit = fileSizeLimit(options);
  const bytes = await readFileUpTo(path, limit).catch((error: Error) => {
    throw new HloError(`cannot read ${displayName(path)}: ${systemReason(error) ?? error.message}`);
  });
  if (!bytes) throw tooLarge(path, limit);
  return bytes[0] === 0x1f && bytes[1] === 0x8b ? gunzip(path, bytes, limit) : bytes;
}

/** A file's text. `-` is stdin. */
export async function readText(path: string, options: InputOptions): Promise<string> {
  const bytes = await readBytes(path, options);
  if (bytes.length > constants.MAX_STRING_LENGTH) {
    throw new HloError(`${displayName(path)} is over Node's limit of ${constants.MAX_STRING_LENGTH} bytes on a text`);
  }
  const text = decodeText(bytes, displayName(path));
  if (text.length > SMALL_TEXT) (await import("./heap.js")).ensureHeapFor(text, displayName(path));
  return text;
}

let readAgainAndVerify: (() => void) | undefined;

/** After a crash under `--no-verify`, throws the module's own faults, which are the likely cause. */
export const blameUnverifiedInput = (): void => readAgainAndVerify?.();

/** Parses the text of the file at `path`, declares the plugins' targets, and verifies it unless told not to. */
export async function moduleFromText(
  text: string,
  path: string,
  options: InputOptions,
  firstLine = 1,
): Promise<Module> {
  const plugins = options.plugin && (await (await import("../passes/plugins.js")).loadPlugins(options.plugin));
  const sourceName = displayName(path);
  if (text.length > SMALL_TEXT) showStage(`reading ${sourceName}`);
  function read(): Module {
    const parsed = parseModule(text, { allowUnknown: options.allowUnknown ?? false, sourceName, firstLine });
    parsed.declare(...targetsIn(plugins));
    return parsed;
  }
  const module = read();
  const undecoded = text.indexOf("\ufffd");
  if (undecoded >= 0) {
    const line = module.source?.locate(undecoded).line;
    warn(`${sourceName} is not all UTF-8: from line ${line} on, other bytes are read as \ufffd`);
  }
  if (options.verify !== false) verifyModule(module);
  else readAgainAndVerify = () => verifyModule(read());
  return module;
}

/** Reads, parses and verifies. */
export const readModule = async (path: string, options: InputOptions): Promise<Module> =>
  moduleFromText(await readText(path, options), path, options);
