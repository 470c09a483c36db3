// On how many devices XLA runs a module, and whether it partitions it first.
import { hasManualRegions, meshSizeOf } from "../custom-calls/manual-regions.js";
import { checkedGrid, gridOf, type GridOptions } from "../devices/grid.js";
import type { DeviceGrid } from "../ir/groups.js";
import { allInstructions, type Module } from "../ir/module.js";
import { isShardyKey } from "../ir/sharding/shardy.js";
import type { Partitioner } from "./protocol.js";

export interface Launch {
  readonly grid: DeviceGrid;
  /** With one, the module takes and gives whole arrays, and each replica's partitions share them. */
  readonly partitioner: Partitioner | undefined;
}

function partitionerOf(module: Module): Partitioner {
  const annotated = [module.header, ...allInstructions(module)];
  return annotated.some(({ frontendAttributes }) => frontendAttributes?.filter(isShardyKey)) ? "shardy" : "gspmd";
}

export function launchOf(module: Module, options: GridOptions): Launch {
  const grid = gridOf(module, options);
  if (grid.partitionCount > 1 && !hasManualRegions(module)) return { grid, partitioner: undefined };
  // A compiled module that runs as one has shardings that tell of arrays it no longer holds.
  const { isScheduled, partitionCount } = module.header;
  const wanted = isScheduled ? 1 : Math.max(partitionCount, hasManualRegions(module) ? (meshSizeOf(module) ?? 1) : 1);
  return { grid: checkedGrid(grid.replicaCount, options.partitions ?? wanted), partitioner: partitionerOf(module) };
}

/** How many devices take arguments of their own, and so have results of their own. */
export const partsIn = ({ grid, partitioner }: Launch): number =>
  grid.replicaCount * (partitioner ? 1 : grid.partitionCount);
