// The flags of every command that runs a module: its arguments, its limits and the tolerance on its results.
import { totalmem } from "node:os";
import { Option, type Command } from "commander";
import { byteCount, nonNegativeNumber, positiveNumber, positiveWholeNumber, repeated, wholeNumber } from "./values.js";

export interface RunOptions {
  readonly arg?: readonly string[];
  readonly args?: string;
  readonly seed?: number;
  readonly fillElided?: boolean;
  /** Only `run` has this flag. */
  readonly fillUnknown?: boolean;
  /** Only `run` and `precision` have `--no-native`. */
  readonly native?: boolean;
  readonly maxMemory?: number;
  readonly timeout?: number;
  readonly atol?: number;
  readonly rtol?: number;
}

/** Leaves the group of `heading` open. */
export const addArgumentOptions = (command: Command, heading: string): Command =>
  command
    .optionsGroup(heading)
    .option("--arg <value>", "once for each parameter: 'f32[2] {1, 2}', '{1, 2}' or a .npy file", repeated)
    .addOption(
      new Option("--args <file>", "all the arguments, from a .npz or .safetensors file or a snapshot").conflicts("arg"),
    )
    .option("--seed <number>", "seeds random arguments, rng and --fill-elided (default: 0)", wholeNumber)
    .option("--fill-elided", "give random values to the constants that the dump elided as {...}")
    .option(
      "--max-memory <size>",
      "refuse a run whose arrays take more (default: the machine's memory; 2G in a check)",
      byteCount,
    )
    .option("--timeout <seconds>", "end a run that takes longer (default: none; 30 in a check)", positiveNumber);

export const addRunOptions = (command: Command, heading: string): Command =>
  addArgumentOptions(command, heading)
    .option("--atol <number>", "the absolute error that a float may have", nonNegativeNumber)
    .option("--rtol <number>", "the relative error that a float may have", nonNegativeNumber)
    .optionsGroup("Options:");

export const threadsOption = (): Option =>
  new Option("--threads <count>", "threads for the wasm engine (default: one for each core, up to 16)").argParser(
    positiveWholeNumber,
  );

export const nativeOption = (): Option =>
  new Option("--no-native", "keep the wasm engine from compiling large kernels to native code");

export const memoryLimit = ({ maxMemory }: RunOptions): number =>
  maxMemory ?? Math.min(totalmem(), process.constrainedMemory() || Infinity);
