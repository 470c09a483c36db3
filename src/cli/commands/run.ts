import { Option, type Command } from "commander";
import { needsPartitioning } from "../../custom-calls/manual-regions.js";
import { isPartitioned } from "../../analysis/partitioned.js";
import { cloneModule } from "../../ir/copy.js";
import { at } from "../../ir/lists.js";
import { tupleLiteral } from "../../ir/literal.js";
import type { Module } from "../../ir/module.js";
import type { Rerun } from "../../tools/check/judge.js";
import { Convention } from "../../tools/convention.js";
import { addDeviceOptions, ensureEnoughDevices, needsDevices } from "../flags/devices.js";
import { addClusterOptions, addEngineOptions, ensureEngineUsage, usesXla } from "../flags/engines.js";
import { addInputOptions, MODULE_HELP } from "../flags/formats.js";
import {
  addInstrumentOptions,
  addPassOptions,
  pipelineText,
  type InstrumentOptions,
  type PassOptions,
} from "../flags/passes.js";
import { outputsOption, type OutputFlags } from "../flags/precision.js";
import { addRunOptions, nativeOption, threadsOption } from "../flags/run.js";
import { positiveWholeNumber, regularExpression } from "../flags/values.js";
import { UsageError } from "../io/diagnostics.js";
import { chosenInput, chosenPair, ensureNothingLost, type Input, type ModuleOptions } from "../io/modules.js";
import { argumentsFor } from "../run/arguments.js";
import { closingEngines, ensureRoomForArguments, execute, type EngineOptions } from "../run/execute.js";
import { argumentsOfVersion, runBoth, storedResult, type Program, type VersionRunner } from "../run/program.js";
import { recordedRun, type RecordedOptions } from "../run/recorded.js";
import { Report } from "../run/report.js";
import { ensureWritable, writeResult, type ResultOptions } from "../run/results.js";
import { warnOfMadeUpValues } from "../run/settings.js";
import { readResultFile } from "../run/value-files.js";
import { ensureWatchUsage, isWatched, watchFor, type WatchOptions } from "../run/watch-flags.js";
import type { WholeRun } from "../run/whole.js";

interface Options
  extends
    ModuleOptions,
    RecordedOptions,
    PassOptions,
    InstrumentOptions,
    EngineOptions,
    ResultOptions,
    WatchOptions,
    OutputFlags {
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

async function prepare(module: Module, options: Options): Promise<Program> {
  const asRead = new Convention(module);
  const wholeAsRead = isPartitioned(module)
    ? (await import("../../tools/sharded/whole-arrays.js")).WholeArrays.of(module)
    : undefined;
  await transform(module, pipelineText(options), "--passes", options);
  if (options.xla_allow_excess_precision && options.engine !== "xla") {
    (await import("../../tools/precision/excess.js")).allowExcessPrecision(module);
  }
  return { module, asRead, wholeAsRead };
}

async function runOnce(program: Program, report: Report, options: Options): Promise<void> {
  const { module, asRead } = program;
  if (!isWatched(options)) await ensureRoomForArguments(module, options);
  const args = asRead.argumentsFor(module, await argumentsFor(asRead.stub, options));
  ensureWritable(module.entry.root.shape, options);
  const { expect } = options;
  const given =
    expect === undefined
      ? storedResult(program, options)
      : await readResultFile(expect, asRead.signature.result, "the result", options);
  const expected = given && asRead.resultFor(module, given);
  const watch = await watchFor(module, report, options);
  const result = await (watch?.run(args) ?? execute(module, args, options));
  if (result && report.leavesRoomForResult(expected)) writeResult(result, options);
  const rerun: Rerun = (version, change) => execute(version, args.map(change), { ...options, isRerun: true });
  if (result && expected) await report.expect(result, expected, module, rerun);
}

async function versionRunner({ asRead }: Program, options: Options): Promise<VersionRunner> {
  const args = await argumentsFor(asRead.stub, options);
  return async (version) => [await execute(version.module, argumentsOfVersion(version, args), options)];
}

/** A second file, or what `--compare-passes` makes of the first. */
async function secondVersion(first: Program, other: Input | undefined, options: Options): Promise<Program | undefined> {
  const { comparePasses } = options;
  if (other) return prepare((await other.read(options)).module, options);
  if (comparePasses === undefined) return undefined;
  return { ...first, module: await transform(cloneModule(first.module), comparePasses, "--compare-passes", options) };
}

/** Nothing unless a version runs on several partitions, and the user's values are whole arrays. */
async function wholeRunOf(
  first: Program,
  second: Program | undefined,
  options: Options,
): Promise<WholeRun | undefined> {
  const isSpread = ({ module }: Program): boolean =>
    isPartitioned(module) || (!usesXla(options) && needsPartitioning(module, options));
  const isWanted = (isSpread(first) || (second && isSpread(second))) && !options.precisionReport && !options.profile;
  return isWanted ? (await import("../run/whole.js")).wholeRunOf(first, second, options) : undefined;
}

async function reportPrecision({ module, asRead }: Program, report: Report, options: Options): Promise<void> {
  const args = asRead.argumentsFor(module, await argumentsFor(asRead.stub, options));
  await (await import("../run/precision.js")).reportPrecision(module, args, report, options);
}

/** The flags that make no sense where two versions of a module run. */
const ONE_RUN_ONLY = ["output", "expect", "findNan", "findInf", "trace", "traffic", "checkpoint", "resume"] as const;

/** The flags that look into a run as it goes. */
const INSPECTING = [
  "findNan",
  "findInf",
  "trace",
  "precisionReport",
  "traffic",
  "failAfter",
  "checkpoint",
  "resume",
] as const;

function ensureUsage(other: string | undefined, options: Options): void {
  if (other && /\.(np[yz]|safetensors|json)$/i.test(other))
    throw new UsageError(`an argument needs its flag: --arg ${other}`);
  if (other && ([...ONE_RUN_ONLY, "comparePasses", "precisionReport"] as const).some((name) => options[name])) {
    throw new UsageError("two files are only compared; the other flags given need a single file");
  }
  if (options.outputs && !options.precisionReport) throw new UsageError("--outputs needs --precision-report");
  if (options.suspendAfter !== undefined && options.checkpoint === undefined) {
    throw new UsageError("--suspend-after needs --checkpoint, the file to save the run in");
  }
  if (options.profile && options.engine !== "wasm") {
    throw new UsageError(
      `--profile times the kernels of the wasm engine, not ${options.engine === "xla" ? "XLA" : "the interpreter"}`,
    );
  }
  ensureEngineUsage(options);
  ensureWatchUsage(options);
  if (options.against && (other || options.comparePasses || options.expect || options.output)) {
    throw new UsageError(
      "--against only compares two engines; give it one file, and neither -o, --expect nor --compare-passes",
    );
  }
  const inspecting = INSPECTING.find((name) => options[name] !== undefined);
  if (inspecting && (usesXla(options) || options.against || options.runs)) {
    const flag = `--${inspecting.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`;
    throw new UsageError(`${flag} watches a run of our own, so it does not go with --engine=xla, --against or --runs`);
  }
}

async function run(file: string, otherFile: string | undefined, flags: Options): Promise<void> {
  ensureUsage(otherFile, flags);
  await closingEngines(flags, () => runFiles(file, otherFile, flags));
}

async function runFiles(file: string, otherFile: string | undefined, flags: Options): Promise<void> {
  const [input, other] = otherFile ? await chosenPair(file, otherFile, flags) : [await chosenInput(file, flags)];
  const snapshot = await input.read(flags);
  ensureNothingLost(file, input, snapshot, flags);
  // Values for a partitioned module are read twice, to tell whole arrays from shards.
  const contents = snapshot.module.header.partitionCount > 1 ? new Map() : undefined;
  const options = { ...flags, recorded: recordedRun(snapshot, flags), resultNames: snapshot.resultNames, contents };
  const program = await prepare(snapshot.module, options);
  warnOfMadeUpValues(program.module, options);
  const report = new Report(options);
  const second = await secondVersion(program, other, options);
  const whole = await wholeRunOf(program, second, options);
  await (whole?.(report) ?? runAsWritten(program, second, report, options));
  report.finish();
}

async function runAsWritten(
  program: Program,
  second: Program | undefined,
  report: Report,
  options: Options,
): Promise<void> {
  const devices = needsDevices(program.module, options) ? await import("../run/devices.js") : undefined;
  if ((options.precisionReport || options.profile) && (devices || needsPartitioning(program.module, options))) {
    throw new UsageError("--precision-report and --profile need a module that runs on one device");
  }
  if (second) {
    if (options.comparePasses === undefined) ensureEnoughDevices(program.module, second.module, options);
    const runVersion = await (devices?.versionRunner ?? versionRunner)(program, options);
    const { got, want } = await runBoth(program, second, runVersion);
    if (devices) report.compare(tupleLiteral(got), tupleLiteral(want), got.length);
    else report.compare(at(got, 0), at(want, 0));
  } else if (options.against) {
    const { module, asRead } = program;
    const args = (await devices?.argumentsOfAll(program, options)) ?? [await argumentsFor(asRead.stub, options)];
    const mapped = args.map((own) => asRead.argumentsFor(module, own));
    await (await import("../run/against.js")).runAgainst(module, mapped, report, options, options.against);
  } else if (options.precisionReport) await reportPrecision(program, report, options);
  else await (devices?.runOnDevices ?? runOnce)(program, report, options);
}

export function defineCommand(command: Command): void {
  const watching = (flags: string, help: string): Option => new Option(flags, help).conflicts(["profile", "threads"]);
  command
    .argument("<file>", MODULE_HELP)
    .addHelpText(
      "after",
      "\nA snapshot runs on its own arguments, and is compared with its own result, unless flags give others.",
    )
    .argument("[other]", "a second module, to run on the same arguments and compare with the first")
    .option("-o, --output <file>", "write the result in full: as .npy, .npz, .json or else HLO text")
    .option("--json", "print the result, or a report, as JSON");
  addRunOptions(command, "Running:")
    .optionsGroup("Running:")
    .option(
      "--expect <file>",
      "fail unless the result matches a .npy, .npz, .safetensors, .json or text file, or a snapshot",
    )
    .option("--xla_allow_excess_precision", "skip the roundings to bf16 that XLA:CPU skips by default")
    .option("--fill-unknown", "give random values to custom calls that cannot be computed; results then mean nothing")
    .addOption(
      new Option("--runs <count>", "run so many times, and report the time to compile, the best run and the median")
        .argParser(positiveWholeNumber)
        .conflicts(["profile", "against"]),
    )
    .addOption(threadsOption())
    .addOption(nativeOption())
    .option("--profile", "report the time that each of the wasm engine's kernels takes")
    .optionsGroup("Debugging:")
    .addOption(watching("--find-nan", "find where a NaN that reaches a result was made, and its path"))
    .addOption(new Option("--find-nan=first", "stop at the first NaN, even a masked one").implies({ findNan: true }))
    .addOption(watching("--find-inf", "the same for an infinity, also if it reaches a result as a NaN"))
    .addOption(new Option("--find-inf=first", "stop at the first infinity").implies({ findInf: true }))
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
      new Option("--precision-report", "rank lines and instructions by the error that they cause").conflicts([
        ...ONE_RUN_ONLY,
        "comparePasses",
        "profile",
      ]),
    )
    .addOption(outputsOption());
  addEngineOptions(
    command,
    "also run on this engine, fail if the two differ, and name the first instruction that does",
  );
  addInputOptions(addInstrumentOptions(addPassOptions(addClusterOptions(addDeviceOptions(command))))).action(run);
}
