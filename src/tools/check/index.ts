import { cloneModule } from "../../ir/copy.js";
import { HloError, resultOrFault, type ErrorKind } from "../../ir/error.js";
import { allInstructions, type Module } from "../../ir/module.js";
import { verifyModule } from "../../ir/verify/index.js";
import { runPasses, type Pipeline, type RunPassesOptions } from "../../pipeline/run-passes.js";
import { withoutRuleMonitors, withRuleMonitor } from "../../rewrite/monitor.js";
import type { Pass } from "../../rewrite/pass.js";
import { runPipeline, type Instrument } from "../../rewrite/pipeline.js";
import { Convention } from "../convention.js";
import { comparerFor } from "./comparer.js";
import { ElidedValues } from "./elided.js";
import {
  DEFAULT_TIMEOUT,
  leavesTheFiniteRange,
  outcomeOf,
  trialsFor,
  type Inputs,
  type TrialOptions,
} from "./trials.js";

/** How to run and check a pipeline. */
export interface CheckOptions extends TrialOptions, RunPassesOptions {}

/** What came of checking one run of a pass that changed the module. */
export interface Verdict {
  readonly pass: string;
  /** "unchecked" where the module could not be run, or the comparison would prove nothing. */
  readonly status: "passed" | "failed" | "unchecked";
  /** The rule to blame for a failure, if one is. */
  readonly rule?: string | undefined;
  /** The kind of the error that stopped a run, if one did. */
  readonly cause?: ErrorKind | undefined;
  /** All of that in a sentence, with the element that differs and both its values. */
  readonly message: string;
}

/** Says what is wrong with a transformed module, if anything. */
type Judge = (after: Module) => string | undefined;

/** Runs a pipeline in place, comparing the module's results before and after each pass that changes it. */
export function checkPasses(module: Module, pipeline: Pipeline, options: CheckOptions = {}): Verdict[] {
  const verdicts: Verdict[] = [];
  const checker = checkInstrument(options, (verdict) => verdicts.push(verdict));
  runPasses(module, pipeline, { ...options, instruments: [checker, ...(options.instruments ?? [])] });
  return verdicts;
}

/** Reports a verdict after each pass that changes the module. */
export function checkInstrument(options: CheckOptions, report: (verdict: Verdict) => void): Instrument {
  let saved: { readonly version: number; readonly copy: Module } | undefined;
  let convention: Convention | undefined;
  const elided = options.fillElided === false ? undefined : new ElidedValues(options.seed ?? 0);
  return (pass, module, run) => {
    const { version } = module;
    if (saved?.version !== version) saved = { version, copy: cloneModule(module) };
    const before = saved.copy;
    convention ??= new Convention(module);
    const inputs = { convention, elided };
    run();
    if (module.version === version) return;
    report(withoutRuleMonitors(() => judgePass(pass, before, module, inputs, options)));
  };
}

function verifierFault(module: Module): string | undefined {
  const fault = resultOrFault(() => verifyModule(module));
  return fault instanceof HloError ? fault.message : undefined;
}

const formJudgeFor =
  (before: Module): Judge =>
  (after) => {
    const undeclared = new Convention(before).undeclaredChangeIn(after);
    if (undeclared) return undeclared;
    const fault = verifierFault(after);
    return fault && `broke the module: ${fault}`;
  };

const rngCount = (module: Module): number => allInstructions(module).filter(({ opcode }) => opcode === "rng").length;

function judgePass(pass: Pass, before: Module, after: Module, inputs: Inputs, options: CheckOptions): Verdict {
  const { name, isExact } = pass;
  const unchecked = (why: string, cause?: ErrorKind): Verdict => ({
    pass: name,
    status: "unchecked",
    cause,
    message: `${name} is unchecked: ${why}`,
  });
  const failed = (fault: string, judge: Judge): Verdict => {
    const rule = blame(pass, before, judge, options);
    return { pass: name, status: "failed", rule, message: `${name}${rule ? `, in rule ${rule},` : ""} ${fault}` };
  };

  const oldFault = verifierFault(before);
  if (oldFault) return unchecked(`its input does not verify: ${oldFault}`);
  const judgeForm = formJudgeFor(before);
  const newFault = judgeForm(after);
  if (newFault) return failed(newFault, judgeForm);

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
      return { ...failed(difference, (module) => judgeForm(module) ?? compare(module).difference), cause };
    }
  }
  if (!unproven) return unchecked("these arguments lead to NaNs or infinities, which an inexact pass may change");
  const [array] = unproven;
  if (array === undefined) return { pass: name, status: "passed", message: `${name} kept the results` };
  return unchecked(`on these arguments ${array} is all NaNs or infinities, or is swayed by rounding alone`);
}

/** Bisects over how many rules may fire, to find the firing that turns a good module bad. */
function blame(pass: Pass, before: Module, judge: Judge, { topology }: CheckOptions): string | undefined {
  const replay = (budget: number): { readonly fired: readonly string[]; readonly isBad: boolean } => {
    const module = cloneModule(before);
    const fired: string[] = [];
    withRuleMonitor({ allows: () => fired.length < budget, fired: (rule) => fired.push(rule) }, () =>
      runPipeline(module, [pass], { topology }),
    );
    return { fired, isBad: judge(module) !== undefined };
  };
  const { fired, isBad } = replay(Infinity);
  if (!isBad || fired.length === 0 || replay(0).isBad) return undefined;
  let good = 0;
  let bad = fired.length;
  while (bad - good > 1) {
    const middle = (good + bad) >> 1;
    if (replay(middle).isBad) bad = middle;
    else good = middle;
  }
  return fired[bad - 1];
}
