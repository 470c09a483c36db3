import type { Module } from "../ir/module.js";
import { decodeText } from "../ir/text/encoding.js";
import { parseModule } from "../parser/index.js";
import type { Format, ReadOptions, Snapshot } from "./format.js";

function formatOf(data: Uint8Array): Format {
  const head = new TextDecoder().decode(data.subarray(0, 65536));
  if (/^\s*(?:HloModule|ENTRY)\s/m.test(head)) return "hlo";
  if (/[^\P{Cc}\s]/u.test(head)) return "pb";
  if (/^\s*(?:hlo|hlo_module|computations) \{/m.test(head)) return "pbtxt";
  return /\b(?:func\.func|module)\b/.test(head) ? "stablehlo" : "hlo";
}

/** As `readModule`, with the arguments and the result that one of XLA's snapshots holds. */
export async function readSnapshot(data: Uint8Array, options: ReadOptions = {}): Promise<Snapshot> {
  const text = (): string => decodeText(data, options.sourceName ?? "the input");
  switch (options.format ?? formatOf(data)) {
    case "hlo":
      return { module: parseModule(text(), options) };
    case "stablehlo":
      return { module: (await import("./stablehlo/read/index.js")).readStablehlo(text(), options) };
    case "pb":
      return (await import("./proto/read.js")).readBinaryProto(data, options);
    case "pbtxt":
      return (await import("./proto/read.js")).readTextProto(text(), options);
  }
}

/** Reads a module of any format. It does not verify; see `verifyModule`. */
export const readModule = async (data: Uint8Array, options?: ReadOptions): Promise<Module> =>
  (await readSnapshot(data, options)).module;
