// Runs a module whole before and after a pass, where that is quick, or is needed.
import { gridOf } from "../../devices/grid.js";
import type { CompileOptions, Executable } from "../../engine/index.js";
import { evaluate } from "../../interp/index.js";
import { HloError, resultOrFault } from "../../ir/error.js";
import { deviceCount } from "../../ir/groups.js";
import type { Module } from "../../ir/module.js";
import { remembered } from "../../ir/remembered.js";
import { byteSize, tupleShape } from "../../ir/shape.js";
import { runBoth, type Runs } from "./runs.js";
import type { Inputs, TrialOptions } from "./trials.js";
import { workOf } from "./work.js";

export interface WholeOptions extends TrialOptions {
  /** @internal The engine, for a caller that has loaded it. */
  readonly compile?: ((module: Module, options: CompileOptions) => Executable) | undefined;
}

/** The interpreter always runs a module of little work, and one of up to the most if a change cannot be checked alone. */
const LITTLE_WORK = 30_000_000;
const MOST_WORK = 3_000_000_000;
/** Beyond these, compiling and drawing arguments take seconds for each pass. */
const MOST_COMPILED = 3000;
const MOST_DRAWN_BYTES = 2 ** 23;

export const hasArguments = ({ args, deviceArgs }: TrialOptions): boolean =>
  args !== undefined || deviceArgs !== undefined;

/** For the passes of one pipeline. */
export class WholeRuns {
  #hasTimedOut = false;

  constructor(
    readonly inputs: Inputs,
    readonly options: WholeOptions,
  ) {}

  /** Nothing if the module is too large. `need` is "dire" if some change has not passed alone. */
  compare(before: Module, after: Module, isExact: boolean, need: "slight" | "dire"): Runs | undefined {
    const work = resultOrFault(() => workOf(before));
    const isLittle = work instanceof HloError || work <= LITTLE_WORK;
    const isAskedFor = hasArguments(this.options);
    if (!isAskedFor && need === "slight" && this.#hasTimedOut) return undefined;
    if (!isAskedFor && !isLittle && work > MOST_WORK) return undefined;
    const isNeeded = isLittle || isAskedFor || need === "dire";
    // The engine sums in another order and approximates functions, so only its agreement is trusted.
    const compiled =
      !isLittle && this.#canCompile(before, isNeeded) ? this.#onEngine(before, after, isExact) : undefined;
    const isOpen = compiled
      ? compiled.comparison.status === "failed" || (isNeeded && compiled.comparison.status === "unchecked")
      : isNeeded;
    const runs = isOpen ? runBoth(before, after, isExact, this.inputs, this.options) : compiled;
    this.#hasTimedOut ||= runs?.comparison.cause === "timeout";
    return runs;
  }

  #canCompile(module: Module, isNeeded: boolean): boolean {
    if (!this.options.compile || module.entry.hasSideEffect || deviceCount(gridOf(module)) > 1) return false;
    const drawn = byteSize(tupleShape(module.entry.signature.parameters));
    return isNeeded || (module.instructionCount <= MOST_COMPILED && drawn <= MOST_DRAWN_BYTES);
  }

  #onEngine(before: Module, after: Module, isExact: boolean): Runs {
    const { compile } = this.options;
    const executables = new Map<Module, Executable>();
    const run: TrialOptions["run"] = (module, args, options) =>
      compile && !options.observe
        ? remembered(executables, module, () => compile(module, options)).run(args)
        : evaluate(module, args, options);
    try {
      return runBoth(before, after, isExact, this.inputs, { ...this.options, run });
    } finally {
      for (const executable of executables.values()) executable.dispose();
    }
  }
}
