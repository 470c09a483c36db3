import type { Module } from "../ir/module.js";
import type { PrintOptions } from "../ir/print/instruction.js";
import { printModule } from "../ir/print/module.js";
import { ensureFormat, type Format } from "./format.js";

/** How to write a module. */
export interface WriteOptions extends PrintOptions {
  /** The default is HLO text. */
  readonly format?: Format | undefined;
}

/** The module in a format: bytes for "pb", and otherwise text. What the format cannot hold is an error. */
export function writeModule(module: Module, options: WriteOptions & { readonly format: "pb" }): Promise<Uint8Array>;
/** The module as text. */
export function writeModule(
  module: Module,
  options?: WriteOptions & { readonly format?: Exclude<Format, "pb"> | undefined },
): Promise<string>;
/** The module as text or bytes. */
export function writeModule(module: Module, options?: WriteOptions): Promise<string | Uint8Array>;
export async function writeModule(module: Module, options: WriteOptions = {}): Promise<string | Uint8Array> {
  ensureFormat(options.format);
  switch (options.format ?? "hlo") {
    case "hlo":
      return printModule(module, options);
    case "stablehlo":
      return (await import("./stablehlo/write/index.js")).writeStablehlo(module, options);
    case "pb":
      return (await import("./proto/write.js")).writeBinaryProto(module, options);
    case "pbtxt":
      return (await import("./proto/write.js")).writeTextProto(module, options);
  }
}
