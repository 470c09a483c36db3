import { HloError } from "../ir/error.js";
import type { Module } from "../ir/module.js";
import type { CompileOptions, Executable } from "./executable.js";

export type { BoundExecutable, CompileOptions, Executable, KernelProfile } from "./executable.js";

export const WASM_MEMORY_BYTES = 2 ** 32;

/** What the engine cannot do is left to the interpreter, which also words any fault of the module. */
export function declining(error: unknown): undefined {
  if (error instanceof HloError && error.kind !== "timeout") return undefined;
  throw error;
}

/** Verifies a module, compiles it to WebAssembly SIMD and native code, and leaves it as it was. The engine's code loads on the first call. */
export async function compile(module: Module, options: CompileOptions = {}): Promise<Executable> {
  return (await import("./compile.js")).compile(module, options);
}
