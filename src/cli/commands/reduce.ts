import { constants } from "node:os";
import type { Command } from "commander";
import type { Format } from "../../formats/format.js";
import { EXTENSIONS } from "../../formats/names.js";
import { writeModule } from "../../formats/write.js";
import { awaitedOrFault, HloError, plural } from "../../ir/error.js";
import type { Module } from "../../ir/module.js";
import { parseModule } from "../../parser/index.js";
import { reduceModule, type ReduceProgress } from "../../tools/reduce/index.js";
import { failingPasses } from "../../tools/reduce/pass-failure.js";
import { addEngineOptions, ensureEngineUsage, type EngineFlags } from "../flags/engines.js";
import { addInputOptions, MODULE_HELP, toOption } from "../flags/formats.js";
import { addPassOptions, pipelineText, type PassOptions } from "../flags/passes.js";
import { addRunOptions, type RunOptions } from "../flags/run.js";
import { UsageError } from "../io/diagnostics.js";
import { chosenInput, ensureNothingLost, type ModuleOptions } from "../io/modules.js";
import { ensureCanWrite, isFile, outputFormat, printJSON, writeOutput, type OutputOptions } from "../io/output.js";
import { ShellTest } from "../io/shell-test.js";
import { ENDING_SIGNALS, obeyHeldSignals } from "../io/signals.js";
import { note, showProgress, warn } from "../io/terminal.js";
import { checkOptionsOf } from "../passes/check.js";
import { loadPipeline } from "../passes/pipeline.js";

interface Options extends ModuleOptions, PassOptions, RunOptions, EngineFlags, OutputOptions {
  readonly test?: string;
  readonly json?: boolean;
}

const DEFAULT_TEST_TIMEOUT = 60;

const MODULE_EXTENSION = /(\.(hlo|txt|mlir|pb|pbtxt|textproto))?(\.gz)?$/;

function besideInput(file: string, format: Format): string {
  const stem = file === "-" || file.startsWith("/dev/") ? "" : `${file.replace(MODULE_EXTENSION, "")}.`;
  return `${stem}reduced${EXTENSIONS[format]}`;
}

/** A candidate as the test gets it, and as it is kept. */
async function inFormat(text: string, format: Format, original: Module): Promise<string | Uint8Array> {
  if (format === "hlo") return text;
  const module = parseModule(text, { allowUnknown: true, sourceName: "the module as HLO text" });
  module.targets = original.targets;
  return writeModule(module, { format });
}

function startShellTest(text: string, timeout: number, format: Format, onInterrupt: () => void): ShellTest {
  const command = new ShellTest(text, timeout, EXTENSIONS[format]);
  process.once("exit", () => command.dispose());
  for (const signal of ENDING_SIGNALS) {
    process.on(signal, () => {
      onInterrupt();
      process.exit(128 + constants.signals[signal]);
    });
  }
  return command;
}

function ensureUsage(options: Options): void {
  const { test, against, engine, arg, args } = options;
  if ([test, pipelineText(options), against].filter((flag) => flag !== undefined).length !== 1) {
    throw new UsageError("reduce needs one of --test 'COMMAND {}', --passes and --against");
  }
  if (against === undefined && (engine !== "wasm" || arg || args)) {
    throw new UsageError("--engine, --arg and --args are for --against");
  }
  ensureEngineUsage(options);
}

async function reduce(file: string, options: Options): Promise<void> {
  ensureUsage(options);
  if (options.against === undefined) return reduceFile(file, options);
  await (await import("../run/execute.js")).closingEngines(options, () => reduceFile(file, options));
}

async function reduceFile(file: string, options: Options): Promise<void> {
  const format = outputFormat(options);
  const pipeline = await loadPipeline(options);
  const input = await chosenInput(file, options);
  const snapshot = await input.read(options);
  ensureNothingLost(file, input, snapshot, options);
  const { module } = snapshot;
  const { output, test } = options;
  const path = output !== undefined && isFile(output) ? output : besideInput(file, format);
  ensureCanWrite(path);
  if (test !== undefined && options.to === undefined && format === "hlo" && input.part.format !== "hlo") {
    note(`The test gets HLO text; with --to ${input.part.format}, it gets the format of the input.`);
  }
  let best: ReduceProgress | undefined;
  let bestContent: string | Uint8Array = "";
  let failure: string | undefined;
  const failsPasses = failingPasses(
    pipeline.passes,
    { ...checkOptionsOf(pipeline, options), warn, allowUnknown: options.allowUnknown ?? false },
    ({ message }) => (failure = message),
  );
  const shellTest =
    test === undefined
      ? undefined
      : startShellTest(test, options.timeout ?? DEFAULT_TEST_TIMEOUT, format, () => {
          if (best) note(`Interrupted; ${path} has the best so far, of ${plural(best.instructions, "instruction")}.`);
        });

  const { against } = options;
  const engines = against && (await (await import("../run/engine-test.js")).engineTest(snapshot, options, against));
  let argumentsFile: string | undefined;

  function onProgress(progress: ReduceProgress): void {
    const { text, instructions, tests, activity } = progress;
    if (text !== best?.text) {
      writeOutput(path, bestContent);
      argumentsFile = engines?.keepArguments(path);
    }
    const status = `${plural(instructions, "instruction")} after ${plural(tests, "test")}`;
    if (!best) note(`The test fails. The best result so far is kept in ${path}.`);
    else if (process.stderr.isTTY) showProgress(`${status}; ${activity}`);
    else if (instructions < best.instructions) note(status);
    best = progress;
  }

  async function fails(text: string): Promise<boolean> {
    await obeyHeldSignals();
    const content = await awaitedOrFault(inFormat(text, format, module));
    if (content instanceof HloError && !best) throw content;
    // A candidate that the format cannot hold is of no use.
    if (content instanceof HloError) return false;
    if (!(await (shellTest?.fails(content) ?? engines?.fails(text) ?? failsPasses(text)))) return false;
    bestContent = content;
    return true;
  }

  await reduceModule(module, fails, { onProgress });
  const { instructions, tests } = best!;
  const before = module.instructionCount;
  note(`Reduced ${plural(before, "instruction")} to ${instructions} in ${plural(tests, "test")}: ${path}`);
  failure ??= engines?.describe();
  if (failure) note(`There, ${failure}`);
  if (argumentsFile) note(`Its arguments, for --args, are in ${argumentsFile}.`);
  const isStdoutTaken = options.json && (output ?? "-") === "-";
  if (path !== output && !isStdoutTaken) writeOutput(output, bestContent);
  if (options.json) printJSON({ before, after: instructions, tests, file: path, argumentsFile, failure });
}

export function defineCommand(command: Command): void {
  command
    .argument("<file>", MODULE_HELP)
    .option("--test <command>", "a shell command that exits with an error on the module; {} stands for the file")
    .option("-o, --output <file>", "where to keep the best result so far (default: NAME.reduced.hlo)")
    .addOption(toOption())
    .option("--json", "print a summary as JSON")
    .addHelpText(
      "after",
      `\nWith --passes, the test is that a pass crashes, breaks the module or fails --check.\nA --test command gets ${DEFAULT_TEST_TIMEOUT} seconds, unless --timeout says otherwise, and a file in the format of --to.`,
    );
  addEngineOptions(command, "the test is that this engine and --engine differ, or that XLA aborts or refuses");
  addInputOptions(addRunOptions(addPassOptions(command), "Checking:")).action(reduce);
}
