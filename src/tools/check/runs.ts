// Runs two modules on the same trials, and says whether the second keeps the results of the first.
import { HloError, resultOrFault, type ErrorKind } from "../../ir/error.js";
import { allInstructions, type Module } from "../../ir/module.js";
import { comparerFor } from "./comparer.js";
import {
  DEFAULT_TIMEOUT,
  leavesTheFiniteRange,
  outcomeOf,
  trialsFor,
  type Inputs,
  type TrialOptions,
} from "./trials.js";

export interface Comparison {
  readonly status: "passed" | "failed" | "unchecked";
  /** For a failure, the rest of a sentence about the pass; and why a change is unchecked. */
  readonly message: string;
  /** The kind of the error that stopped a run, if one did. */
  readonly cause?: ErrorKind | undefined;
  /** Set on a failure that no run of the whole module can excuse. */
  readonly isCertain?: boolean;
}

export const isFailure = ({ status }: Comparison): boolean => status === "failed";

export interface Runs {
  readonly comparison: Comparison;
  /** After a failure: whether another version also differs on the trial that showed it. */
  readonly differs?: (version: Module) => boolean;
}

const rngCount = (module: Module): number => allInstructions(module).filter(({ opcode }) => opcode === "rng").length;

const unchecked = (message: string, cause?: ErrorKind): Runs => ({
  comparison: { status: "unchecked", message, cause },
});

export function runBoth(before: Module, after: Module, isExact: boolean, inputs: Inputs, options: TrialOptions): Runs {
  const trials = resultOrFault(() => trialsFor(before, isExact, inputs, options));
  if (trials instanceof HloError) return unchecked(trials.message, trials.kind);
  const { timeout = DEFAULT_TIMEOUT } = options;
  /** The arrays that no trial has yet shown to be kept. */
  let unproven: Set<string> | undefined;
  for (const trial of trials) {
    if (trial.isLastResort && unproven?.size === 0) break;
    const start = performance.now();
    const want = outcomeOf(before, trial, options);
    const oldSeconds = (performance.now() - start) / 1000;
    if (want instanceof HloError) {
      if (trial === trials[0]) return unchecked(`the module does not run: ${want.message}`, want.kind);
      continue;
    }
    const compare = comparerFor(before, want, trial, isExact, options);
    const { difference, proven, arrays, cause } = compare(after);
    // Which of two slow versions ends in time is up to the machine's load.
    if (cause === "timeout" && oldSeconds > timeout / 4)
      return unchecked(`the run timed out after ${timeout} s`, cause);
    if (!difference) {
      unproven ??= new Set(arrays);
      for (const array of proven) unproven.delete(array);
    } else if (isExact || !leavesTheFiniteRange(before, trial, options)) {
      if (!isExact && rngCount(after) < rngCount(before)) return unchecked("it draws other random numbers");
      const differs = (version: Module): boolean => compare(version).difference !== undefined;
      return { comparison: { status: "failed", message: difference, cause }, differs };
    }
  }
  if (!unproven) return unchecked("these arguments lead to NaNs or infinities, which an inexact pass may change");
  const [array] = unproven;
  if (array === undefined) return { comparison: { status: "passed", message: "" } };
  return unchecked(`on these arguments ${array} is all NaNs or infinities, or is swayed by rounding alone`);
}
