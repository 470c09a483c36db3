import { Option, type Command } from "commander";
import { evaluate } from "../../interp/index.js";
import { cloneModule } from "../../ir/copy.js";
import { fail } from "../../ir/error.js";
import type { Literal } from "../../ir/literal.js";
import type { Module } from "../../ir/module.js";
import { printPath } from "../../ir/shape.js";
import { compareResults, inFloatTypesOf, type OutputError } from "../../tools/compare.js";
import { findNonFinite } from "../../tools/find-nan.js";
import { precisionReport } from "../../tools/precision-report.js";
import { tracer, type TraceRow } from "../../tools/trace.js";
import { argumentsFor, readValueFile } from "../arguments.js";
import { addDeviceOptions, needsDevices, type DeviceFlags } from "../device-flags.js";
import { note, UsageError } from "../diagnostics.js";
import { execute, type EngineOptions } from "../execute.js";
import { positiveWholeNumber, regularExpression } from "../flags.js";
import { addInputOptions, readModule, type InputOptions } from "../input.js";
import { print, printJSON } from "../output.js";
import {
  addInstrumentOptions,
  addPassOptions,
  pipelineText,
  type InstrumentOptions,
  type PassOptions,
} from "../pipeline-flags.js";
import { ensureWritable, writeResult, type ResultOptions } from "../results.js";
import { addRunOptions, runSettingsOf } from "../run-flags.js";
import { formatFinding, formatOutputErrors, formatPrecisionReport, formatTraceRow } from "../run-reports.js";

interface Options extends InputOptions, PassOptions, InstrumentOptions, EngineOptions, ResultOptions, DeviceFlags {
  readonly expect?: string;
  readonly findNan?: boolean;
  readonly findInf?: boolean;
  readonly trace?: RegExp;
  readonly comparePasses?: string;
  readonly precisionReport?: boolean;
}

/** As in XLA's run_hlo_module. */
const EXPECT_TOLERANCE = { atol: 1e-3, rtol: 1e-3 };

const givenTolerance = ({ atol, rtol }: Options): { atol: number; rtol: number } | undefined =>
  atol === undefined && rtol === undefined ? undefined : { atol: atol ?? 0, rtol: rtol ?? 0 };

/** Runs `passes` on the module in place. The passes are loaded only if there are any. */
async function transform(module: Module, passes: string | undefined, flag: string, options: Options): Promise<Module> {
  if (passes === undefined) return module;
  const { applyPipeline, loadPipeline, withPasses } = await import("../pipeline.js");
  applyPipeline(module, withPasses(await loadPipeline(options), passes, flag), options);
  return module;
}

const load = async (file: string, options: Options): Promise<Module> =>
  transform(await readModule(file, options), pipelineText(options), "--passes", options);

function ensureNoMismatch(outputs: readonly OutputError[], { atol, rtol }: { atol: number; rtol: number }): void {
  const failed = outputs.find(({ mismatches }) => mismatches > 0);
  if (failed) fail(`result${printPath(failed.path)}${failed.firstMismatch} (--atol ${atol} --rtol ${rtol})`);
}

/** Runs under the interpreter's eye. There is no result if a finding stopped the run. */
function watch(module: Module, args: readonly Literal[], options: Options): Literal | undefined {
  const rows: TraceRow[] = [];
  const report = (row: TraceRow): unknown => (options.json ? rows.push(row) : print(formatTraceRow(row)));
  const settings = { ...runSettingsOf(options), observe: options.trace && tracer(module, options.trace, report) };
  const trace = options.trace && rows;
  if (!options.findNan && !options.findInf) {
    const result = evaluate(module, args, settings);
    if (options.json) printJSON({ trace });
    return result;
  }
  const kinds = (["nan", "inf"] as const).filter((kind) => (kind === "nan" ? options.findNan : options.findInf));
  const search = findNonFinite(module, args, { ...settings, kinds });
  const inherited = search.finding ? undefined : search.inherited;
  if (options.json) printJSON({ finding: search.finding ?? null, inherited, trace });
  if (search.finding) {
    if (!options.json) print(formatFinding(search.finding, "makes"));
    process.exitCode = 1;
    return undefined;
  }
  note(`No instruction makes ${kinds.map((kind) => (kind === "nan" ? "a NaN" : "an infinity")).join(" or ")}.`);
  if (inherited) note(`The result has one from an argument or a constant:\n${formatFinding(inherited, "lets in")}`);
  return search.result;
}

async function runOne(module: Module, args: readonly Literal[], options: Options): Promise<void> {
  const { shape } = module.entry.root;
  ensureWritable(shape, options);
  const expected = options.expect && (await readValueFile(options.expect, shape, "the result", options));
  const isWatched = options.findNan || options.findInf || options.trace;
  const result = isWatched ? watch(module, args, options) : await execute(module, args, options);
  if (!result) return;
  const isStdoutTaken = expected || (isWatched && options.json);
  if (options.output !== undefined || !isStdoutTaken) writeResult(result, options);
  if (!expected) return;
  const tolerance = givenTolerance(options) ?? EXPECT_TOLERANCE;
  const outputs = compareResults(result, expected, tolerance);
  if (!options.json) print(formatOutputErrors(outputs, "out of tolerance"));
  else if (!isWatched) printJSON({ outputs });
  ensureNoMismatch(outputs, tolerance);
}

async function runBoth(
  module: Module,
  args: readonly Literal[],
  other: string | undefined,
  options: Options,
): Promise<void> {
  const want = await execute(module, args, options);
  const second = other
    ? await load(other, options)
    : await transform(cloneModule(module), options.comparePasses, "--compare-passes", options);
  const secondArgs = args.map((value, i) => inFloatTypesOf(second.entry.parameters[i]?.shape, value));
  const tolerance = givenTolerance(options);
  const outputs = compareResults(await execute(second, secondArgs, options), want, tolerance);
  if (options.json) printJSON({ outputs });
  else print(formatOutputErrors(outputs, tolerance ? "out of tolerance" : "differ"));
  if (tolerance) ensureNoMismatch(outputs, tolerance);
}

async function runMany(module: Module, other: string | undefined, options: Options): Promise<void> {
  if (options.precisionReport || options.profile) {
    throw new UsageError("--precision-report and --profile need a module that runs on one device");
  }
  const { comparePasses } = options;
  const changed =
    comparePasses === undefined
      ? undefined
      : await transform(cloneModule(module), comparePasses, "--compare-passes", options);
  const { runOnDevices } = await import("../run-devices.js");
  const pair = await runOnDevices(module, other ? await load(other, options) : changed, options);
  if (!pair) return;
  const tolerance = givenTolerance(options) ?? (options.expect ? EXPECT_TOLERANCE : undefined);
  const outputs = compareResults(pair.got, pair.want, tolerance);
  if (!options.json) print(formatOutputErrors(outputs, tolerance ? "out of tolerance" : "differ"));
  else if (!options.traffic && !options.trace) printJSON({ outputs });
  if (tolerance) ensureNoMismatch(outputs, tolerance);
}

const ONE_RUN_ONLY = ["output", "expect", "findNan", "findInf", "trace"] as const;

async function run(file: string, other: string | undefined, options: Options): Promise<void> {
  if (other && /\.np[yz]$/i.test(other)) throw new UsageError(`an argument needs its flag: --arg ${other}`);
  if (other && [...ONE_RUN_ONLY, "comparePasses" as const, "precisionReport" as const].some((name) => options[name])) {
    throw new UsageError("two files are only compared; the other flags given need a single file");
  }
  const module = await load(file, options);
  if (needsDevices(module, options)) return runMany(module, other, options);
  const args = await argumentsFor(module, options);
  if (other || options.comparePasses !== undefined) return runBoth(module, args, other, options);
  if (!options.precisionReport) return runOne(module, args, options);
  const report = precisionReport(module, args, runSettingsOf(options));
  return options.json ? printJSON(report) : print(formatPrecisionReport(report));
}

export function defineCommand(command: Command): void {
  const watching = (flags: string, help: string): Option => new Option(flags, help).conflicts(["profile", "threads"]);
  command
    .argument("<file>", "the module; - is stdin")
    .argument("[other]", "a second module, to run on the same arguments and compare with the first")
    .option("-o, --output <file>", "write the result in full: as .npy, .npz, .json or else HLO text")
    .option("--json", "print the result, or a report, as JSON");
  addRunOptions(command, "Running:")
    .optionsGroup("Running:")
    .option("--expect <file>", "fail unless the result matches a .npy or .npz file (default tolerance: 0.001 each)")
    .addOption(new Option("--engine <name>", "what runs the module").choices(["wasm", "interp"]).default("wasm"))
    .option("--threads <count>", "threads for the wasm engine (default: one for each core)", positiveWholeNumber)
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
