import { gridOf } from "../../devices/grid.js";
import { compileAtOnce } from "../../engine/compile.js";
import type { Snapshot } from "../../formats/format.js";
import { awaitedOrFault, fail, HloError, plural, resultOrFault, type Note } from "../../ir/error.js";
import { deviceCount } from "../../ir/groups.js";
import { sum } from "../../ir/lists.js";
import type { Instrument } from "../../rewrite/pipeline.js";
import { checkInstrument, type CheckOptions, type Verdict } from "../../tools/check/index.js";
import { pipelineText, type PassOptions } from "../flags/passes.js";
import type { RunOptions } from "../flags/run.js";
import { withRemedy } from "../io/diagnostics.js";
import type { InputOptions } from "../io/input.js";
import { allowFusedMultiplyAdd } from "../io/jit.js";
import { note, showStage, warn } from "../io/terminal.js";
import { givenArguments } from "../run/arguments.js";
import { recordedRun } from "../run/recorded.js";
import type { Pipeline } from "./pipeline.js";

export function checkOptionsOf({ topology, plugins }: Pipeline, options: RunOptions): CheckOptions {
  const { seed, fillElided, atol, rtol, timeout, maxMemory } = options;
  return { topology, plugins, seed, fillElided, atol, rtol, timeout, maxMemory };
}

type Options = RunOptions & InputOptions & PassOptions & { readonly allowUnchecked?: boolean };

/** For shrinking the module that shows a failure. */
const MOST_SECONDS = 20;

class Failure extends Error {
  constructor(readonly verdict: Verdict) {
    super(verdict.message);
  }
}

/** `--check`: `run` runs the pipeline with the instrument that it is given, which stops it at the first failure. */
export async function runChecked(
  snapshot: Snapshot,
  pipeline: Pipeline,
  options: Options,
  run: (instrument: Instrument) => void,
): Promise<void> {
  const { module } = snapshot;
  const recorded = recordedRun(snapshot, options);
  const deviceArgs = await givenArguments(module, deviceCount(gridOf(module)), { ...options, recorded });
  const settings = { ...checkOptionsOf(pipeline, options), deviceArgs };
  const verdicts: Verdict[] = [];
  allowFusedMultiplyAdd();
  try {
    run(
      checkInstrument({ ...settings, compile: compileAtOnce }, (verdict) => {
        if (verdict.status === "failed") throw new Failure(verdict);
        verdicts.push(verdict);
      }),
    );
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    const { message, cause } = error.verdict;
    const notes = await notesOnTest(error.verdict, pipelineText(options) ?? "", settings);
    fail(`pass ${message}`, { kind: cause, notes });
  }
  sumUp(verdicts, options);
}

/** Writes the smallest test that shows a failure, if there is one. */
async function notesOnTest(
  { pass, rule, evidence }: Verdict,
  wholePipeline: string,
  settings: CheckOptions,
): Promise<Note[]> {
  if (!evidence) return [];
  const { reproducerOf } = await import("../../tools/reduce/reproducer.js");
  const { FAILURES_FOLDER, saveReproducer } = await import("./reproducers.js");
  showStage("shrinking the failure");
  for (const module of evidence.modules) {
    const deviceArgs = module === evidence.modules.at(-1) ? settings.deviceArgs : undefined;
    // A step of a composite pass may have options, or no name that a pipeline knows.
    for (const pipeline of new Set([evidence.pipeline, wholePipeline])) {
      const test = await awaitedOrFault(
        reproducerOf(module, pipeline, { ...settings, deviceArgs, seconds: MOST_SECONDS }),
      );
      if (typeof test !== "string") continue;
      const path = resultOrFault(() => saveReproducer(FAILURES_FOLDER, [pass, rule], test));
      return [{ message: path instanceof HloError ? path.message : `wrote ${path}, a test that shows it` }];
    }
  }
  return [];
}

function sumUp(verdicts: readonly Verdict[], { allowUnchecked }: Options): void {
  const unchecked = verdicts.filter(({ status }) => status === "unchecked");
  for (const warning of new Set(unchecked.map(({ message, cause }) => withRemedy(message, cause)))) warn(warning);
  const unused = verdicts.find(
    ({ status, unusedArguments }) => status === "passed" && unusedArguments,
  )?.unusedArguments;
  if (unused) warn(withRemedy(`the arguments given showed nothing, as ${unused.message}`, unused.cause));
  const total = (kind: keyof Verdict["changes"]): number => sum(verdicts.map(({ changes }) => changes[kind]));
  const changes = plural(total("proved") + total("compared") + total("unchecked"), "change");
  const checked = `${total("proved")} proved, ${total("compared")} compared`;
  const shortfall = `check: ${total("unchecked")} of ${changes} unchecked, ${checked}`;
  if (verdicts.length === 0) note("check: no pass changed the module");
  else if (unchecked.length === 0) note(`check: passed; the results hold through ${changes}: ${checked}, 0 unchecked`);
  else if (allowUnchecked) note(shortfall);
  else fail(`${shortfall}; --allow-unchecked accepts that`);
}
