// The flags that choose what runs a module.
import { InvalidArgumentError, Option, type Command } from "commander";
import { UsageError } from "../io/diagnostics.js";
import { positiveWholeNumber, wholeNumber } from "./values.js";

const ENGINES = ["wasm", "interp", "xla"] as const;
export type EngineName = (typeof ENGINES)[number];

export interface EngineFlags {
  readonly engine?: EngineName;
  readonly against?: EngineName;
  readonly python?: string;
  readonly platform?: string;
  readonly coordinator?: string;
  readonly processes?: number;
  readonly processId?: number;
  readonly xla_disable_hlo_passes?: string;
  readonly xla_allow_excess_precision?: boolean;
  /** The `--xla_*` flags that the command does not know. */
  readonly otherXlaFlags?: ReadonlyMap<string, string>;
}

export const usesXla = ({ engine, against }: EngineFlags): boolean => engine === "xla" || against === "xla";

function hostAndPort(text: string): string {
  if (/^\S+:\d+$/.test(text)) return text;
  throw new InvalidArgumentError("Expected HOST:PORT.");
}

export const addEngineOptions = (command: Command, againstHelp: string): Command =>
  command
    .optionsGroup("Engines (with xla, any --xla_* flag goes to XLA):")
    .addOption(new Option("--engine <name>", "what runs the module; xla needs JAX").choices(ENGINES).default("wasm"))
    .addOption(new Option("--against <name>", againstHelp).choices(ENGINES))
    .option("--python <path>", "a Python that has JAX (default: HLO_OPT_PYTHON, or else python3)")
    .addOption(new Option("--platform <name>", "where XLA runs (default: JAX's choice)").choices(["cpu", "gpu", "tpu"]))
    .optionsGroup("Options:");

export const addClusterOptions = (command: Command): Command =>
  command
    .optionsGroup("XLA on several machines (give each the same command, but for --process-id):")
    .option("--coordinator <host:port>", "where process 0 listens for the others", hostAndPort)
    .option("--processes <count>", "how many there are", positiveWholeNumber)
    .option("--process-id <number>", "which this one is, counting from 0", wholeNumber)
    .optionsGroup("Options:");

export function ensureEngineUsage(flags: EngineFlags): void {
  const { engine, against, python, platform, coordinator, processes, processId } = flags;
  const cluster = [coordinator, processes, processId].filter((flag) => flag !== undefined);
  if (engine === against) throw new UsageError(`--against needs another engine than ${engine}`);
  if (!usesXla(flags) && (python !== undefined || platform !== undefined || cluster.length > 0)) {
    throw new UsageError("--python, --platform and the flags of a cluster need --engine=xla");
  }
  if (cluster.length % 3 !== 0)
    throw new UsageError("a cluster needs all of --coordinator, --processes and --process-id");
  if ((processId ?? 0) >= (processes ?? 1))
    throw new UsageError(`--process-id must be from 0 to ${(processes ?? 1) - 1}`);
}
