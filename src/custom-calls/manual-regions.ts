// The manually sharded regions of `shard_map`, in which each device runs the body on its own shard.
import { HloError, plural, resultOrFault } from "../ir/error.js";
import { groupMode, type DeviceGrid } from "../ir/groups.js";
import { operandShapes, operandsOf, type Instruction } from "../ir/instruction.js";
import { allInstructions, calleesFirst, type Module } from "../ir/module.js";
import { oneOrTuple, sameShape } from "../ir/shape.js";
import type { ArraySharding } from "../ir/sharding/sharding.js";
import { shardyAttributesOf, shardyMeshesOf, type ShardySharding } from "../ir/sharding/shardy.js";
import { hasTargetTrait } from "./index.js";
import { NEEDS_PARTITIONING } from "./markers.js";

/** All the manual regions of a module, taken together. */
export interface ManualRegions {
  /** Their edges, the markers that state what enters, and all that runs inside. */
  readonly members: ReadonlySet<Instruction>;
  /** The calls of their bodies. */
  readonly bodyCalls: ReadonlySet<Instruction>;
  /** Whether the module provably means the same with the edges taken out. */
  readonly areTransparent: boolean;
}

/** Whether it asks which partition it is on, or talks to another. */
export const knowsOfPartitions = (instr: Instruction): boolean =>
  instr.opcode === "partition-id" ||
  (instr.hasTrait("collective") && instr.anyAttrs.channel_id !== undefined && !instr.anyAttrs.is_host_transfer);

const enters = (module: Module, instr: Instruction): boolean => hasTargetTrait(module, instr, "enters-manual-region");
const leaves = (module: Module, instr: Instruction): boolean => hasTargetTrait(module, instr, "leaves-manual-region");

export const isManualEdge = (module: Module, instr: Instruction): boolean =>
  enters(module, instr) || leaves(module, instr);

const edgesIn = (module: Module): Instruction[] =>
  module.computations.flatMap((graph) => graph.instructions().filter((instr) => isManualEdge(module, instr)));

/** Whether it has a `shard_map`, and so takes whole arrays however many devices run it. */
export const hasManualRegions = (module: Module): boolean => edgesIn(module).length > 0;

const largest = (counts: readonly number[]): number => counts.reduce((a, b) => Math.max(a, b), 0);

/** An attribute in a syntax that we cannot read states nothing. */
function readable<T>(read: () => readonly T[]): readonly T[] {
  const values = resultOrFault(read);
  return values instanceof HloError ? [] : values;
}

const specsOf = (edge: Instruction): readonly ShardySharding[] =>
  readable(() => {
    const { inShardings = [], outShardings = [] } = shardyAttributesOf(edge);
    return [...inShardings, ...outShardings];
  });

const shardingsOf = ({ sharding }: Instruction): readonly ArraySharding[] =>
  sharding?.kind === "tuple" ? sharding.leaves : sharding ? [sharding] : [];

function devicesUnder(sharding: ArraySharding): number {
  if (sharding.kind === "mesh") return sharding.mesh.order.count;
  return sharding.kind === "tiled" ? sharding.devices.count : 0;
}

/** The devices of the mesh, if a mesh or a sharding tells. */
function meshSize(module: Module, edges: readonly Instruction[]): number | undefined {
  const declared = readable(() => [...shardyMeshesOf(module).values()]);
  const inPlace = edges.flatMap(specsOf).flatMap(({ mesh }) => (typeof mesh === "string" ? [] : [mesh]));
  const ofMeshes = [...declared, ...inPlace].map(({ order }) => order.count);
  return largest([...ofMeshes, ...allInstructions(module).flatMap(shardingsOf).map(devicesUnder)]) || undefined;
}

export const meshSizeOf = (module: Module): number | undefined => meshSize(module, edgesIn(module));

/** The fewest partitions that hold every device that a collective names. */
function partitionsNamedBy({ attrs }: Instruction, replicaCount: number): number {
  if ("source_target_pairs" in attrs) return largest(attrs.source_target_pairs.flat()) + 1;
  if (!("replica_groups" in attrs)) return 1;
  const count = largest(attrs.replica_groups.groups.flat()) + 1;
  const mode = groupMode(attrs);
  if (mode === "flattened-id") return Math.ceil(count / replicaCount);
  return mode === "cross-partition" ? count : 1;
}

const changesShape = (edge: Instruction): boolean => !sameShape(edge.shape, oneOrTuple(operandShapes(edge)));

/** Whether each device holds a term of the value, so that equal shapes do not mean equal values. */
const sumsDevices = (edge: Instruction): boolean =>
  specsOf(edge).some(({ unreduced }) => unreduced.length > 0) ||
  [edge, ...operandsOf(edge)].flatMap(shardingsOf).some(isUnreduced);

function isUnreduced(sharding: ArraySharding): boolean {
  if (sharding.kind === "mesh") return sharding.unreduced.length > 0;
  if (sharding.kind === "tiled") return sharding.subgroups.some(({ kind }) => kind === "unreduced");
  return sharding.kind === "unreduced";
}

/** The devices of the mesh, or else as many as the header or a collective calls for. */
export function partitionsOfRegions(module: Module, replicaCount: number): number {
  const crossing = allInstructions(module).filter(knowsOfPartitions);
  const named = largest(crossing.map((instr) => partitionsNamedBy(instr, replicaCount)));
  return Math.max(named, meshSizeOf(module) ?? module.header.partitionCount);
}

/**
 * Whether it has a `shard_map` that one device cannot run on whole arrays. One that only communicates also runs as it
 * is, where the `partitions` are given.
 */
export function needsPartitioning(
  module: Module,
  { partitions }: { readonly partitions?: number | undefined } = {},
): boolean {
  const edges = edgesIn(module);
  if (edges.length === 0 || partitionsOfRegions(module, module.header.replicaCount) === 1) return false;
  if (edges.some(changesShape) || edges.some(sumsDevices)) return true;
  return partitions === undefined && allInstructions(module).some(knowsOfPartitions);
}

/** Throws if these devices would compute something else for a `shard_map` than those of its mesh do. */
export function ensureFitsManualRegions(module: Module, { replicaCount, partitionCount }: DeviceGrid): void {
  const edges = edgesIn(module);
  if (edges.length === 0) return;
  const size = meshSize(module, edges);
  const summing = size === 1 ? undefined : edges.find(sumsDevices);
  if (summing) throw module.errorAt(summing, new HloError(NEEDS_PARTITIONING));

  const first = allInstructions(module).find(knowsOfPartitions);
  if (!first) return;
  const needed = partitionsOfRegions(module, replicaCount);
  if (partitionCount === needed || (size === undefined && partitionCount > needed)) return;
  const cutting = edges.find(changesShape);
  if (cutting) throw module.errorAt(cutting, new HloError(NEEDS_PARTITIONING));
  const message =
    `it is in a shard_map over a mesh of ${needed}, but the run has ${plural(partitionCount, "partition")}; ` +
    `run with --partitions ${needed}, or put num_partitions=${needed} in the header`;
  throw module.errorAt(first, new HloError(message));
}

/** What `next` leads to from `starts`, up to the instructions at which it stops. */
function reachedFrom(
  starts: readonly Instruction[],
  next: (instr: Instruction) => readonly Instruction[],
  stopsAt: (instr: Instruction) => boolean,
): Instruction[] {
  const reached = new Set(starts);
  for (const instr of reached) for (const each of next(instr)) if (!stopsAt(each)) reached.add(each);
  return [...reached];
}

/** Nothing if the module has no `shard_map`. */
export function manualRegionsOf(module: Module): ManualRegions | undefined {
  const edges = edgesIn(module);
  if (edges.length === 0) return undefined;
  const isEntry = (instr: Instruction): boolean => enters(module, instr);
  const isExit = (instr: Instruction): boolean => leaves(module, instr);
  const isMarker = (instr: Instruction): boolean => hasTargetTrait(module, instr, "sharding-marker");
  const entries = edges.filter(isEntry);
  const exits = edges.filter(isExit);
  const between = [
    ...reachedFrom(entries, (instr) => instr.users(), isExit),
    ...reachedFrom(exits, operandsOf, isEntry),
  ];
  const inside = [
    ...between,
    ...allInstructions({ computations: calleesFirst(between.flatMap(({ callees }) => callees)) }),
  ];
  // An effect happens once on each device. That of a call is found among the instructions of its callee.
  const showsDevices = (instr: Instruction): boolean =>
    knowsOfPartitions(instr) || (instr.op.isEffectful(instr.anyAttrs) && !isMarker(instr));
  const isSameOnAnyMesh = !edges.some(sumsDevices) && !inside.some(showsDevices);
  const passesOn = (instr: Instruction): boolean => isMarker(instr) || instr.opcode === "get-tuple-element";
  const besideEdges = [
    ...reachedFrom(entries, (instr) => (passesOn(instr) ? instr.users() : []), isExit),
    ...reachedFrom(exits, (instr) => (passesOn(instr) ? operandsOf(instr) : []), isEntry),
  ];
  return {
    bodyCalls: new Set(besideEdges.filter(({ opcode }) => opcode === "call")),
    // Without Shardy, an entry learns how to cut its operand from that operand's sharding.
    members: new Set([...inside, ...entries.filter(({ sharding }) => sharding).flatMap(operandsOf)]),
    areTransparent: !edges.some(changesShape) && (isSameOnAnyMesh || meshSize(module, edges) === 1),
  };
}
