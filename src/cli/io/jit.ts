import { setFlagsFromString } from "node:v8";

/**
 * Reading and transforming a dump has no small hot loop, and is over in a second or two. With its usual inlining, V8
 * spends more on compiling than the program does on running. The interpreter's kernels do need that inlining.
 */
export const inlineLess = (): void => setFlagsFromString("--max-inlined-bytecode-size-cumulative=150");

/** Later versions of Node have it on already, and may not know the flag. */
export function allowFusedMultiplyAdd(): void {
  if (process.versions.node.startsWith("20.")) setFlagsFromString("--experimental-wasm-relaxed-simd");
}
