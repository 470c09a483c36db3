import { readdirSync } from "node:fs";
import { getPriority, setPriority } from "node:os";
import { setFlagsFromString } from "node:v8";

/**
 * Reading and transforming a dump has no small hot loop, and is over in a second or two. With its usual inlining, V8
 * spends more on compiling than the program does on running. The interpreter's kernels do need that inlining.
 */
export const inlineLess = (): void => setFlagsFromString("--max-inlined-bytecode-size-cumulative=150");

/**
 * V8 compiles on four threads however few cores there are, and they take turns with the main one. On Linux each thread
 * has a priority of its own. A much lower one would hold up garbage collection on a busy machine.
 */
export function favourMainThread(): void {
  try {
    const helpers = readdirSync("/proc/self/task")
      .map(Number)
      .filter((id) => id !== process.pid);
    for (const id of helpers) setPriority(id, Math.min(getPriority() + 5, 19));
  } catch {
    // Elsewhere, or where that is refused, the threads stay equal.
  }
}

/** Later versions of Node have it on already, and may not know the flag. */
export function allowFusedMultiplyAdd(): void {
  if (process.versions.node.startsWith("20.")) setFlagsFromString("--experimental-wasm-relaxed-simd");
}
