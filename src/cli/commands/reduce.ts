import { constants } from "node:os";
import type { Command } from "commander";
import { plural } from "../../ir/error.js";
import { reduceModule, type ReduceProgress } from "../../tools/reduce/index.js";
import { failingPasses } from "../../tools/reduce/pass-failure.js";
import { addPassOptions, pipelineText, type PassOptions } from "../flags/passes.js";
import { addTrialOptions, type RunOptions } from "../flags/run.js";
import { UsageError } from "../io/diagnostics.js";
import { addInputOptions, MODULE_HELP, readModule, type InputOptions } from "../io/input.js";
import { ensureCanWrite, isFile, printJSON, writeOutput } from "../io/output.js";
import { ShellTest } from "../io/shell-test.js";
import { ENDING_SIGNALS, obeyHeldSignals } from "../io/signals.js";
import { note, showProgress, warn } from "../io/terminal.js";
import { checkOptionsOf } from "../passes/check.js";
import { loadPipeline } from "../passes/pipeline.js";

interface Options extends InputOptions, PassOptions, RunOptions {
  readonly test?: string;
  readonly output?: string;
  readonly json?: boolean;
}

const DEFAULT_TEST_TIMEOUT = 60;

const besideInput = (file: string): string =>
  file === "-" || file.startsWith("/dev/")
    ? "reduced.hlo"
    : `${file.replace(/(\.(hlo|txt))?(\.gz)?$/, "")}.reduced.hlo`;

function startShellTest(text: string, timeout: number, onInterrupt: () => void): ShellTest {
  const command = new ShellTest(text, timeout);
  process.once("exit", () => command.dispose());
  for (const signal of ENDING_SIGNALS) {
    process.on(signal, () => {
      onInterrupt();
      process.exit(128 + constants.signals[signal]);
    });
  }
  return command;
}

async function reduce(file: string, options: Options): Promise<void> {
  if ((options.test === undefined) === (pipelineText(options) === undefined)) {
    throw new UsageError("reduce needs either --test 'COMMAND {}' or --passes");
  }
  const pipeline = await loadPipeline(options);
  const module = await readModule(file, options);
  const { output } = options;
  const path = output !== undefined && isFile(output) ? output : besideInput(file);
  ensureCanWrite(path);
  let best: ReduceProgress | undefined;
  let failure: string | undefined;
  const fails =
    options.test === undefined
      ? failingPasses(
          pipeline.passes,
          { ...checkOptionsOf(pipeline, options), warn, allowUnknown: options.allowUnknown ?? false },
          ({ message }) => (failure = message),
        )
      : startShellTest(options.test, options.timeout ?? DEFAULT_TEST_TIMEOUT, () => {
          if (best) note(`Interrupted; ${path} has the best so far, of ${plural(best.instructions, "instruction")}.`);
        }).fails;

  function onProgress(progress: ReduceProgress): void {
    const { text, instructions, tests, activity } = progress;
    if (text !== best?.text) writeOutput(path, text);
    const status = `${plural(instructions, "instruction")} after ${plural(tests, "test")}`;
    if (!best) note(`The test fails. The best result so far is kept in ${path}.`);
    else if (process.stderr.isTTY) showProgress(`${status}; ${activity}`);
    else if (instructions < best.instructions) note(status);
    best = progress;
  }

  async function failsUnlessInterrupted(text: string): Promise<boolean> {
    await obeyHeldSignals();
    return fails(text);
  }

  await reduceModule(module, failsUnlessInterrupted, { onProgress });
  const { text, instructions, tests } = best!;
  const before = module.instructionCount;
  note(`Reduced ${plural(before, "instruction")} to ${instructions} in ${plural(tests, "test")}: ${path}`);
  if (failure) note(`There, ${failure}`);
  const isStdoutTaken = options.json && (output ?? "-") === "-";
  if (path !== output && !isStdoutTaken) writeOutput(output, text);
  if (options.json) printJSON({ before, after: instructions, tests, file: path, failure });
}

export function defineCommand(command: Command): void {
  command
    .argument("<file>", MODULE_HELP)
    .option("--test <command>", "a shell command that exits with an error on the module; {} stands for the file")
    .option("-o, --output <file>", "where to keep the best result so far (default: NAME.reduced.hlo)")
    .option("--json", "print a summary as JSON")
    .addHelpText(
      "after",
      `\nWith --passes, the test is that a pass crashes, breaks the module or fails --check.\nA --test command gets ${DEFAULT_TEST_TIMEOUT} seconds, unless --timeout says otherwise.`,
    );
  addInputOptions(addTrialOptions(addPassOptions(command), "Checking:")).action(reduce);
}
