import type { EvaluateOptions } from "../interp/index.js";
import type { Literal } from "../ir/literal.js";

/** How to compile a module, and how to run it. */
export interface CompileOptions extends EvaluateOptions {
  /** How many threads share large kernels, the caller's included. The default is one a core, up to 16. */
  readonly threads?: number | undefined;
  /** Puts canaries around every buffer, and throws after a run in which a kernel wrote on one. Reuses no memory. */
  readonly guard?: boolean | undefined;
  /** Times every kernel; see `Executable.profile`. */
  readonly profile?: boolean | undefined;
  /** Whether large kernels may be native code, where that can run. The default is true; false leaves only WebAssembly. */
  readonly native?: boolean | undefined;
  /** @internal Makes native code of small kernels too, for this target or a lesser one. */
  readonly forcedTarget?: "avx2" | "avx512" | undefined;
  /** @internal Whether the caller goes on to read the bits of the result's NaNs. */
  readonly showsNaNs?: boolean | undefined;
}

/** Where some of the last run's time went. */
export interface KernelProfile {
  /** What kind of kernel it is, such as "matrix product". Kernels that take turns on the same rows are joined by "+". */
  readonly kernel: string;
  /** "wasm", or the processor that it is native code for. Of joined kernels, the costliest counts. */
  readonly target: "wasm" | "avx2" | "avx512";
  /** The names of the instructions that it computes. */
  readonly instructions: readonly string[];
  /** Whether the interpreter ran it. */
  readonly fellBack: boolean;
  readonly calls: number;
  readonly seconds: number;
}

/** An executable with its arguments in place. */
export interface BoundExecutable {
  /** Computes the result afresh and copies nothing. The result is valid until the executable next runs. */
  run(): Literal;
}

/** A compiled module. */
export interface Executable {
  /** @internal The memory that it holds between runs. */
  readonly bytes: number;
  /** Copies the arguments in and the result out, so the result is the caller's to keep. */
  run(args: readonly Literal[]): Literal;
  /** Copies the arguments in once, for many runs. */
  bind(args: readonly Literal[]): BoundExecutable;
  /** The kernels of the last run, in program order. Empty unless compiled with `profile`. */
  profile(): KernelProfile[];
  /** Lets go of its memory. It cannot run afterwards. */
  dispose(): void;
}
