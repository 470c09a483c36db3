// How many devices a module runs on.
import { isUnpartitioned } from "../analysis/partitioned.js";
import { ensure } from "../ir/error.js";
import { deviceCount, type DeviceGrid } from "../ir/groups.js";
import type { Module } from "../ir/module.js";

const MAX_DEVICES = 2 ** 20;

export interface GridOptions {
  /** In place of the header's `replica_count`. */
  readonly replicas?: number | undefined;
  /** In place of the header's `num_partitions`. */
  readonly partitions?: number | undefined;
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
