import type { Command } from "commander";
import type { Snapshot } from "../../formats/format.js";
import { writeModule } from "../../formats/write.js";
import { suggestion } from "../../ir/error.js";
import type { Instrument } from "../../rewrite/pipeline.js";
import type { Dumper } from "../../tools/xla/dumper.js";
import { asHloProto, ensureHoldsSeveral, joinModules } from "../../tools/xla/output.js";
import {
  addInstrumentOptions,
  addPassOptions,
  pipelineText,
  type InstrumentOptions,
  type PassOptions,
} from "../flags/passes.js";
import { addInputOptions, MODULE_HELP, toOption } from "../flags/formats.js";
import { addRunOptions, type RunOptions } from "../flags/run.js";
import { addXlaOptions, printOptionsOf, type XlaOptions } from "../flags/xla.js";
import { UsageError } from "../io/diagnostics.js";
import { SMALL_TEXT } from "../io/input.js";
import { chosenInputs, ensureNothingLost, type ModuleOptions } from "../io/modules.js";
import { ensureCanWrite, formatTable, outputFormat, print, writeOutput, type OutputOptions } from "../io/output.js";
import { showProgress, warn } from "../io/terminal.js";
import { COMMANDS } from "./index.js";

interface Options extends ModuleOptions, PassOptions, InstrumentOptions, RunOptions, XlaOptions, OutputOptions {
  readonly check?: boolean;
  readonly allowUnchecked?: boolean;
  readonly listPasses?: boolean;
  readonly helpPasses?: boolean;
}

/** What to do to each module. The passes, and the interpreter, are loaded only if they are needed. */
async function loadTransform(options: Options): Promise<(snapshot: Snapshot, dumper?: Dumper) => Promise<void>> {
  const { applyPipeline, loadPipeline } = await import("../passes/pipeline.js");
  const pipeline = await loadPipeline(options);
  return async (snapshot, dumper) => {
    function run(check?: Instrument): void {
      const instruments = [check, dumper?.instrument].filter((each) => each !== undefined);
      applyPipeline(snapshot.module, pipeline, options, { instruments, printOptions: printOptionsOf(options) });
    }
    if (options.check) await (await import("../passes/check.js")).runChecked(snapshot, pipeline, options, run);
    else run();
  };
}

function ensureUsage(options: Options): void {
  const hasPasses = pipelineText(options) !== undefined;
  if (options.emitProto && hasPasses) warn("--emit-proto runs no passes, as in XLA; --to pbtxt writes what they make");
  if (options.check && !pipelineText(options)?.trim()) throw new UsageError("--check needs --passes or -O");
  if (!options.check && options.allowUnchecked) throw new UsageError("--allow-unchecked is for --check");
  if (!options.check && (options.arg || options.args)) {
    throw new UsageError("arguments are for --check; to run a module, use hlo-opt run");
  }
  if (!hasPasses && (options.platform ?? "transforms") !== "transforms") {
    warn(`there is no ${options.platform} backend here, so the module is printed as it is; -O simplifies it`);
  }
}

async function transformFile(file: string, options: Options): Promise<void> {
  const { emitProto, splitInputFile } = options;
  ensureUsage(options);
  const format = emitProto ? "pbtxt" : outputFormat(options);
  ensureCanWrite(options.output);
  const transform = pipelineText(options) === undefined || emitProto ? undefined : await loadTransform(options);
  const split = splitInputFile ? (await import("../../tools/xla/split-input.js")).splitInput : undefined;
  const inputs = await chosenInputs(file, options, split);
  // With these two flags XLA prints one message after another, for FileCheck.
  if (!(emitProto && splitInputFile)) ensureHoldsSeveral(format, inputs.length);
  if (inputs.some(({ size }) => size > SMALL_TEXT) && !options.check) {
    const { favourMainThread, inlineLess } = await import("../io/jit.js");
    inlineLess();
    favourMainThread();
  }
  const texts: string[] = [];
  for (const input of inputs) {
    const snapshot = await input.read(options);
    ensureNothingLost(file, input, snapshot, options);
    const isDumped = options.xla_dump_to || options.xla_dump_hlo_pass_re;
    const dumper = isDumped
      ? (await import("../passes/dumps.js")).startDumping(snapshot.module, input.index, options)
      : undefined;
    await transform?.(snapshot, dumper);
    dumper?.finish();
    showProgress("printing");
    const written = await writeModule(snapshot.module, { ...printOptionsOf(options), format });
    if (typeof written !== "string") return writeOutput(options.output, written);
    texts.push(emitProto ? asHloProto(written) : written);
  }
  writeOutput(options.output, joinModules(texts, format));
}

async function act(files: readonly string[], options: Options, command: Command): Promise<void> {
  if (options.listStages) return print("hlo");
  if (options.listPasses || options.helpPasses) {
    const { describePasses, listPasses } = await import("../passes/help.js");
    const plugins = await (await import("../passes/plugins.js")).loadPlugins(options.plugin);
    return print(options.listPasses ? listPasses(plugins) : describePasses(plugins));
  }
  const [file = command.help({ error: true }), extra] = files;
  if (extra === undefined) return transformFile(file, options);
  const names = COMMANDS.map(({ name }) => name);
  if (file === "help") throw new UsageError(`for help, run: hlo-opt ${extra} --help`);
  if (names.includes(extra)) throw new UsageError(`the command comes first, as in: hlo-opt ${extra} ${file}`);
  if (names.includes(file)) throw new UsageError(`the command comes first, as in: hlo-opt ${file} ${extra}`);
  throw new UsageError(`hlo-opt takes one file, and "${file}" is not a command${suggestion(file, names)}`);
}

export function defineCommand(command: Command): void {
  const commands = COMMANDS.map(({ name, summary }) => [`  ${name}`, summary]);
  command
    .usage("[options] <file>\n       hlo-opt <command> [options] <file>")
    .description("Read a module of XLA's, as HLO, StableHLO or a protobuf, run passes on it and print it.")
    .argument("[file...]", MODULE_HELP)
    .option("-o, --output <file>", "where to write the result (default: stdout)")
    .addOption(toOption())
    .addHelpText("after", `\nCommands, each with its own --help:\n${formatTable(commands, "ll")}`);
  addInstrumentOptions(addPassOptions(command))
    .optionsGroup("Passes:")
    .option("--list-passes", "list the passes' names")
    .option("--help-passes", "describe each pass and its options")
    .optionsGroup("Checking:")
    .option("--check", "run the module before and after each pass, and fail if a result changes")
    .option("--allow-unchecked", "accept a change that --check could not compare");
  addXlaOptions(addInputOptions(addRunOptions(command, "Checking:"))).action(act);
}
