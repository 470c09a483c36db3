import { Module } from "../ir/module.js";
import { builtInPasses } from "../passes/registry.js";
import type { AnyPassFactory, Pass } from "../rewrite/pass.js";
import { parsePipeline } from "../rewrite/pipeline-syntax.js";
import { runPipeline, type PipelineOptions } from "../rewrite/pipeline.js";

/** How to run a pipeline. */
export interface RunPassesOptions extends PipelineOptions {
  /** More passes for a written pipeline to name. */
  readonly plugins?: readonly AnyPassFactory[];
  /** What errors call the text of the pipeline. */
  readonly sourceName?: string | undefined;
}

/** Passes as text, such as `"algsimp{exact},fixpoint(cse,dce)"`, or a list of such texts and of passes. */
export type Pipeline = string | readonly (string | Pass)[];

/** Runs a pipeline in place. True if anything changed. */
export function runPasses(module: Module, pipeline: Pipeline, options: RunPassesOptions = {}): boolean {
  const available = [...builtInPasses, ...(options.plugins ?? [])];
  const passes = [pipeline]
    .flat()
    .flatMap((step) => (typeof step === "string" ? parsePipeline(step, available, options.sourceName) : step));
  return runPipeline(module, passes, options);
}
