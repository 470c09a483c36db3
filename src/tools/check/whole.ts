// Runs a module whole before and after a pass, where that is quick, or is needed.
import { gridOf } from "../../devices/grid.js";
import type { CompileOptions, Executable } from "../../engine/index.js";
import { evaluate } from "../../interp/index.js";
import { HloError, resultOrFault } from "../../ir/error.js";
import { deviceCount } from "../../ir/groups.js";
import { allInstructions, calleesFirst, type Module } from "../../ir/module.js";
import { remembered } from "../../ir/remembered.js";
import { byteSize, tupleShape } from "../../ir/shape.js";
import { edgeTrials, largeTrial, positiveTrial } from "./local/arguments.js";
import type { Finding } from "./local/index.js";
import { differsByRounding } from "./rounding.js";
import { runBoth, type Runs } from "./runs.js";
import { outcomeOf, trialsFor, type Inputs, type TrialOptions } from "./trials.js";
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

export const hasArguments = (options: TrialOptions): boolean =>
  options.args !== undefined || options.deviceArgs !== undefined;

/** To clear a change that has differed alone, a module must meet the values that it met, unless they may keep a loop going. */
function trialsAgainst(findings: readonly Finding[], module: Module, isExact: boolean): TrialOptions["moreTrials"] {
  const examples = findings.flatMap((finding) => finding.examples?.slice(0, 1) ?? []);
  const [first] = examples;
  if (!first || allInstructions(module).some(({ opcode }) => opcode === "while")) return undefined;
  const modules = examples.flatMap(({ before, after }) => [before, after]);
  return (usual) => [
    ...(isExact ? [positiveTrial(usual), largeTrial(usual, first, 0)] : []),
    ...edgeTrials(usual, modules, { withFloats: isExact }),
  ];
}

/** For the passes of one pipeline. */
export class WholeRuns {
  #hasTimedOut = false;

  constructor(
    readonly inputs: Inputs,
    readonly options: WholeOptions,
  ) {}

  /** Nothing if the module is too large, or if its runs show nothing of the changes that are `open`, as they did not pass alone. */
  compare(before: Module, after: Module, isExact: boolean, open: readonly Finding[]): Runs | undefined {
    const work = resultOrFault(() => workOf(before));
    const isLittle = work instanceof HloError || work <= LITTLE_WORK;
    const isAskedFor = hasArguments(this.options);
    if (!isAskedFor && open.length === 0 && this.#hasTimedOut) return undefined;
    if (!isAskedFor && !isLittle && work > MOST_WORK) return undefined;
    const isNeeded = isLittle || isAskedFor || open.length > 0;
    // The engine sums in another order and approximates functions, so only its agreement is trusted.
    const compiled =
      !isLittle && this.#canCompile(before, isNeeded) ? this.#onEngine(before, after, isExact) : undefined;
    const isUndecided = compiled
      ? compiled.comparison.status === "failed" || (isNeeded && compiled.comparison.status === "unchecked")
      : isNeeded;
    const moreTrials = isLittle && !isAskedFor ? trialsAgainst(open, before, isExact) : undefined;
    const options = { ...this.options, moreTrials };
    const runs = isUndecided ? runBoth(before, after, isExact, this.inputs, options) : compiled;
    this.#hasTimedOut ||= runs?.comparison.cause === "timeout";
    const mayBeRounding = runs?.differs && !isExact && open.length === 0;
    if (mayBeRounding && differsByRounding(before, after, this.inputs, options)) return undefined;
    const isBlind = runs?.comparison.status === "passed" && !this.#reaches(open, before, isExact, options);
    return isBlind ? undefined : runs;
  }

  /** Whether some trial takes each of the branches and loops that these changes lie in. */
  #reaches(findings: readonly Finding[], module: Module, isExact: boolean, options: TrialOptions): boolean {
    const places = new Set(findings.flatMap((finding) => finding.places ?? []));
    if (places.size === 0) return true;
    const guarded = allInstructions(module).flatMap(({ opcode, callees }) =>
      opcode === "conditional" || opcode === "while" ? callees : [],
    );
    const reached = new Set<string>();
    const isAllReached = (): boolean =>
      calleesFirst(guarded.filter(({ name }) => !reached.has(name))).every(
        ({ name }) => reached.has(name) || !places.has(name),
      );
    if (isAllReached()) return true;
    return trialsFor(module, isExact, this.inputs, options).some((trial) => {
      outcomeOf(module, trial, { ...options, observe: ({ parent }) => reached.add(parent.name) });
      return isAllReached();
    });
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
