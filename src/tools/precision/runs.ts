// Running the variants of a module.
import { compile, type CompileOptions } from "../../engine/index.js";
import { cloneModule } from "../../ir/copy.js";
import { isFloat, typeInfo } from "../../ir/element-type.js";
import type { Instruction } from "../../ir/instruction.js";
import { retypeWhere } from "../../passes/precision/retype.js";
import { handlesElements, isAffected, type Retyping } from "../../passes/precision/retyping.js";
import { HloError, resultOrFault } from "../../ir/error.js";
import type { Literal } from "../../ir/literal.js";
import type { Module } from "../../ir/module.js";
import { errorsIn, type Output } from "./error.js";
import type { Variant } from "./twin.js";

/** How to run. */
export interface MeasureOptions extends Omit<CompileOptions, "guard" | "profile"> {
  /** Told before each run. */
  readonly onRun?: (() => void) | undefined;
  /** Told what could not be measured. */
  readonly warn?: ((message: string) => void) | undefined;
}

export type Run = (args: readonly Literal[]) => Literal;

const LEAST_TIMEOUT = 30;
const TIMEOUT_FACTOR = 100;

/** A loop that waits for convergence may never end in other types, so a variant has a multiple of the module's time. */
export const settingsFor = (
  { kernels }: Pick<Variant, "kernels">,
  options: MeasureOptions,
  moduleMilliseconds: number,
): MeasureOptions => ({
  ...options,
  customCalls: { ...options.customCalls, ...kernels },
  timeout: options.timeout ?? Math.max(LEAST_TIMEOUT, (TIMEOUT_FACTOR * moduleMilliseconds) / 1000),
  onCallback: undefined,
  outfeed: undefined,
});

/** The engine has no kernels for floats of under 16 bits, but an op in f32 that is rounded to one gives the same. */
const TINY_TO_F32: Retyping = {
  typeOf: (type) => (isFloat(type) && typeInfo[type].bits < 16 ? "f32" : type),
  narrows: false,
  accumulates: false,
};

function forEngine(original: Module): Module {
  const module = cloneModule(original);
  const computes = (instr: Instruction): boolean =>
    handlesElements(instr) && instr.callees.length === 0 && !instr.hasTrait("data-movement") && !instr.hasSideEffect;
  retypeWhere(module, TINY_TO_F32, (instr) => computes(instr) && isAffected(TINY_TO_F32, instr));
  return module;
}

export async function withEngine<T>(
  module: Module,
  options: MeasureOptions,
  use: (run: Run) => T | Promise<T>,
): Promise<T> {
  const executable = await compile(forEngine(module), options);
  try {
    return await use((args) => {
      options.onRun?.();
      return executable.run(args);
    });
  } finally {
    executable.dispose();
  }
}

/** The result of a run, unless it does not end. */
export function resultInTime(run: () => Literal): Literal | undefined {
  const result = resultOrFault(run);
  if (!(result instanceof HloError)) return result;
  if (result.kind !== "timeout") throw result;
  return undefined;
}

/** A run that does not end is as wrong as can be. */
export function errorsOrInfinite(run: () => Literal, want: Literal, outputs: readonly Output[]): number[] {
  const got = resultInTime(run);
  return got ? errorsIn(got, want, outputs) : outputs.map(() => Infinity);
}
