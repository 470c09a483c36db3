import type { Command } from "commander";
import { printModule } from "../../ir/print/module.js";
import { extractModule } from "../../tools/extract.js";
import { wholeNumber } from "../flags/values.js";
import { addInputOptions, MODULE_HELP, readModule, type InputOptions } from "../io/input.js";
import { writeOutput } from "../io/output.js";

interface Options extends InputOptions {
  readonly depth?: number;
  readonly output?: string;
}

export function defineCommand(command: Command): void {
  command
    .argument("<file>", MODULE_HELP)
    .argument("<name>", "an instruction or a computation")
    .option("--depth <n>", "levels of operands to keep; the rest become parameters (default: all)", wholeNumber)
    .option("-o, --output <file>", "where to write the module (default: stdout)");
  addInputOptions(command).action(async (file: string, name: string, options: Options) => {
    writeOutput(options.output, printModule(extractModule(await readModule(file, options), name, options)));
  });
}
