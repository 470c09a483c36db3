// Where sums cancel or values underflow, a change that is right alone can move a small result by much of its size.
import { cloneModule } from "../../ir/copy.js";
import type { Module } from "../../ir/module.js";
import { elementTypeConverter } from "../../passes/precision/element-type-converter.js";
import { runPipeline } from "../../rewrite/pipeline.js";
import { hasTolerance } from "./judge.js";
import { runBoth } from "./runs.js";
import { defaultRtol, precisionOf } from "./tolerance.js";
import type { Inputs, TrialOptions } from "./trials.js";

function inDoubles(module: Module): Module {
  const copy = cloneModule(module);
  runPipeline(copy, [elementTypeConverter({ from: "f32", to: "f64", keep: true })]);
  return copy;
}

/** Whether two versions differ by no more than noise may, and agree once they compute in f64 what they did in f32. */
export function differsByRounding(before: Module, after: Module, inputs: Inputs, options: TrialOptions): boolean {
  const agree = (old: Module, now: Module, atol?: number): boolean =>
    runBoth(old, now, false, inputs, { ...options, atol }).comparison.status === "passed";
  if (hasTolerance(options) || !agree(before, after, defaultRtol(precisionOf(before)))) return false;
  return agree(inDoubles(before), inDoubles(after));
}
