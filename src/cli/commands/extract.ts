import type { Command } from "commander";
import { writeModule } from "../../formats/write.js";
import { extractModule } from "../../tools/extract.js";
import { addInputOptions, MODULE_HELP, toOption } from "../flags/formats.js";
import { wholeNumber } from "../flags/values.js";
import { chosenInput, ensureNothingLost, type ModuleOptions } from "../io/modules.js";
import { outputFormat, writeOutput, type OutputOptions } from "../io/output.js";

interface Options extends ModuleOptions, OutputOptions {
  readonly depth?: number;
}

export function defineCommand(command: Command): void {
  command
    .argument("<file>", MODULE_HELP)
    .argument("<name>", "an instruction or a computation")
    .option("--depth <n>", "levels of operands to keep; the rest become parameters (default: all)", wholeNumber)
    .option("-o, --output <file>", "where to write the module (default: stdout)")
    .addOption(toOption());
  addInputOptions(command).action(async (file: string, name: string, options: Options) => {
    const format = outputFormat(options);
    const input = await chosenInput(file, options);
    const snapshot = await input.read(options);
    ensureNothingLost(file, input, snapshot, options);
    const extracted = extractModule(snapshot.module, name, options);
    writeOutput(options.output, await writeModule(extracted, { format }));
  });
}
