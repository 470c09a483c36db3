// Real XLA as an engine, through the user's JAX. It needs Node, so the rest of this folder loads only when it is used.
import type { GridOptions } from "../devices/grid.js";
import type { EvaluateOptions } from "../interp/index.js";
import type { Literal } from "../ir/literal.js";
import type { Module } from "../ir/module.js";
import type { HandoverOptions } from "./handover.js";
import type { Cluster } from "./protocol.js";

/** Where and how XLA runs. `timeout` holds for compiling, and for each call that runs. */
export interface XlaOptions extends HandoverOptions, GridOptions, Pick<EvaluateOptions, "timeout"> {
  /** A Python that has JAX. The default is `HLO_OPT_PYTHON`, or else `python3`. */
  readonly python?: string | undefined;
  /** `cpu`, `gpu` or `tpu`. The default is JAX's, or the CPU if that has too few devices. */
  readonly platform?: string | undefined;
  /** Added to `XLA_FLAGS`, as in `{ xla_dump_to: "dump" }`. */
  readonly flags?: Readonly<Record<string, string>> | undefined;
  /** Every process makes the same calls with the same arguments, and gets all the results. */
  readonly cluster?: Cluster | undefined;
}

/** The results of the last of several runs, and the seconds that each took on its devices. */
export interface TimedRuns {
  readonly results: readonly Literal[];
  readonly seconds: readonly number[];
}

/** A module that XLA has compiled, in a process of its own. */
export interface XlaExecutable {
  readonly platform: string;
  readonly compileSeconds: number;
  /** How many lists of arguments it takes. The partitions of a module that XLA partitions count as one. */
  readonly deviceCount: number;
  run(args: readonly Literal[]): Promise<Literal>;
  runOnDevices(args: readonly (readonly Literal[])[]): Promise<readonly Literal[]>;
  time(args: readonly (readonly Literal[])[], runs: number): Promise<TimedRuns>;
  /** It cannot run afterwards. */
  dispose(): Promise<void>;
}

/** Has the XLA of a Python with JAX compile a module. That process ends with `dispose`, or else with this one. */
export async function compileWithXla(module: Module, options: XlaOptions = {}): Promise<XlaExecutable> {
  const session = new (await import("./session.js")).XlaSession(options);
  try {
    const executable = await session.compile(module);
    const release = executable.dispose.bind(executable);
    return Object.assign(executable, { dispose: () => session.close().then(release) });
  } catch (error) {
    await session.close();
    throw error;
  }
}
