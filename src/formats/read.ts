import { awaitedOrFault, fail, HloError, restated } from "../ir/error.js";
import { at } from "../ir/lists.js";
import type { Module } from "../ir/module.js";
import { parseModule } from "../parser/index.js";
import type { ReadOptions, Snapshot } from "./format.js";
import { choosePart, partsOf, type Part } from "./parts.js";

async function readAs(part: Part, options: ReadOptions): Promise<Snapshot> {
  switch (part.format) {
    case "hlo":
      return { module: parseModule(part.text, options) };
    case "stablehlo":
      return { module: (await import("./stablehlo/read/index.js")).readStablehlo(part.text, options) };
    case "pb":
      return (await import("./proto/read.js")).readBinaryProto(part.bytes, options);
    case "saved-call":
      return (await import("./saved-call.js")).readSavedCall(part.bytes, options);
    case "pbtxt":
      return (await import("./proto/read.js")).readTextProto(part.text, options);
  }
}

/** Reads one module of a file, and loads the code of its format for that. */
export async function readPart(part: Part, options: ReadOptions): Promise<Snapshot> {
  const { module: wanted, sourceName } = options;
  const snapshot = await awaitedOrFault(readAs(part, { ...options, firstLine: part.firstLine }));
  if (snapshot instanceof HloError) throw restated(snapshot, { sourceName });
  const name = part.name ?? snapshot.module.name;
  if (typeof wanted === "string" && wanted !== name) {
    fail(`there is no module ${wanted}: the only one is ${name}`, { sourceName });
  }
  return snapshot;
}

/** As `readModule`, with the arguments and the result that one of XLA's snapshots, or a file of `hlo_opt.save`, holds. */
export async function readSnapshot(data: Uint8Array, options: ReadOptions = {}): Promise<Snapshot> {
  const parts = partsOf(data, options);
  return readPart(at(parts, choosePart(parts, options)), options);
}

/** Reads a module of any format. It does not verify; see `verifyModule`. */
export const readModule = async (data: Uint8Array, options?: ReadOptions): Promise<Module> =>
  (await readSnapshot(data, options)).module;

/** Reads each module of a file in turn. */
export async function* readModules(data: Uint8Array, options: Omit<ReadOptions, "module"> = {}): AsyncIterable<Module> {
  for (const part of partsOf(data, options)) yield (await readPart(part, options)).module;
}
