// Runs the dumps of a module one after the other, and sets each result beside an earlier one.
import { awaitedOrFault, HloError, resultOrFault, type ErrorKind } from "../../ir/error.js";
import { at, range } from "../../ir/lists.js";
import { arraysOf, type Literal } from "../../ir/literal.js";
import type { Module } from "../../ir/module.js";
import { verifyModule } from "../../ir/verify/index.js";
import { hasTolerance, type GivenTolerance } from "../check/judge.js";
import { hasFiniteValues } from "../check/outcomes.js";
import { trialsFor } from "../check/trials.js";
import { Convention } from "../convention.js";
import type { Stage, StagePlace } from "../xla/stages.js";
import type { DeviceArguments } from "../engines/contest.js";
import { changesTowards, type ChangedInstruction } from "./changes.js";
import { compareRuns, type Comparison, type Run } from "./compare.js";
import {
  engineFor,
  isPartitioned,
  nextVersion,
  Runner,
  type OwnEngine,
  type RunSettings,
  type Version,
} from "./versions.js";

/** The arguments, the limits and the tolerance. */
export interface ScanOptions extends RunSettings, GivenTolerance {
  /** For the first dump: a list for each replica, or one for all. By default they are seeded. */
  readonly args?: DeviceArguments | undefined;
  /** By default the interpreter, unless the module's FLOPs make that slow. */
  readonly engine?: OwnEngine | undefined;
}

/** A dump that could not be read or run, or that does not verify. */
export interface Skip {
  readonly status: "skipped" | "invalid";
  readonly reason: string;
  readonly cause: ErrorKind;
  readonly line: number | undefined;
}

/** What came of one dump. The first that runs is the `reference`. */
export type Step = StagePlace & (Comparison | Skip | { readonly status: "reference" });

const skipFor = ({ message, kind, line }: HloError, status: Skip["status"] = "skipped"): Skip => ({
  status,
  reason: message,
  cause: kind,
  line,
});

const finiteOutputs = (results: Literal): number => arraysOf(results).filter(hasFiniteValues).length;

export class Scan {
  #runner: Runner | undefined;
  /** The last dump that verified, with each set of arguments that is still to choose from. */
  #candidates: readonly Version[] = [];
  #first: Run | undefined;
  /** The last run that was not wrong, and the one that was. */
  #good: Run | undefined;
  #bad: Run | undefined;
  #timeout: HloError | undefined;

  constructor(readonly options: ScanOptions) {}

  get engine(): OwnEngine | undefined {
    return this.#runner?.engine;
  }

  /** Whether some output of the reference holds only NaNs and infinities, which agree with too much. */
  get hasBlindOutput(): boolean {
    return !!this.#first && !arraysOf(this.#first.results).every(hasFiniteValues);
  }

  async step({ module, ...place }: Stage): Promise<Step> {
    if (module instanceof HloError) return { ...place, ...skipFor(module) };
    const fault = resultOrFault(() => verifyModule(module));
    if (fault) return { ...place, ...skipFor(fault, "invalid") };
    // Each later dump would take as long.
    const run = this.#timeout ?? (await awaitedOrFault(this.#run(module)));
    if (run instanceof HloError) {
      if (run.kind === "timeout") this.#timeout = run;
      return { ...place, ...skipFor(run) };
    }
    // A tolerance that the user gave is for all the passes together.
    const baseline = hasTolerance(this.options) ? this.#first : this.#good;
    const outcome = baseline ? await this.#compare(baseline, run) : ({ status: "reference" } as const);
    if (outcome.status === "reference" || outcome.status === "unchecked") this.#first = run;
    if (outcome.status === "wrong") this.#bad = run;
    else this.#good = run;
    return { ...place, ...outcome };
  }

  /** Sets what the last dump gave beside what XLA's executable did. */
  async compareWithRecorded(results: Literal): Promise<Comparison | undefined> {
    return this.#good && this.#compare(this.#good, { ...this.#good, results });
  }

  /** What changed between the last good dump and the one that was wrong in this way. */
  changesBehind({ output }: Extract<Comparison, { status: "rounded" | "wrong" }>): ChangedInstruction[] {
    return this.#good && this.#bad && this.#runner ? changesTowards(output, this.#good, this.#bad, this.#runner) : [];
  }

  async #compare(before: Run, after: Run): Promise<Comparison> {
    const comparison = await awaitedOrFault(compareRuns(before, after, this.#runnerFor(after.module), this.options));
    return comparison instanceof HloError ? { status: "unchecked", reason: comparison.message } : comparison;
  }

  #runnerFor(module: Module): Runner {
    const { engine, seed, timeout, maxMemory, customCalls } = this.options;
    return (this.#runner ??= new Runner(engine ?? engineFor(module), { seed, timeout, maxMemory, customCalls }));
  }

  #firstVersions(module: Module): Version[] {
    const { args, seed, maxMemory } = this.options;
    const { replicaCount, partitionCount } = module.header;
    const isCut = isPartitioned(module, undefined);
    const devices = range(replicaCount * (isCut ? partitionCount : 1));
    const inputs = { convention: new Convention(module), elided: undefined };
    const choices = args ? [args] : trialsFor(module, false, inputs, { seed, maxMemory }).map((trial) => trial.args);
    return choices.map((lists) => ({
      module,
      isPartitioned: isCut,
      args: devices.map((device) => at(lists, device % lists.length)),
    }));
  }

  /** The first dump that runs settles the arguments: those that leave the most outputs with numbers. */
  async #run(module: Module): Promise<Run> {
    const runner = this.#runnerFor(module);
    const advanced = this.#candidates.map((version) => nextVersion(module, version));
    this.#candidates = advanced.length > 0 ? advanced : this.#firstVersions(module);
    const [usual, ...others] = this.#candidates;
    let best: Run = { ...usual!, results: await runner.run(usual!) };
    for (const version of others) {
      if (arraysOf(best.results).every(hasFiniteValues)) break;
      const results = await runner.run(version);
      if (finiteOutputs(results) > finiteOutputs(best.results)) best = { ...version, results };
    }
    this.#candidates = [best];
    return best;
  }
}
