import { extname } from "node:path";
import { InvalidArgumentError, Option, type Command } from "commander";
import { FORMAT_WORDS } from "../../formats/names.js";
import { viewModule, type ViewOptions } from "../../tools/view/index.js";
import { addInputOptions, MODULE_HELP } from "../flags/formats.js";
import { addPassOptions, pipelineText, type PassOptions } from "../flags/passes.js";
import { repeated, wholeNumber } from "../flags/values.js";
import { UsageError } from "../io/diagnostics.js";
import { isFolder } from "../io/input.js";
import { loadModule, type ModuleOptions } from "../io/modules.js";
import { writeOutput } from "../io/output.js";
import { warn } from "../io/terminal.js";
import { loadPipeline } from "../passes/pipeline.js";
import { containingCrashes } from "../passes/plugins.js";

interface Options extends Omit<ModuleOptions, "format">, PassOptions, Pick<ViewOptions, "around" | "depth"> {
  readonly format?: readonly string[];
  readonly output?: string;
}

const FORMATS = ["html", "svg", "dot"] as const;

async function viewFolder(
  folder: string,
  format: ViewOptions["format"],
  options: Omit<Options, "format">,
): Promise<string> {
  if (pipelineText(options) !== undefined) throw new UsageError("a folder has XLA's passes; ours need a single file");
  const { chosenSeries, onlySeries, readerFor } = await import("../io/dump-folder.js");
  const { viewDumps } = await import("../../tools/view/dumps.js");
  const { around, depth } = options;
  const series = onlySeries(chosenSeries(folder, options), folder);
  return viewDumps(series, { ...(await readerFor(folder, options)), format, around, depth, onWarning: warn });
}

async function view(file: string, { format: words = [], ...options }: Options): Promise<void> {
  const { output, around, depth } = options;
  const format = [
    extname(output ?? "")
      .slice(1)
      .toLowerCase(),
    ...words,
  ]
    .flatMap((word) => FORMATS.filter((name) => name === word))
    .at(-1);
  const inputFormat = words.flatMap((word) => FORMAT_WORDS.get(word) ?? []).at(-1);
  if (!format) throw new UsageError("give -o a file that ends in .html, .svg or .dot, or name a --format");
  if (isFolder(file)) return writeOutput(output, await viewFolder(file, format, options));
  const pipeline = await loadPipeline(options);
  const passes = pipelineText(options) === undefined ? undefined : pipeline.passes;
  const running = { ...pipeline, passes, warn, instruments: [containingCrashes(pipeline.plugins)] };
  const module = await loadModule(file, { ...options, format: inputFormat });
  writeOutput(output, await viewModule(module, { ...running, format, around, depth, onWarning: warn }));
}

/** Here the flag names what is written as well as what is read, and its value tells which. */
const formatOption = (): Option =>
  new Option(
    "--format <format>",
    "html, svg or dot, for stdout or a file of another name; and, given again, the format of the input",
  ).argParser((word, earlier: readonly string[] | undefined) => {
    const choices = [...FORMATS, ...FORMAT_WORDS.keys()];
    if (choices.includes(word.toLowerCase())) return repeated(word.toLowerCase(), earlier);
    throw new InvalidArgumentError(`The choices are: ${choices.join(", ")}.`);
  });

export function defineCommand(command: Command): void {
  command
    .argument("<file>", `${MODULE_HELP}; or a folder of XLA's dumps`)
    .option("-o, --output <file>", "the .html, .svg or .dot file to write")
    .option("--around <name>", "draw only this instruction's neighbourhood, or open the page there")
    .option("--depth <n>", "how many edges the neighbourhood reaches (default: 3)", wholeNumber);
  addInputOptions(addPassOptions(command), formatOption()).action(view);
}
