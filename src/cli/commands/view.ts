import { extname } from "node:path";
import { Option, type Command } from "commander";
import { viewModule, type ViewOptions } from "../../tools/view/index.js";
import { addPassOptions, pipelineText, type PassOptions } from "../flags/passes.js";
import { wholeNumber } from "../flags/values.js";
import { UsageError } from "../io/diagnostics.js";
import { addInputOptions, MODULE_HELP, readModule, type InputOptions } from "../io/input.js";
import { writeOutput } from "../io/output.js";
import { warn } from "../io/terminal.js";
import { loadPipeline } from "../passes/pipeline.js";
import { containingCrashes } from "../passes/plugins.js";

interface Options extends InputOptions, PassOptions, Pick<ViewOptions, "format" | "around" | "depth"> {
  readonly output?: string;
}

const FORMATS = ["html", "svg", "dot"] as const;

async function view(file: string, options: Options): Promise<void> {
  const { output, around, depth } = options;
  const format = options.format ?? FORMATS.find((name) => `.${name}` === extname(output ?? "").toLowerCase());
  if (!format) throw new UsageError("give -o a file that ends in .html, .svg or .dot, or name a --format");
  const pipeline = await loadPipeline(options);
  const passes = pipelineText(options) === undefined ? undefined : pipeline.passes;
  const running = { ...pipeline, passes, warn, instruments: [containingCrashes(pipeline.plugins)] };
  const module = await readModule(file, options);
  writeOutput(output, await viewModule(module, { ...running, format, around, depth, onWarning: warn }));
}

export function defineCommand(command: Command): void {
  command
    .argument("<file>", MODULE_HELP)
    .option("-o, --output <file>", "the .html, .svg or .dot file to write")
    .addOption(new Option("--format <format>", "the format, for stdout or a file of another name").choices(FORMATS))
    .option("--around <name>", "draw only this instruction's neighbourhood, or open the page there")
    .option("--depth <n>", "how many edges the neighbourhood reaches (default: 3)", wholeNumber);
  addInputOptions(addPassOptions(command)).action(view);
}
