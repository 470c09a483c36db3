// Runs the pipelines of one test file, and holds each to what must be true whatever the file expects.
import { createTwoFilesPatch, FILE_HEADERS_ONLY } from "diff";
import type { Topology } from "../analysis/topology.js";
import type { ReadOptions } from "../formats/format.js";
import type { Part } from "../formats/parts.js";
import { readPart } from "../formats/read.js";
import { ensure, fail, plural } from "../ir/error.js";
import { range } from "../ir/lists.js";
import type { Literal } from "../ir/literal.js";
import type { Module } from "../ir/module.js";
import { printModule } from "../ir/print/module.js";
import { verifyModule } from "../ir/verify/index.js";
import { targetsIn } from "../pipeline/plugins.js";
import { passesOf, runPasses, type Pipeline, type RunPassesOptions } from "../pipeline/run-passes.js";
import { withRuleMonitor } from "../rewrite/monitor.js";
import type { Pass } from "../rewrite/pass.js";
import type { Instrument } from "../rewrite/pipeline.js";
import { checkPasses } from "../tools/check/index.js";
import type { Directives } from "./directives.js";

export const diff = (expected: string, actual: string): string =>
  createTwoFilesPatch("expected", "actual", expected, actual, "", "", { headerOptions: FILE_HEADERS_ONLY });

/** A module of a file, and what to do to it. */
export interface Job extends Pick<ReadOptions, "sourceName" | "module" | "entry"> {
  readonly input: Part;
  readonly passes: Pipeline;
  readonly topology?: Topology | undefined;
  readonly instruments?: readonly Instrument[];
  /** Gets the passes' warnings, in place of the suite. */
  readonly warn?: (message: string) => void;
  readonly allowUnknown?: boolean;
  readonly skipsVerifier?: boolean;
}

/** Sees each pipeline of a test, and the module that it is about to run on. */
export type RunWatcher = (passes: readonly Pass[], module: Module) => void;

export interface RunnerOptions extends RunPassesOptions {
  readonly onRun?: RunWatcher | undefined;
}

/** The arguments of each device. */
function dealt(args: readonly Literal[], { entry }: Module): Literal[][] | undefined {
  const count = entry.parameters.length;
  if (args.length === 0) return undefined;
  ensure(
    args.length % count === 0,
    () => `the module takes ${plural(count, "argument")}, but "// arg:" gives ${args.length}`,
  );
  return range(args.length / count).map((device) => args.slice(device * count, (device + 1) * count));
}

export class PassRunner {
  constructor(
    readonly directives: Directives,
    readonly options: RunnerOptions,
    /** Gets the name of each rule that fires. */
    readonly fired: Set<string>,
  ) {}

  async read(job: Job): Promise<Module> {
    const { input, allowUnknown = false, skipsVerifier, sourceName, entry } = job;
    const { module } = await readPart(input, { allowUnknown, sourceName, entry, module: job.module });
    module.declare(...targetsIn(this.options.plugins));
    if (!skipsVerifier) verifyModule(module);
    return module;
  }

  /** Runs the job's passes on `module`. True if they changed it. */
  run(job: Job, module: Module, watchers: readonly Instrument[] = []): boolean {
    const options = { ...this.#optionsOf(job, watchers), warn: job.warn ?? this.options.warn };
    this.options.onRun?.(passesOf(job.passes, options), module);
    const monitor = { allows: () => true, fired: (rule: string) => this.fired.add(rule) };
    const isChanged = withRuleMonitor(monitor, () => runPasses(module, job.passes, options));
    return isChanged;
  }

  /** `result` must compute what the input does, verify, and survive printing and parsing. */
  async vouchFor(job: Job, result: Module, isChanged: boolean): Promise<void> {
    const { unchanged, unchecked, atol, rtol, seed, args } = this.directives;
    const output = printModule(result);
    const original = await this.read(job);
    const name = typeof job.passes === "string" ? job.passes : "the passes";
    ensure(!isChanged || !unchanged, () => `${name} changed the module:\n${diff(printModule(original), output)}`);
    const options = { ...this.#optionsOf(job), atol, rtol, seed, deviceArgs: dealt(args, original) };
    for (const verdict of checkPasses(original, job.passes, options)) {
      if (verdict.status === "failed") fail(verdict.message);
      if (verdict.status === "unchecked" && !unchecked) {
        fail(`${verdict.message}; if that is expected, mark the test "// unchecked"`);
      }
    }
    const input = { format: "hlo", text: output, firstLine: 1 } as const;
    const reprinted = printModule(await this.read({ ...job, input, module: undefined, sourceName: "the output" }));
    // XLA orders computations by where their calls are defined, which printing may change.
    const blocks = (text: string): string => text.split(/\n\n+/).sort().join("\n\n");
    ensure(
      blocks(reprinted) === blocks(output),
      () => `the output does not survive printing and parsing:\n${diff(output, reprinted)}`,
    );
  }

  #optionsOf({ topology, sourceName, instruments = [] }: Job, watchers: readonly Instrument[] = []): RunPassesOptions {
    const { plugins, instruments: innermost = [] } = this.options;
    return {
      plugins,
      topology: topology ?? this.directives.topology,
      sourceName: `${sourceName}, in "// passes:"`,
      instruments: [...instruments, ...watchers, ...innermost],
    };
  }
}
