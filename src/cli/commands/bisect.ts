import { Option, type Command } from "commander";
import { bisectDumps, type Bisection } from "../../tools/bisect/index.js";
import { dumpStats } from "../../tools/bisect/stats.js";
import type { OwnEngine } from "../../tools/bisect/versions.js";
import { printable } from "../../tools/diagnostic.js";
import type { DumpSeries } from "../../tools/xla/dump-names.js";
import type { DumpReader, StagePlace } from "../../tools/xla/stages.js";
import { inputsFor } from "../bisect/inputs.js";
import { formatBisection, formatSummary } from "../bisect/report.js";
import { formatDumpStats } from "../bisect/stats.js";
import { addFolderOptions } from "../flags/formats.js";
import { pluginOption } from "../flags/passes.js";
import { addRunOptions, memoryLimit, type RunOptions } from "../flags/run.js";
import { UsageError } from "../io/diagnostics.js";
import { chosenSeries, DUMP_FLAGS, onlySeries, readerFor } from "../io/dump-folder.js";
import type { ModuleOptions } from "../io/modules.js";
import { formatHeading, print, printJSON } from "../io/output.js";
import { clearProgress, note, showProgress } from "../io/terminal.js";

interface Options extends ModuleOptions, RunOptions {
  readonly engine?: OwnEngine;
  readonly stats?: boolean;
  readonly allowUnchecked?: boolean;
  readonly json?: boolean;
}

async function reportStats(chosen: readonly DumpSeries[], reader: DumpReader, { json }: Options): Promise<void> {
  const all = [];
  for (const [position, series] of chosen.entries()) {
    const steps = await dumpStats(series, reader);
    if (json) all.push({ module: series.title, steps });
    else print(`${formatHeading(series.title, position)}\n${formatDumpStats(steps)}`);
    if (steps.every((step) => "reason" in step)) process.exitCode = 1;
  }
  if (json) printJSON(all);
}

async function bisectEach(
  chosen: readonly DumpSeries[],
  folder: string,
  reader: DumpReader,
  options: Options,
): Promise<void> {
  const { engine, seed, atol, rtol, timeout, json } = options;
  const onStage = ({ file }: StagePlace): void => showProgress(printable(file));
  const settings = { engine, seed, atol, rtol, timeout, maxMemory: memoryLimit(options), onStage };
  const all: (Bisection & { readonly arguments: string })[] = [];
  for (const [position, series] of chosen.entries()) {
    const { label, ...inputs } = await inputsFor(series, reader, options);
    const bisection = await bisectDumps(series, { ...reader, ...settings, ...inputs });
    all.push({ ...bisection, arguments: label });
    clearProgress();
    if (!json) print(`${formatHeading(series.title, position)}\n${formatBisection(bisection, series, folder, label)}`);
  }
  if (json) printJSON(all);
  else if (all.length > 1) print(`\n${formatSummary(all)}`);
  const failed = all.filter(({ verdict }) => verdict !== "passed");
  const isOnlyUnchecked = failed.every(({ verdict }) => verdict === "unchecked");
  if (failed.length === 0 || (isOnlyUnchecked && options.allowUnchecked)) return;
  if (isOnlyUnchecked) note("bisect: not all could be compared; --allow-unchecked accepts that");
  process.exitCode = 1;
}

async function bisect(folder: string, options: Options): Promise<void> {
  if (options.fillElided) {
    throw new UsageError("made-up constants could blame a pass that is right; dump with --xla_dump_large_constants");
  }
  const chosen = chosenSeries(folder, options);
  const reader = await readerFor(folder, options);
  if (options.stats) return reportStats(chosen, reader, options);
  const hasArguments = options.arg !== undefined || options.args !== undefined;
  return bisectEach(hasArguments ? [onlySeries(chosen, folder)] : chosen, folder, reader, options);
}

export function defineCommand(command: Command): void {
  command
    .argument("<folder>", `what XLA wrote under XLA_FLAGS="${DUMP_FLAGS}"`)
    .addHelpText("after", "\nA module runs on the arguments of its snapshot, if it has one, unless flags give others.")
    .addOption(
      new Option("--stats", "run nothing, and give instructions, FLOPs and peak memory after each pass").conflicts([
        "arg",
        "args",
        "engine",
      ]),
    )
    .option("--allow-unchecked", "accept passes that could not be compared")
    .addOption(pluginOption())
    .option("--json", "print a list of reports, one for each module, as JSON");
  addRunOptions(command, "Running:")
    .optionsGroup("Running:")
    .addOption(
      new Option("--engine <name>", "what runs the dumps (default: interp, or wasm for much arithmetic)").choices([
        "interp",
        "wasm",
      ]),
    );
  command.options.find(({ long }) => long === "--fill-elided")?.hideHelp();
  addFolderOptions(command).action(bisect);
}
