// Whether a sharded module is still one program on whole arrays, or already that of one device.
import { hasManualRegions, knowsOfPartitions } from "../custom-calls/manual-regions.js";
import { allInstructions, WHOLE_SIGNATURE, type Module } from "../ir/module.js";
import { isSharded } from "../ir/sharding/shardy.js";

/** Whether `spmd-partitioning` wrote it. */
export const recordsWholes = ({ header }: Module): boolean => header.frontendAttributes?.has(WHOLE_SIGNATURE) ?? false;

/** Whether a module only says how it might be split. */
export function isUnpartitioned(module: Module): boolean {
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
