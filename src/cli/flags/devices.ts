// Apart from the simulation, so that a run on one device loads none of it.
import { Option, type Command } from "commander";
import { hasManualRegions, needsPartitioning } from "../../custom-calls/manual-regions.js";
import { gridOf } from "../../devices/grid.js";
import { ensure } from "../../ir/error.js";
import { deviceCount } from "../../ir/groups.js";
import type { Module } from "../../ir/module.js";
import { note } from "../io/terminal.js";
import { usesXla, type EngineFlags } from "./engines.js";
import { positiveWholeNumber, wholeNumber } from "./values.js";

export interface DeviceFlags {
  readonly replicas?: number;
  readonly partitions?: number;
  readonly traffic?: boolean;
  readonly failAfter?: number;
  readonly checkpoint?: string;
  readonly suspendAfter?: number;
  readonly resume?: string;
}

export const addDeviceOptions = (command: Command): Command =>
  command
    .optionsGroup("Several devices (a file name may hold {device}):")
    .option("--replicas <count>", "in place of the header's replica_count", positiveWholeNumber)
    .option("--partitions <count>", "in place of the header's num_partitions", positiveWholeNumber)
    .option("--traffic", "report each collective's messages and bytes, within and across the hosts of --topology")
    .option("--fail-after <number>", "make this transfer fail, counting from 1", positiveWholeNumber)
    .addOption(
      new Option("--checkpoint <file>", "save the run there on Ctrl-C or --suspend-after").conflicts([
        "findNan",
        "findInf",
      ]),
    )
    .option("--suspend-after <count>", "stop after this many collectives", wholeNumber)
    .addOption(
      new Option("--resume <file>", "go on from a checkpoint").conflicts([
        "arg",
        "args",
        "seed",
        "replicas",
        "partitions",
      ]),
    )
    .optionsGroup("Options:");

/** How many lists of arguments a run takes. The partitions of a `shard_map` share one, once XLA or we have cut it. */
export function argumentListCount(module: Module, flags: DeviceFlags & EngineFlags): number {
  const grid = gridOf(module, flags);
  const takesWholeArrays = usesXla(flags) ? hasManualRegions(module) : needsPartitioning(module, flags);
  return takesWholeArrays ? grid.replicaCount : deviceCount(grid);
}

/** Whether the module, or a flag, calls for several devices or for their simulation. */
export function needsDevices(module: Module, flags: DeviceFlags & EngineFlags): boolean {
  const { traffic, failAfter, checkpoint, suspendAfter, resume, partitions } = flags;
  const runsAsOne = gridOf(module, flags).partitionCount < module.header.partitionCount && !usesXla(flags);
  if (runsAsOne && partitions === undefined && resume === undefined) {
    note(
      "The module has shardings but nothing that crosses partitions, so it runs as one; --partitions overrides that.",
    );
  }
  return (
    argumentListCount(module, flags) > 1 ||
    [traffic, failAfter, checkpoint, suspendAfter, resume].some((flag) => flag !== undefined)
  );
}

/** The first of two files sets the devices, and on too few of them the second would quietly mean something else. */
export function ensureEnoughDevices(first: Module, second: Module, flags: DeviceFlags): void {
  const given = deviceCount(gridOf(first, flags));
  const needed = deviceCount(gridOf(second, flags));
  ensure(needed <= given, () => `the second module runs on ${needed} devices, but the first on ${given}`);
}
