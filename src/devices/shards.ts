// Putting an array together from the pieces that its sharding gives the devices.
import { copyBox, viewOf } from "../interp/strided.js";
import type { Instruction } from "../ir/instruction.js";
import { at, product, sameList } from "../ir/lists.js";
import { arrayLiteral, type ArrayLiteral } from "../ir/literal.js";
import type { Module } from "../ir/module.js";
import { arrayShape, coordinatesOf, isArray, leavesOf, type ArrayShape } from "../ir/shape.js";
import { tilesOfMesh, type Placement } from "../ir/sharding/placement.js";
import { shardingTree } from "../ir/sharding/sharding.js";
import { shardyAttributesOf, shardyMeshesOf } from "../ir/sharding/shardy.js";

function placementsOfLeaves(module: Module, instr: Instruction): readonly (Placement | undefined)[] | undefined {
  const { shardings } = shardyAttributesOf(instr);
  if (!shardings) return instr.sharding && shardingTree(instr.sharding, instr.shape)?.leaves;
  return shardings.map((sharding) => {
    const mesh = typeof sharding.mesh === "string" ? shardyMeshesOf(module).get(sharding.mesh) : sharding.mesh;
    return mesh && { ...sharding, kind: "mesh", mesh, manual: [] };
  });
}

/** Where each array of a value lies, if XLA's sharding or Shardy's tells. */
export function placementsOf(module: Module, instr: Instruction): (Placement | undefined)[] {
  const placements = placementsOfLeaves(module, instr);
  return leavesOf(instr.shape).flatMap((leaf, i) => (isArray(leaf) ? [placements?.[i]] : []));
}

/** The whole array, from the shard of each partition; nothing if they are not its shards. */
export function joinShards(
  shards: readonly ArrayLiteral[],
  { type, dims }: ArrayShape,
  placement: Placement,
): ArrayLiteral | undefined {
  const tiled = placement.kind === "mesh" ? tilesOfMesh(placement) : placement;
  if (tiled.kind !== "tiled" || tiled.devices.count !== shards.length || tiled.tiles.length !== dims.length) return;
  if (tiled.subgroups.some(({ kind }) => kind !== "replicated")) return;
  const shardDims = dims.map((size, d) => Math.ceil(size / at(tiled.tiles, d)));
  if (!shards.every(({ shape }) => shape.type === type && sameList(shape.dims, shardDims))) return;

  const whole = arrayLiteral(arrayShape(type, dims));
  const copies = shards.length / product(tiled.tiles);
  for (const [place, partition] of tiled.devices.ids().entries()) {
    const shard = shards[partition];
    if (!shard) return;
    const start = coordinatesOf(Math.floor(place / copies), tiled.tiles).map((tile, d) => tile * at(shardDims, d));
    // The last tiles are padded where the size does not divide.
    const box = shardDims.map((size, d) => Math.min(size, at(dims, d) - at(start, d)));
    if (box.every((size) => size > 0)) copyBox(box, viewOf(shard), viewOf(whole, start));
  }
  return whole;
}
