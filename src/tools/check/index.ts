import { cloneModule } from "../../ir/copy.js";
import { HloError, resultOrFault } from "../../ir/error.js";
import { allInstructions, type Module } from "../../ir/module.js";
import { verifyModule } from "../../ir/verify/index.js";
import { runPasses, type Pipeline, type RunPassesOptions } from "../../passes/registry.js";
import { withoutRuleMonitors, withRuleMonitor } from "../../rewrite/monitor.js";
import type { Pass } from "../../rewrite/pass.js";
import { runPipeline, type Instrument } from "../../rewrite/pipeline.js";
import {
  differenceBetween,
  hasFiniteValues,
  leavesTheFiniteRange,
  outcomeOf,
  toleranceFor,
  trialsFor,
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
  return (pass, module, run) => {
    const { version } = module;
    if (saved?.version !== version) saved = { version, copy: cloneModule(module) };
    const before = saved.copy;
    run();
    if (module.version !== version) report(withoutRuleMonitors(() => judgePass(pass, before, module, options)));
  };
}

function verifierFault(module: Module): string | undefined {
  const fault = resultOrFault(() => verifyModule(module));
  return fault instanceof HloError ? fault.message : undefined;
}

const judgeForm: Judge = (module) => {
  const fault = verifierFault(module);
  return fault && `broke the module: ${fault}`;
};

const rngCount = (module: Module): number => allInstructions(module).filter(({ opcode }) => opcode === "rng").length;

function judgePass(pass: Pass, before: Module, after: Module, options: CheckOptions): Verdict {
  const { name, isExact } = pass;
  const unchecked = (why: string): Verdict => ({
    pass: name,
    status: "unchecked",
    message: `${name} is unchecked: ${why}`,
  });
  const failed = (fault: string, judge: Judge): Verdict => {
    const rule = blame(pass, before, judge, options);
    return { pass: name, status: "failed", rule, message: `${name}${rule ? `, in rule ${rule},` : ""} ${fault}` };
  };

  const oldFault = verifierFault(before);
  if (oldFault) return unchecked(`its input does not verify: ${oldFault}`);
  const newFault = judgeForm(after);
  if (newFault) return failed(newFault, judgeForm);

  const trials = resultOrFault(() => trialsFor(before, isExact, options));
  if (trials instanceof HloError) return unchecked(trials.message);
  const tolerance = toleranceFor(before, isExact, options);
  let agreements = 0;
  for (const trial of trials) {
    const want = outcomeOf(before, trial, options);
    if (want instanceof HloError) {
      if (trial === trials[0]) return unchecked(`the module does not run: ${want.message}`);
      continue;
    }
    const judge: Judge = (module) => {
      const got = outcomeOf(module, trial, options);
      if (got instanceof HloError) return `left a module that does not run: ${got.message}`;
      const difference = differenceBetween(got, want, tolerance);
      return difference && `changed a result on ${trial.label} arguments: ${difference}`;
    };
    const fault = judge(after);
    if (!fault && (isExact || hasFiniteValues(want))) agreements++;
    else if (fault && (isExact || !leavesTheFiniteRange(before, trial, options))) {
      if (!isExact && rngCount(after) < rngCount(before)) return unchecked("it draws other random numbers");
      return failed(fault, (module) => judgeForm(module) ?? judge(module));
    }
  }
  if (agreements > 0) return { pass: name, status: "passed", message: `${name} kept the results` };
  return unchecked("these arguments lead to NaNs or infinities, which an inexact pass may change");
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
  let [good, bad] = [0, fired.length];
  while (bad - good > 1) {
    const middle = (good + bad) >> 1;
    if (replay(middle).isBad) bad = middle;
    else good = middle;
  }
  return fired[bad - 1];
}
