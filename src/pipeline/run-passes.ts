import { Module } from "../ir/module.js";
import { builtInPasses } from "../passes/registry.js";
import type { AnyPassFactory, Pass } from "../rewrite/pass.js";
import { parsePipeline } from "../rewrite/pipeline-syntax.js";
import { runPipeline, type PipelineOptions } from "../rewrite/pipeline.js";
import { passesIn, targetsIn, type Plugin } from "./plugins.js";

/** How to run a pipeline. */
export interface RunPassesOptions extends PipelineOptions {
  /** More passes for a written pipeline to name, and custom-call targets for the module to declare. */
  readonly plugins?: readonly Plugin[];
  /** What errors call the text of the pipeline. */
  readonly sourceName?: string | undefined;
}

/** Passes as text, such as `"algsimp{exact},fixpoint(cse,dce)"`, or a list of such texts and of passes. */
export type Pipeline = string | readonly (string | Pass)[];

export const availablePasses = (plugins?: readonly Plugin[]): AnyPassFactory[] => [
  ...builtInPasses,
  ...passesIn(plugins),
];

/** The steps of a pipeline, with those that are written looked up. */
export function passesOf(pipeline: Pipeline, { plugins, sourceName }: RunPassesOptions = {}): Pass[] {
  const available = availablePasses(plugins);
  return [pipeline]
    .flat()
    .flatMap((step) => (typeof step === "string" ? parsePipeline(step, available, sourceName) : step));
}

/** Runs a pipeline in place. True if anything changed. */
export function runPasses(module: Module, pipeline: Pipeline, options: RunPassesOptions = {}): boolean {
  module.declare(...targetsIn(options.plugins));
  return runPipeline(module, passesOf(pipeline, options), { ...options, available: availablePasses(options.plugins) });
}
