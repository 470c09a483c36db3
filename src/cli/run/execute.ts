// Runs a module on the engine that the flags choose.
import { needsPartitioning } from "../../custom-calls/manual-regions.js";
import { gridOf } from "../../devices/grid.js";
import { compile, WASM_MEMORY_BYTES } from "../../engine/index.js";
import { evaluate, type EvaluateOptions, type Observer } from "../../interp/index.js";
import { deviceCount } from "../../ir/groups.js";
import { at, range, sum } from "../../ir/lists.js";
import type { Literal } from "../../ir/literal.js";
import type { Module } from "../../ir/module.js";
import { byteSize } from "../../ir/shape.js";
import { withRunnable, type DeviceArguments, type Runnable } from "../../tools/engines/contest.js";
import type { TimedRuns } from "../../xla/index.js";
import type { DeviceFlags } from "../flags/devices.js";
import { usesXla, type EngineFlags } from "../flags/engines.js";
import type { RunOptions } from "../flags/run.js";
import { allowFusedMultiplyAdd } from "../io/jit.js";
import { note, showProgress, showStage } from "../io/terminal.js";
import { runSettingsOf } from "./settings.js";
import { formatProfile, formatTimes } from "./timings.js";

export interface EngineOptions extends RunOptions, EngineFlags, DeviceFlags {
  readonly runs?: number;
  readonly threads?: number;
  readonly profile?: boolean;
  /** A run that the user did not ask for reports nothing. */
  readonly isRerun?: boolean;
  /** On several devices, compile even what is quicker to interpret. */
  readonly compilesAll?: boolean;
}

/** An observer that tells a terminal how far the interpreter has come. */
function progressObserver(): Observer | undefined {
  let count = 0;
  return process.stderr.isTTY ? ({ name }) => showProgress(`ran ${++count} instructions, up to %${name}`) : undefined;
}

/** A module that is ready to run, with `time` for `--runs`. */
interface Timeable extends Runnable {
  readonly compileSeconds: number | undefined;
  time(args: DeviceArguments, runs: number): Promise<TimedRuns>;
}

/** For an engine in this process. `bind` does what need not be done again for each run. */
function timeable(
  bind: (args: DeviceArguments) => () => readonly Literal[],
): Omit<Timeable, "compileSeconds" | "dispose"> {
  async function time(args: DeviceArguments, runs: number): Promise<TimedRuns> {
    const run = bind(args);
    let results: readonly Literal[] = [];
    const seconds = range(runs).map(() => {
      const start = performance.now();
      results = run();
      return (performance.now() - start) / 1000;
    });
    return { results, seconds };
  }
  return { time, run: async (args) => bind(args)() };
}

async function loadOnXla(module: Module, options: EngineOptions): Promise<Timeable> {
  showStage("compiling with XLA");
  const executable = await (await import("./xla.js")).compileForXla(module, options);
  return {
    compileSeconds: executable.compileSeconds,
    run: (args) => executable.runOnDevices(args),
    time: (args, runs) => executable.time(args, runs),
    dispose: () => executable.dispose(),
  };
}

export const compileForWasm: typeof compile = (module, options) => {
  allowFusedMultiplyAdd();
  return compile(module, options);
};

async function loadOnWasm(module: Module, settings: EvaluateOptions, options: EngineOptions): Promise<Timeable> {
  const profile = options.profile && !options.isRerun;
  showStage("compiling");
  const start = performance.now();
  const executable = await compileForWasm(module, { ...settings, threads: options.threads, profile });
  const compileSeconds = (performance.now() - start) / 1000;
  const { time } = timeable((args) => {
    const bound = executable.bind(at(args, 0));
    return () => [bound.run()];
  });
  return {
    compileSeconds,
    async run(args) {
      const result = executable.run(at(args, 0));
      if (profile) note(formatProfile(executable.profile()));
      return [result];
    },
    time,
    dispose: () => executable.dispose(),
  };
}

async function load(module: Module, options: EngineOptions): Promise<Timeable> {
  if (options.engine === "xla") return loadOnXla(module, options);
  const settings = { ...runSettingsOf(options), ...(options.isRerun && { onCallback: undefined }) };
  if (deviceCount(gridOf(module, options)) > 1 || needsPartitioning(module, options)) {
    const simulator = await (await import("./simulation.js")).simulator(module, options);
    return { ...simulator, ...timeable((args) => () => simulator.run(args)) };
  }
  if (options.engine !== "interp") return loadOnWasm(module, settings, options);
  const run = (args: DeviceArguments): Literal[] => [
    evaluate(module, at(args, 0), { ...settings, observe: progressObserver() }),
  ];
  return { compileSeconds: undefined, dispose() {}, ...timeable((args) => () => run(args)) };
}

/** Reading or drawing gigabytes of arguments takes minutes, so the engine is asked first whether it has room for them. */
export async function ensureRoomForArguments(module: Module, options: EngineOptions): Promise<void> {
  const bytes = sum(module.entry.signature.parameters.map(byteSize));
  if (options.engine === "wasm" && bytes > WASM_MEMORY_BYTES) await (await load(module, options)).dispose();
}

export const engineOf =
  (options: EngineOptions) =>
  (module: Module): Promise<Timeable> =>
    load(module, options);

/** The result of each device. */
export function executeOnDevices(
  module: Module,
  args: DeviceArguments,
  options: EngineOptions,
): Promise<readonly Literal[]> {
  return withRunnable(engineOf(options), module, async (loaded) => {
    showStage("running");
    if (options.runs === undefined || options.isRerun) return loaded.run(args);
    const { results, seconds } = await loaded.time(args, options.runs);
    note(formatTimes(loaded.compileSeconds, seconds));
    return results;
  });
}

export const execute = async (module: Module, args: readonly Literal[], options: EngineOptions): Promise<Literal> =>
  at(await executeOnDevices(module, [args], options), 0);

/** XLA's process lasts for the command, and no longer. */
export async function closingEngines(flags: EngineFlags, command: () => Promise<void>): Promise<void> {
  try {
    await command();
  } finally {
    if (usesXla(flags)) await (await import("./xla.js")).closeXla();
  }
}
