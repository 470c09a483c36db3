import { HloError, resultOrFault } from "../../ir/error.js";
import type { Instruction } from "../../ir/instruction.js";
import type { Module } from "../../ir/module.js";
import { DeviceAxes } from "../../ir/sharding/device-axes.js";
import { printAxes } from "../../ir/sharding/placement.js";
import { leafShardings, withoutMetadata, type ArraySharding } from "../../ir/sharding/sharding.js";
import { shardyAttributesOf, shardyMeshesOf } from "../../ir/sharding/shardy.js";

function inMeshAxes(module: Module, sharding: ArraySharding): string | undefined {
  if (sharding.kind !== "tiled") return undefined;
  const { count } = sharding.devices;
  const mesh = [...shardyMeshesOf(module).values()].find(({ order }) => order.count === count);
  const system = mesh && DeviceAxes.over(count, [sharding], mesh);
  const use = system?.useIn(sharding);
  return use && system?.describe(use.split, use.unreduced);
}

function describeLeaves(module: Module, instr: Instruction): string[] {
  if (instr.sharding)
    return leafShardings(withoutMetadata(instr.sharding)).map((leaf) => inMeshAxes(module, leaf) ?? leaf.text);
  const { shardings, inShardings, outShardings } = shardyAttributesOf(instr);
  return (shardings ?? inShardings ?? outShardings ?? []).map(
    ({ dimensions }) => `[${dimensions.map((dimension) => printAxes(dimension, "")).join(", ")}]`,
  );
}

/** In the names of the mesh's axes, where the module has them. Empty if nothing is said. */
export function describeSharding(module: Module, instr: Instruction): string {
  const leaves = resultOrFault(() => describeLeaves(module, instr));
  return leaves instanceof HloError ? (instr.sharding?.text ?? "") : leaves.join(", ");
}
