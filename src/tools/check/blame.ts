import { cloneModule } from "../../ir/copy.js";
import type { Module } from "../../ir/module.js";
import { withRuleMonitor } from "../../rewrite/monitor.js";
import type { Pass } from "../../rewrite/pass.js";
import { runPipeline, type PipelineOptions } from "../../rewrite/pipeline.js";

/** Bisects over how many rules may fire, to find the firing that turns a good module bad. */
export function blame(
  pass: Pass,
  before: Module,
  isWrong: (after: Module) => boolean,
  { topology }: PipelineOptions,
): string | undefined {
  const replay = (budget: number): { readonly fired: readonly string[]; readonly isBad: boolean } => {
    const module = cloneModule(before);
    const fired: string[] = [];
    withRuleMonitor({ allows: () => fired.length < budget, fired: (rule) => fired.push(rule) }, () =>
      runPipeline(module, [pass], { topology }),
    );
    return { fired, isBad: isWrong(module) };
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
