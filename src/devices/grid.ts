// How many devices a module runs on.
import { hasManualRegions, knowsOfPartitions } from "../custom-calls/manual-regions.js";
import { ensure } from "../ir/error.js";
import { deviceCount, type DeviceGrid } from "../ir/groups.js";
import { allInstructions, WHOLE_SIGNATURE, type Module } from "../ir/module.js";
import { isSharded } from "../ir/sharding/shardy.js";

const MAX_DEVICES = 2 ** 20;

export interface GridOptions {
  /** In place of the header's `replica_count`. */
  readonly replicas?: number | undefined;
  /** In place of the header's `num_partitions`. */
  readonly partitions?: number | undefined;
}

const recordsWholes = ({ header }: Module): boolean => header.frontendAttributes?.has(WHOLE_SIGNATURE) ?? false;

/** Whether a module only says how it might be split, and is still one program on whole arrays. */
function isUnpartitioned(module: Module): boolean {
  const all = allInstructions(module);
  return !recordsWholes(module) && all.some(isSharded) && !all.some(knowsOfPartitions);
}

/** Whether it is the program of one partition among several. The header has `num_partitions` from the start. */
export function isPartitioned(module: Module): boolean {
  if (module.header.partitionCount === 1 || hasManualRegions(module)) return false;
  return (
    recordsWholes(module) || module.entry.name.endsWith("_spmd") || allInstructions(module).some(knowsOfPartitions)
  );
}

export function checkedGrid(replicaCount: number, partitionCount: number): DeviceGrid {
  const grid = { replicaCount, partitionCount };
  ensure(
    [replicaCount, partitionCount].every((count) => Number.isInteger(count) && count >= 1) &&
      deviceCount(grid) <= MAX_DEVICES,
    () =>
      `cannot run ${replicaCount} replicas of ${partitionCount} partitions: from 1 to ${MAX_DEVICES} devices are possible`,
  );
  return grid;
}

/** The options, or else the header. A module that is not yet partitioned has one partition. */
export function gridOf(module: Module, { replicas, partitions }: GridOptions = {}): DeviceGrid {
  const { replicaCount, partitionCount } = module.header;
  return checkedGrid(
    replicas ?? replicaCount,
    partitions ?? (partitionCount > 1 && isUnpartitioned(module) ? 1 : partitionCount),
  );
}
