import { fail, HloError, resultOrFault } from "../../ir/error.js";
import { allInstructions, type Module } from "../../ir/module.js";
import { printModule } from "../../ir/print/module.js";
import { verifyModule } from "../../ir/verify/index.js";
import { isWork, STEPS, type Step } from "./steps.js";

/** How far a reduction has come. */
export interface ReduceProgress {
  /** The smallest module so far that fails, as text, and its instruction count. */
  readonly text: string;
  readonly instructions: number;
  /** How many times the test has run. */
  readonly tests: number;
  /** What is being tried, as in "dropping outputs". */
  readonly activity: string;
}

/** How to reduce a module. */
export interface ReduceOptions {
  /** Called after each test, from the first on. */
  readonly onProgress?: ((progress: ReduceProgress) => void) | undefined;
}

const MAX_REMEMBERED_TEXT = 100_000;

interface Candidate {
  readonly module: Module;
  readonly text: string;
  /** Compared in order. Cutting an instruction adds parameters, so those that do work count first. */
  readonly size: readonly [work: number, instructions: number, characters: number];
}

function candidateOf(module: Module): Candidate {
  const text = printModule(module);
  const all = allInstructions(module);
  return { module, text, size: [all.filter(isWork).length, all.length, text.length] };
}

const isSmaller = ({ size: a }: Candidate, { size: b }: Candidate): boolean =>
  (a[0] - b[0] || a[1] - b[1] || a[2] - b[2]) < 0;

/** From 5: 5, 3, 2, 1. */
const halvings = (length: number): number[] => (length > 1 ? [length, ...halvings(Math.ceil(length / 2))] : [1]);

/** Throws if the step breaks the module. */
function applyStep(step: Step, module: Module, chosen: readonly string[]): Candidate {
  const changed = step.apply(module, new Set(chosen));
  changed.removeUnreachable();
  verifyModule(changed);
  return candidateOf(changed);
}

/**
 * The smallest module that can be found for which `fails` still holds. `fails` gets each candidate as text, and
 * every candidate verifies. Throws if `module` itself, which is left as it was, does not fail.
 */
export async function reduceModule(
  module: Module,
  fails: (text: string) => boolean | Promise<boolean>,
  { onProgress }: ReduceOptions = {},
): Promise<Module> {
  let best = candidateOf(module);
  let tests = 1;
  const report = (activity: string): void =>
    onProgress?.({ text: best.text, instructions: best.size[1], tests, activity });
  if (!(await fails(best.text))) fail("the test does not fail on the module as it is, so there is nothing to reduce");
  report("starting");

  /** Candidates that did not fail since `best` last changed; several steps may arrive at the same one. */
  const refuted = new Set<string>();
  async function attempt(step: Step, chosen: readonly string[]): Promise<boolean> {
    const candidate = resultOrFault(() => applyStep(step, best.module, chosen));
    if (candidate instanceof HloError || !isSmaller(candidate, best) || refuted.has(candidate.text)) return false;
    tests++;
    const isBetter = await fails(candidate.text);
    if (isBetter) {
      best = candidate;
      refuted.clear();
    } else if (candidate.text.length < MAX_REMEMBERED_TEXT) refuted.add(candidate.text);
    report(step.activity);
    return isBetter;
  }

  // Delta debugging: runs of targets, from the last back, halving in length.
  async function exhaust(step: Step): Promise<void> {
    let targets = step.targets(best.module);
    for (const length of halvings(step.oneByOne ? 1 : targets.length)) {
      for (let end = targets.length; end > 0; end = Math.min(end - length, targets.length)) {
        if (await attempt(step, targets.slice(Math.max(end - length, 0), end))) targets = step.targets(best.module);
      }
    }
  }

  for (let before; best !== before;) {
    before = best;
    for (const step of STEPS) await exhaust(step);
  }
  return best.module;
}
