import { gridOf } from "../../devices/grid.js";
import { compileAtOnce } from "../../engine/compile.js";
import type { Snapshot } from "../../formats/format.js";
import { fail, plural } from "../../ir/error.js";
import { deviceCount } from "../../ir/groups.js";
import { sum } from "../../ir/lists.js";
import type { Instrument } from "../../rewrite/pipeline.js";
import { checkInstrument, type CheckOptions, type Verdict } from "../../tools/check/index.js";
import type { RunOptions } from "../flags/run.js";
import { withRemedy } from "../io/diagnostics.js";
import type { InputOptions } from "../io/input.js";
import { allowFusedMultiplyAdd } from "../io/jit.js";
import { note, warn } from "../io/terminal.js";
import { givenArguments } from "../run/arguments.js";
import { recordedRun } from "../run/recorded.js";
import type { Pipeline } from "./pipeline.js";

export function checkOptionsOf({ topology, plugins }: Pipeline, options: RunOptions): CheckOptions {
  const { seed, fillElided, atol, rtol, timeout, maxMemory } = options;
  return { topology, plugins, seed, fillElided, atol, rtol, timeout, maxMemory };
}

/** `--check`: the instrument stops the pipeline at the first failure, and `finish` sums up if there was none. */
export async function startCheck(
  snapshot: Snapshot,
  pipeline: Pipeline,
  options: RunOptions & InputOptions & { readonly allowUnchecked?: boolean },
): Promise<{ instrument: Instrument; finish(): void }> {
  const { module } = snapshot;
  const recorded = recordedRun(snapshot, options);
  const deviceArgs = await givenArguments(module, deviceCount(gridOf(module)), { ...options, recorded });
  const verdicts: Verdict[] = [];
  allowFusedMultiplyAdd();
  return {
    instrument: checkInstrument(
      { ...checkOptionsOf(pipeline, options), deviceArgs, compile: compileAtOnce },
      (verdict) => {
        if (verdict.status === "failed") fail(`pass ${verdict.message}`, { kind: verdict.cause });
        verdicts.push(verdict);
      },
    ),
    finish() {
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
      else if (unchecked.length === 0)
        note(`check: passed; the results hold through ${changes}: ${checked}, 0 unchecked`);
      else if (options.allowUnchecked) note(shortfall);
      else fail(`${shortfall}; --allow-unchecked accepts that`);
    },
  };
}
