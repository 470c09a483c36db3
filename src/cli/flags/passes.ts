// Apart from the pipeline, so that a command can declare these flags without loading any pass.
import { Option, type Command } from "commander";
import { repeated } from "./values.js";

/** The flags that `addPassOptions` adds. */
export interface PassOptions {
  readonly passes?: string;
  readonly O?: boolean;
  readonly plugin?: readonly string[];
  readonly topology?: string;
}

/** The flags that `addInstrumentOptions` adds. */
export interface InstrumentOptions {
  readonly verifyEach?: boolean;
  readonly printAfterAll?: boolean;
  readonly printChanged?: boolean;
  readonly timePasses?: boolean;
  readonly xla_disable_hlo_passes?: string;
}

export const pluginOption = (): Option =>
  new Option(
    "--plugin <file>",
    "add the passes and custom-call targets that a JavaScript or TypeScript module exports (repeatable)",
  ).argParser(repeated);

export const topologyOption = (): Option =>
  new Option("--topology <hosts>", "devices on each host, as 4,4,6,8 or 4x8, or a rank table's file");

/** The flags that say which passes run. */
export const addPassOptions = (command: Command): Command =>
  command
    .optionsGroup("Passes:")
    .option("--passes <pipeline>", "passes to run, as in 'algsimp{exact},fixpoint(cse,dce)'")
    .addOption(new Option("-O", "short for --passes=optimize").conflicts("passes"))
    .addOption(pluginOption())
    .addOption(topologyOption())
    .optionsGroup("Options:");

/** The flags that watch passes as they run. */
export const addInstrumentOptions = (command: Command): Command =>
  command
    .optionsGroup("Passes:")
    .option("--verify-each", "verify after each pass")
    .option("--print-after-all", "print the module to stderr after each pass")
    .option("--print-changed", "print a diff to stderr after each pass that changes the module")
    .option("--time-passes", "report each pass's time, instruction counts and rules fired")
    .option("--xla_disable_hlo_passes <names>", "skip these passes, wherever they would run")
    .optionsGroup("Options:");

export const pipelineText = ({ passes, O }: PassOptions): string | undefined => (O ? "optimize" : passes);
