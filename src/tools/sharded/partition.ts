// Makes a module with a `shard_map` fit to run.
import { partitionsOfRegions } from "../../custom-calls/manual-regions.js";
import type { GridOptions } from "../../devices/grid.js";
import { cloneModule } from "../../ir/copy.js";
import { ensure, fail, plural } from "../../ir/error.js";
import type { Module } from "../../ir/module.js";
import { runPasses } from "../../pipeline/run-passes.js";
import { WholeArrays } from "./whole-arrays.js";

export interface Partitioned {
  readonly module: Module;
  readonly whole: WholeArrays;
}

export interface PartitionOptions extends GridOptions {
  /** For a reference that owes nothing to the ways in which ops are cut. */
  readonly replicate?: boolean;
}

export function partitionedCopy(
  original: Module,
  { replicas, partitions, replicate = false }: PartitionOptions = {},
): Partitioned {
  const module = cloneModule(original);
  const replicaCount = replicas ?? module.header.replicaCount;
  const partitionCount = partitionsOfRegions(module, replicaCount);
  ensure(
    partitions === undefined || partitions === partitionCount,
    () =>
      `the module has a shard_map over a mesh of ${partitionCount}, but the run has ${plural(partitions ?? 0, "partition")}`,
  );
  module.setHeader({ replicaCount, partitionCount });
  runPasses(module, `spmd-partitioning{replicate=${replicate}}`);
  const whole = WholeArrays.of(module) ?? fail("a parameter's sharding gives the devices no plain pieces of its array");
  return { module, whole };
}
