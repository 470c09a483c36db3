import { Option, type Command } from "commander";
import { evaluate } from "../../interp/index.js";
import { cloneModule } from "../../ir/copy.js";
import type { Literal } from "../../ir/literal.js";
import type { Module } from "../../ir/module.js";
import { convertedArguments } from "../../tools/debug/compare.js";
import { precisionReport } from "../../tools/debug/precision-report.js";
import { addDeviceOptions, ensureEnoughDevices, needsDevices, type DeviceFlags } from "../flags/devices.js";
import {
  addInstrumentOptions,
  addPassOptions,
  pipelineText,
  type InstrumentOptions,
  type PassOptions,
} from "../flags/passes.js";
import { addRunOptions, runSettingsOf } from "../flags/run.js";
import { positiveWholeNumber, regularExpression } from "../flags/values.js";
import { UsageError } from "../io/diagnostics.js";
import { addInputOptions, MODULE_HELP, readModule, type InputOptions } from "../io/input.js";
import { argumentsFor } from "../run/arguments.js";
import { execute, type EngineOptions } from "../run/execute.js";
import { formatPrecisionReport } from "../run/findings.js";
import { Report, type Rerun } from "../run/report.js";
import { ensureWritable, writeResult, type ResultOptions } from "../run/results.js";
import { readValueFile } from "../run/value-files.js";
import { isWatched, Watch, type WatchOptions } from "../run/watch.js";

interface Options
  extends InputOptions, PassOptions, InstrumentOptions, EngineOptions, ResultOptions, DeviceFlags, WatchOptions {
  readonly expect?: string;
  readonly comparePasses?: string;
  readonly precisionReport?: boolean;
}

/** Runs `passes` on the module in place. The passes are loaded only if there are any. */
async function transform(module: Module, passes: string | undefined, flag: string, options: Options): Promise<Module> {
  if (passes === undefined) return module;
  const { applyPipeline, loadPipeline, withPasses } = await import("../passes/pipeline.js");
  applyPipeline(module, withPasses(await loadPipeline(options), passes, flag), options);
  return module;
}

const load = async (file: string, options: Options): Promise<Module> =>
  transform(await readModule(file, options), pipelineText(options), "--passes", options);

async function runOnce(module: Module, report: Report, options: Options): Promise<void> {
  const { shape } = module.entry.root;
  const args = await argumentsFor(module, options);
  ensureWritable(shape, options);
  const expected =
    options.expect === undefined ? undefined : await readValueFile(options.expect, shape, "the result", options);
  const watch = new Watch(module, report, options);
  const result = isWatched(options)
    ? await watch.during(() => evaluate(module, args, { ...runSettingsOf(options), observe: watch.observe }))
    : await execute(module, args, options);
  if (result && report.leavesRoomForResult) writeResult(result, options);
  const rerun: Rerun = (version, change) => execute(version, args.map(change), { ...options, profile: false });
  if (result && expected) await report.expect(result, expected, module, rerun);
}

/** Gives a function that runs any version of `module` on the same arguments. */
async function versionRunner(module: Module, options: Options): Promise<(version: Module) => Promise<Literal>> {
  const args = await argumentsFor(module, options);
  return (version) => execute(version, convertedArguments(version, args), options);
}

async function reportPrecision(module: Module, report: Report, options: Options): Promise<void> {
  const precision = precisionReport(module, await argumentsFor(module, options), runSettingsOf(options));
  report.add(precision, formatPrecisionReport(precision));
}

/** The flags that make no sense where two versions of a module run. */
const ONE_RUN_ONLY = ["output", "expect", "findNan", "findInf", "trace", "traffic", "checkpoint", "resume"] as const;

function ensureUsage(other: string | undefined, options: Options): void {
  if (other && /\.(np[yz]|json)$/i.test(other)) throw new UsageError(`an argument needs its flag: --arg ${other}`);
  if (other && ([...ONE_RUN_ONLY, "comparePasses", "precisionReport"] as const).some((name) => options[name])) {
    throw new UsageError("two files are only compared; the other flags given need a single file");
  }
  if (options.suspendAfter !== undefined && options.checkpoint === undefined) {
    throw new UsageError("--suspend-after needs --checkpoint, the file to save the run in");
  }
  if (options.profile && options.engine === "interp") {
    throw new UsageError("--profile times the kernels of the wasm engine, not the interpreter");
  }
}

async function run(file: string, other: string | undefined, options: Options): Promise<void> {
  ensureUsage(other, options);
  const module = await load(file, options);
  const devices = needsDevices(module, options) ? await import("../run/devices.js") : undefined;
  if (devices && (options.precisionReport || options.profile)) {
    throw new UsageError("--precision-report and --profile need a module that runs on one device");
  }
  const report = new Report(options);
  if (other || options.comparePasses !== undefined) {
    const runVersion = await (devices?.versionRunner ?? versionRunner)(module, options);
    const want = await runVersion(module);
    const second = other
      ? await load(other, options)
      : await transform(cloneModule(module), options.comparePasses, "--compare-passes", options);
    if (other) ensureEnoughDevices(module, second, options);
    report.compare(await runVersion(second), want);
  } else if (options.precisionReport) await reportPrecision(module, report, options);
  else await (devices?.runOnDevices ?? runOnce)(module, report, options);
  report.finish();
}

export function defineCommand(command: Command): void {
  const watching = (flags: string, help: string): Option => new Option(flags, help).conflicts(["profile", "threads"]);
  command
    .argument("<file>", MODULE_HELP)
    .argument("[other]", "a second module, to run on the same arguments and compare with the first")
    .option("-o, --output <file>", "write the result in full: as .npy, .npz, .json or else HLO text")
    .option("--json", "print the result, or a report, as JSON");
  addRunOptions(command, "Running:")
    .optionsGroup("Running:")
    .option("--expect <file>", "fail unless the result matches a .npy, .npz, .json or text file")
    .addOption(new Option("--engine <name>", "what runs the module").choices(["wasm", "interp"]).default("wasm"))
    .option(
      "--threads <count>",
      "threads for the wasm engine (default: one for each core, up to 16)",
      positiveWholeNumber,
    )
    .option("--profile", "report the time that each of the wasm engine's kernels takes")
    .optionsGroup("Debugging:")
    .addOption(watching("--find-nan", "stop at the first instruction that makes a NaN"))
    .addOption(watching("--find-inf", "stop at the first instruction that makes an infinity"))
    .addOption(
      watching("--trace <regex>", "summarise the values of matching instructions").argParser(regularExpression),
    )
    .addOption(
      new Option(
        "--compare-passes <pipeline>",
        "run with and without these passes, and report each output's error",
      ).conflicts([...ONE_RUN_ONLY]),
    )
    .addOption(
      watching("--precision-report", "rank instructions by the error they add, beside an f64 twin").conflicts([
        ...ONE_RUN_ONLY,
        "comparePasses",
      ]),
    );
  addInputOptions(addInstrumentOptions(addPassOptions(addDeviceOptions(command)))).action(run);
}
