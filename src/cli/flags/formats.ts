// The flags that say what is read from a file, and in which format a module is written.
import { InvalidArgumentError, Option, type Command } from "commander";
import type { Format } from "../../formats/format.js";
import { FORMAT_WORDS, moduleChoice } from "../../formats/names.js";
import { byteCount } from "./values.js";

export const MODULE_HELP = "HLO text, StableHLO text or one of XLA's protobufs, plain or gzipped; - is stdin";

function formatWord(text: string): Format {
  const format = FORMAT_WORDS.get(text.toLowerCase());
  if (format) return format;
  throw new InvalidArgumentError(`The formats of a module are: ${[...FORMAT_WORDS.keys()].join(", ")}.`);
}

const formatOption = (): Option =>
  new Option("--format <format>", "hlo, stablehlo, pb or pbtxt (default: told by the content)").argParser(formatWord);

const moduleOption = (help: string): Option =>
  new Option("--module <which>", help).argParser((word, earlier: readonly (number | string)[] | undefined) => [
    ...(earlier ?? []),
    moduleChoice(word),
  ]);

const addLimitsOfReading = (command: Command): Command =>
  command
    .option("--allow-unknown", "carry unknown opcodes and attributes along, as opaque instructions")
    .option("--max-file-size <size>", "refuse a larger file, also after unpacking (default: 1G)", byteCount)
    .optionsGroup("Options:");

/** The flags of every command that reads a module. */
export const addInputOptions = (command: Command, format = formatOption()): Command =>
  addLimitsOfReading(
    command
      .optionsGroup("Reading:")
      .addOption(format)
      .addOption(moduleOption("take this one of a file's modules: its number, from 1, or its name"))
      .option("--entry <function>", "the function of StableHLO to start from (default: main)")
      .option("--no-verify", "do not verify modules"),
  );

/** The flags of a command that reads only a folder of XLA's dumps. */
export const addFolderOptions = (command: Command): Command =>
  addLimitsOfReading(
    command.optionsGroup("Reading:").addOption(moduleOption("take this module: XLA's number for it, or its name")),
  );

/** The flag of every command that writes a module. */
export const toOption = (): Option =>
  new Option(
    "--to <format>",
    "hlo, stablehlo, pb or pbtxt (default: as -o ends, in .mlir, .pb or .pbtxt; or else hlo)",
  ).argParser(formatWord);
