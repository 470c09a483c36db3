import type { Command } from "commander";
import { printModule } from "../../ir/print/module.js";
import { verifyModule } from "../../ir/verify/index.js";
import { builtInPasses, runPasses } from "../../passes/registry.js";
import { parsePipeline } from "../../rewrite/pipeline-syntax.js";
import { inSource } from "../diagnostics.js";
import { addInputOptions, readModule, type InputOptions } from "../input.js";
import { formatTable, writeOutput } from "../output.js";
import { COMMANDS } from "./index.js";

interface Options extends InputOptions {
  readonly passes?: string;
  readonly output?: string;
}

async function transform(file: string, options: Options): Promise<void> {
  const passes = inSource("--passes", () => parsePipeline(options.passes ?? "", builtInPasses));
  const module = await readModule(file, options);
  if (runPasses(module, passes) && options.verify) verifyModule(module);
  writeOutput(options.output, printModule(module));
}

export function defineCommand(command: Command): void {
  const commands = COMMANDS.map(({ name, summary }) => [`  ${name}`, summary]);
  command
    .description("Read a module of XLA's HLO text, run passes on it and print it.")
    .argument("<file>", "the module; - is stdin")
    .option("--passes <pipeline>", "passes to run, as in 'algsimp{exact},fixpoint(cse,dce)'")
    .option("-o, --output <file>", "where to write the result (default: stdout)")
    .addHelpText("after", `\nCommands, each with its own --help:\n${formatTable(commands, "ll")}`);
  addInputOptions(command).action(transform);
}
