// Cutting an array into the pieces that its sharding gives the devices, and putting it together again.
import { compareLiterals } from "../interp/compare.js";
import { copyBox, offsetOf, viewOf } from "../interp/strided.js";
import type { Instruction } from "../ir/instruction.js";
import { at, invert, isPermutation, product, range, sameList } from "../ir/lists.js";
import { arrayLiteral, type ArrayLiteral } from "../ir/literal.js";
import type { Module } from "../ir/module.js";
import { printElement } from "../ir/print/literal.js";
import { remembered } from "../ir/remembered.js";
import { arrayShape, coordinatesOf, isArray, leavesOf, stridesOf, type ArrayShape } from "../ir/shape.js";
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

/** The dimensions of every shard, and by partition the corner at which its shard starts in the whole array. */
interface Cut {
  readonly dims: readonly number[];
  readonly corners: readonly (readonly number[])[];
}

const asTiles = (placement: Placement): Placement => (placement.kind === "mesh" ? tilesOfMesh(placement) : placement);

/** Nothing if the placement does not give each of `count` partitions a plain piece of the array. */
function cutOf(dims: readonly number[], placement: Placement, count: number): Cut | undefined {
  const tiled = asTiles(placement);
  if (tiled.kind === "replicated" || (tiled.kind === "maximal" && tiled.device < count)) {
    return { dims, corners: range(count).map(() => dims.map(() => 0)) };
  }
  if (tiled.kind !== "tiled" || tiled.devices.count !== count || tiled.tiles.length !== dims.length) return;
  const partitions = tiled.devices.ids();
  if (tiled.subgroups.some(({ kind }) => kind !== "replicated") || !isPermutation(partitions, count)) return;
  const shardDims = dims.map((size, d) => Math.ceil(size / at(tiled.tiles, d)));
  const copies = count / product(tiled.tiles);
  const cornerAt = (place: number): number[] =>
    coordinatesOf(Math.floor(place / copies), tiled.tiles).map((tile, d) => tile * at(shardDims, d));
  return { dims: shardDims, corners: invert(partitions).map(cornerAt) };
}

/** The part of a shard that holds values. The last ones are padded where the size does not divide. */
const filledPart = (shard: readonly number[], whole: readonly number[], corner: readonly number[]): number[] =>
  shard.map((size, d) => Math.max(Math.min(size, at(whole, d) - at(corner, d)), 0));

/** The `filledPart` on each partition, or nothing where its copy of an array that lies on one device does not count. */
export function filledParts(whole: readonly number[], placement: Placement, count: number): (number[] | undefined)[] {
  const { dims, corners } = cutOf(whole, placement, count)!;
  return corners.map((corner, partition) =>
    placement.kind === "maximal" && placement.device !== partition ? undefined : filledPart(dims, whole, corner),
  );
}

/** The dimensions of the array that has such shards: `likely`, if those do, or else those that need no padding. */
export function wholeDimsOf(
  shard: readonly number[],
  placement: Placement,
  count: number,
  likely: readonly number[] = [],
): readonly number[] | undefined {
  const tiled = asTiles(placement);
  const even = shard.map((size, d) => size * (tiled.kind === "tiled" ? (tiled.tiles[d] ?? 1) : 1));
  return [likely, even].find((whole) => {
    const cut = cutOf(whole, placement, count);
    return cut && sameList(cut.dims, shard);
  });
}

/** The shard of each of `count` partitions, padded with zeros; nothing if the placement gives none. */
export function cutShards(whole: ArrayLiteral, placement: Placement, count: number): ArrayLiteral[] | undefined {
  const { type, dims } = whole.shape;
  const cut = cutOf(dims, placement, count);
  return cut?.corners.map((corner) => {
    if (sameList(cut.dims, dims) && corner.every((start) => start === 0)) return whole;
    const shard = arrayLiteral(arrayShape(type, cut.dims));
    const box = filledPart(cut.dims, dims, corner);
    if (!box.includes(0)) copyBox(box, viewOf(whole, corner), viewOf(shard));
    return shard;
  });
}

/** The whole array, from the shard of each partition; nothing if they are not its shards. */
export function joinShards(
  shards: readonly ArrayLiteral[],
  { type, dims }: ArrayShape,
  placement: Placement,
): ArrayLiteral | undefined {
  const cut = cutOf(dims, placement, shards.length);
  if (!cut || !shards.every(({ shape }) => shape.type === type && sameList(shape.dims, cut.dims))) return;
  if (placement.kind === "maximal") return shards[placement.device];
  if (cut.corners.every((corner) => corner.every((start) => start === 0))) return shards[0];
  const whole = arrayLiteral(arrayShape(type, dims));
  cut.corners.forEach((corner, partition) => {
    const box = filledPart(cut.dims, dims, corner);
    if (!box.includes(0)) copyBox(box, viewOf(at(shards, partition)), viewOf(whole, corner));
  });
  return whole;
}

/** An element of a whole array, of which two partitions hold different values. */
export interface Discord {
  readonly index: readonly number[];
  readonly holders: readonly { readonly partition: number; readonly value: string }[];
}

function withoutPadding(shard: ArrayLiteral, box: readonly number[]): ArrayLiteral {
  if (sameList(box, shard.shape.dims)) return shard;
  const part = arrayLiteral(arrayShape(shard.shape.type, box));
  copyBox(box, viewOf(shard), viewOf(part));
  return part;
}

/** For shards that can be joined. Any NaN agrees with any other. */
export function firstDiscord(
  shards: readonly ArrayLiteral[],
  whole: readonly number[],
  placement: Placement,
): Discord | undefined {
  if (placement.kind === "maximal") return undefined;
  const { dims, corners } = cutOf(whole, placement, shards.length)!;
  const firstHolders = new Map<string, number>();
  for (const [partition, corner] of corners.entries()) {
    const first = remembered(firstHolders, corner.join(), () => partition);
    if (at(shards, first).data === at(shards, partition).data) continue;
    const partOn = (holder: number): ArrayLiteral =>
      withoutPadding(at(shards, holder), filledPart(dims, whole, corner));
    const index = compareLiterals(partOn(partition), partOn(first)).difference?.index;
    if (!index) continue;
    const valueOn = (holder: number): string => printElement(at(shards, holder), offsetOf(index, stridesOf(dims)));
    return {
      index: index.map((place, d) => place + at(corner, d)),
      holders: [first, partition].map((holder) => ({ partition: holder, value: valueOn(holder) })),
    };
  }
  return undefined;
}
