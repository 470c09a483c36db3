// From flags to a pipeline that is ready to run.
import type { Topology } from "../../analysis/topology.js";
import { fail, HloError, restated } from "../../ir/error.js";
import type { Module } from "../../ir/module.js";
import type { PrintOptions } from "../../ir/print/instruction.js";
import { verifyModule } from "../../ir/verify/index.js";
import type { Plugin } from "../../pipeline/plugins.js";
import { availablePasses } from "../../pipeline/run-passes.js";
import type { Pass } from "../../rewrite/pass.js";
import { normalizeName, parsePipeline } from "../../rewrite/pipeline-syntax.js";
import { runPipeline, type Instrument } from "../../rewrite/pipeline.js";
import { Convention } from "../../tools/convention.js";
import { pipelineText, type InstrumentOptions, type PassOptions } from "../flags/passes.js";
import type { InputOptions } from "../io/input.js";
import { releaseSignals } from "../io/signals.js";
import { note, showProgress, warn } from "../io/terminal.js";
import { readTopology } from "../io/topology.js";
import { PassTimer, printingAfter, printingChanges } from "./instruments.js";
import { containingCrashes, loadPlugins } from "./plugins.js";
import { withSettingsFiles } from "./settings-files.js";

export interface Pipeline {
  readonly passes: readonly Pass[];
  readonly plugins: readonly Plugin[];
  readonly topology: Topology | undefined;
}

/** The same plugins and topology with the passes that `flag` lists. */
export const withPasses = (pipeline: Omit<Pipeline, "passes">, text: string, flag: string): Pipeline => ({
  ...pipeline,
  passes: parsePipeline(withSettingsFiles(text), availablePasses(pipeline.plugins), flag),
});

export async function loadPipeline(options: PassOptions & InputOptions): Promise<Pipeline> {
  const plugins = await loadPlugins(options.plugin);
  const topology = await readTopology(options);
  return withPasses({ plugins, topology }, pipelineText(options) ?? "", "--passes");
}

function verifyAfter(what: string, module: Module): void {
  try {
    verifyModule(module);
  } catch (error) {
    throw error instanceof HloError ? restated(error, { reword: (message) => `after ${what}: ${message}` }) : error;
  }
}

const verifyingEach: Instrument = (pass, module, run) => {
  const { version } = module;
  run();
  if (module.version !== version) verifyAfter(`pass ${pass.name}`, module);
};

const keepingSignature: Instrument = ({ name }, module, run) => {
  const convention = new Convention(module);
  run();
  const fault = convention.undeclaredChangeIn(module);
  if (fault) fail(`pass ${name} ${fault}`);
};

const showingProgress: Instrument = (pass, _, run) => {
  showProgress(`running ${pass.name}`);
  run();
};

/** A dump may just have been written. */
const interruptible: Instrument = (_pass, _module, run) => {
  releaseSignals();
  run();
};

/** What a command adds to the flags' own instruments. */
interface Watchers {
  readonly instruments?: readonly Instrument[];
  readonly printOptions?: PrintOptions;
}

/** Runs the passes in place as the flags ask, and verifies the result unless told not to. */
export function applyPipeline(
  module: Module,
  { passes, plugins, topology }: Pipeline,
  options: InstrumentOptions & InputOptions,
  { instruments = [], printOptions = {} }: Watchers = {},
): void {
  const disabled = new Set(options.xla_disable_hlo_passes?.split(/\s*,\s*/).map(normalizeName));
  const isEnabled = (pass: Pass): boolean => !disabled.has(normalizeName(pass.name));
  const skipping: Instrument = (pass, _, run) => (isEnabled(pass) ? run() : undefined);
  const timer = options.timePasses ? new PassTimer() : undefined;
  // Outermost first: a faulty module is printed before it is refused, and only the pass itself is timed.
  const all = [
    skipping,
    showingProgress,
    ...instruments,
    interruptible,
    options.verifyEach && verifyingEach,
    options.printAfterAll && printingAfter(printOptions),
    options.printChanged && printingChanges(printOptions),
    options.verify !== false && keepingSignature,
    containingCrashes(plugins),
    timer?.instrument,
  ].filter((each) => typeof each === "function");
  const available = availablePasses(plugins);
  const isChanged = runPipeline(module, passes.filter(isEnabled), { topology, available, warn, instruments: all });
  if (timer) note(timer.report());
  if (isChanged && options.verify !== false && !options.verifyEach) {
    verifyAfter("the passes (--verify-each tells which)", module);
  }
}
