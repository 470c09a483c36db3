import { checkArguments } from "../interp/arguments.js";
import { labelled } from "../interp/evaluate.js";
import { ensure, HloError, plural } from "../ir/error.js";
import { deviceCount } from "../ir/groups.js";
import { at } from "../ir/lists.js";
import type { Literal } from "../ir/literal.js";
import type { Module } from "../ir/module.js";
import { Cluster, type DeviceOptions } from "./cluster.js";
import { checkedGrid, gridOf } from "./grid.js";
import { restoreCluster } from "./restore.js";
import { saveCluster } from "./save.js";
import type { Traffic } from "./traffic.js";

export type { DeviceOptions };

/** When a run should stop and wait to be resumed. */
export interface Suspension {
  /** After this many more collectives. Those that separate groups complete side by side count as one. */
  readonly suspendAfter?: number | undefined;
  /** After about this many seconds, between any two instructions. */
  readonly suspendAfterSeconds?: number | undefined;
}

/** A run of a module on simulated devices. It is made suspended, before its first instruction. */
export class DeviceRun {
  readonly deviceCount: number;
  #cluster: Cluster | undefined;
  #state: DeviceRun["state"] = "suspended";
  #outcomes: readonly (Literal | HloError)[] = [];
  #traffic: readonly Traffic[] = [];
  #collectives = 0;

  private constructor(cluster: Cluster) {
    this.#cluster = cluster;
    this.deviceCount = cluster.machines.length;
  }

  /** `args` has a list for each device, and device `replica * partitions + partition` gets its own. */
  static start(module: Module, args: readonly (readonly Literal[])[], options: DeviceOptions = {}): DeviceRun {
    // A partitioned module with no collective looks like one that is not yet partitioned; the arguments tell which.
    const asked = checkedGrid(
      options.replicas ?? module.header.replicaCount,
      options.partitions ?? module.header.partitionCount,
    );
    const grid = args.length === deviceCount(asked) ? asked : gridOf(module, options);
    ensure(
      args.length === deviceCount(grid),
      () =>
        `the run has ${plural(grid.replicaCount, "replica")} of ${plural(grid.partitionCount, "partition")}, ` +
        `but there are arguments for ${plural(args.length, "device")}`,
    );
    args.forEach((own, device) => checkArguments(module, own, args.length > 1 ? `device ${device}: ` : ""));
    const cluster = new Cluster(module, grid, options);
    cluster.machines.forEach((machine, device) =>
      machine.enter(machine.context.planOf(module.entry), at(args, device)),
    );
    return new DeviceRun(cluster);
  }

  /** The run that `checkpoint` saved. The device counts, `seed` and `fillElided` are the saved ones. */
  static restore(module: Module, checkpoint: Uint8Array, options: DeviceOptions = {}): DeviceRun {
    return new DeviceRun(restoreCluster(module, checkpoint, options));
  }

  get state(): "suspended" | "running" | "finished" | "failed" | "discarded" {
    return this.#state;
  }

  /** How many collectives have completed since the run was started or restored. */
  get collectives(): number {
    return this.#collectives;
  }

  /** What each instruction has sent since the run was started or restored. */
  get traffic(): readonly Traffic[] {
    return this.#cluster?.traffic.report ?? this.#traffic;
  }

  /** Once the run has finished or failed, how each device ended: with its result, or with the error. */
  get outcomes(): readonly (Literal | HloError)[] {
    ensure(
      this.#state === "finished" || this.#state === "failed",
      () => `the run has no outcome, as it is ${this.#state}`,
    );
    return this.#outcomes;
  }

  /** Goes on. Gives each device's result, or undefined if the run is suspended again; throws if it fails. */
  resume({ suspendAfter = Infinity, suspendAfterSeconds = Infinity }: Suspension = {}): Literal[] | undefined {
    const cluster = this.#suspended("resume");
    const last = this.#collectives + suspendAfter;
    const pauseAt = performance.now() + suspendAfterSeconds * 1000;
    const resultsOf = ({ machines, module }: Cluster): (Literal | undefined)[] =>
      machines.map(({ result }) => result && labelled(result, module.entry.root.shape));
    this.#state = "running";
    try {
      for (;;) {
        // A run that has met its fault is past saving, and goes on to its end.
        const isDue = this.#collectives >= last && !cluster.hasFault;
        if (isDue || !cluster.compute(cluster.hasFault ? Infinity : pauseAt)) {
          if (cluster.hasFault) continue;
          this.#state = "suspended";
          return undefined;
        }
        if (!cluster.communicate()) break;
        this.#collectives++;
      }
      cluster.ensureFinished();
    } catch (error) {
      if (error instanceof HloError) this.#outcomes = resultsOf(cluster).map((result) => result ?? error);
      this.#end("failed");
      throw error;
    }
    const results = resultsOf(cluster).filter((result) => result !== undefined);
    this.#outcomes = results;
    this.#end("finished");
    return results;
  }

  /** A suspended run as bytes, which `restore` reads in any process. The run stays suspended. */
  checkpoint(): Uint8Array {
    return saveCluster(this.#suspended("save"));
  }

  /** Gives up a suspended run, and frees its values. */
  discard(): void {
    this.#suspended("discard");
    this.#end("discarded");
  }

  #suspended(verb: string): Cluster {
    ensure(
      this.#state === "suspended" && this.#cluster !== undefined,
      () => `cannot ${verb} a run that is ${this.#state}, not suspended`,
    );
    return this.#cluster;
  }

  #end(state: "finished" | "failed" | "discarded"): void {
    this.#state = state;
    this.#traffic = this.traffic;
    this.#cluster = undefined;
  }
}

/** Runs a module on simulated devices, each with its own arguments, and gives each one's result. */
export function evaluateOnDevices(
  module: Module,
  args: readonly (readonly Literal[])[],
  options: DeviceOptions = {},
): Literal[] {
  return DeviceRun.start(module, args, options).resume()!;
}
