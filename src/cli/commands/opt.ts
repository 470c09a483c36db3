import type { Command } from "commander";
import { suggestion } from "../../ir/error.js";
import type { Module } from "../../ir/module.js";
import { printModule } from "../../ir/print/module.js";
import type { Dumper } from "../../tools/xla/dumper.js";
import {
  addInstrumentOptions,
  addPassOptions,
  pipelineText,
  type InstrumentOptions,
  type PassOptions,
} from "../flags/passes.js";
import { addRunOptions, type RunOptions } from "../flags/run.js";
import { addXlaOptions, printOptionsOf, type XlaOptions } from "../flags/xla.js";
import { UsageError } from "../io/diagnostics.js";
import { addInputOptions, MODULE_HELP, moduleFromText, readText, SMALL_TEXT, type InputOptions } from "../io/input.js";
import { ensureCanWrite, formatTable, print, writeOutput } from "../io/output.js";
import { showProgress, warn } from "../io/terminal.js";
import { COMMANDS } from "./index.js";

interface Options extends InputOptions, PassOptions, InstrumentOptions, RunOptions, XlaOptions {
  readonly output?: string;
  readonly check?: boolean;
  readonly allowUnchecked?: boolean;
  readonly listPasses?: boolean;
  readonly helpPasses?: boolean;
}

/** What to do to each module. The passes, and the interpreter, are loaded only if they are needed. */
async function loadTransform(options: Options): Promise<(module: Module, dumper?: Dumper) => Promise<void>> {
  const { applyPipeline, loadPipeline } = await import("../passes/pipeline.js");
  const pipeline = await loadPipeline(options);
  return async (module, dumper) => {
    const check = options.check
      ? await (await import("../passes/check.js")).startCheck(module, pipeline, options)
      : undefined;
    const instruments = [check?.instrument, dumper?.instrument].filter((each) => each !== undefined);
    applyPipeline(module, pipeline, options, { instruments, printOptions: printOptionsOf(options) });
    check?.finish();
  };
}

async function transformFile(file: string, options: Options): Promise<void> {
  const hasPasses = pipelineText(options) !== undefined;
  if (options.emitProto) throw new UsageError("--emit-proto is not supported: hlo-opt writes only HLO text");
  if (options.check && !pipelineText(options)?.trim()) throw new UsageError("--check needs --passes or -O");
  if (!options.check && options.allowUnchecked) throw new UsageError("--allow-unchecked is for --check");
  if (!options.check && (options.arg || options.args)) {
    throw new UsageError("arguments are for --check; to run a module, use hlo-opt run");
  }
  if (!hasPasses && (options.platform ?? "transforms") !== "transforms") {
    warn(`there is no ${options.platform} backend here, so the module is printed as it is; -O simplifies it`);
  }
  ensureCanWrite(options.output);
  const transform = hasPasses ? await loadTransform(options) : undefined;
  const whole = await readText(file, options);
  if (whole.length > SMALL_TEXT && !options.check) (await import("../io/jit.js")).inlineLess();
  const pieces = options.splitInputFile
    ? (await import("../../tools/xla/split-input.js")).splitInput(whole)
    : [{ text: whole, firstLine: 1 }];
  const outputs: string[] = [];
  for (const { text, firstLine } of pieces) {
    const module = await moduleFromText(text, file, options, firstLine);
    const isDumped = options.xla_dump_to || options.xla_dump_hlo_pass_re;
    const dumper = isDumped
      ? (await import("../passes/dumps.js")).startDumping(module, outputs.length, options)
      : undefined;
    await transform?.(module, dumper);
    dumper?.finish();
    showProgress("printing");
    outputs.push(printModule(module, printOptionsOf(options)));
  }
  writeOutput(options.output, outputs.join("\n"));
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
    .description("Read a module of XLA's HLO text, run passes on it and print it.")
    .argument("[file...]", MODULE_HELP)
    .option("-o, --output <file>", "where to write the result (default: stdout)")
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
