// The `sharding` of an instruction: a placement for an array, or one for each array of a tuple.
import { range } from "../lists.js";
import { ShapeTree } from "../shape-tree.js";
import { joinIndexed, leavesOf, type Shape } from "../shape.js";
import { printPlacement, simplestPlacement, type Placement } from "./placement.js";

/** What a sharding may say besides where the array lies. */
export interface ShardingNotes {
  /** `shard_as 1`: instructions of one group are to be sharded the same, or alike. */
  readonly group?: { readonly kind: "shard_as" | "shard_like"; readonly id: number } | undefined;
  /** Each `{op_name=…}` that it came from, as text. */
  readonly metadata?: readonly string[] | undefined;
}

/** The sharding of one array. Test its `kind`. */
export type ArraySharding = Placement & ShardingNotes & { readonly text: string };

/** A sharding for each leaf of a tuple, however deep. */
export interface TupleSharding {
  readonly kind: "tuple";
  readonly leaves: readonly ArraySharding[];
  readonly text: string;
}

/** How a value is split among devices. It is immutable; `text` is as XLA prints it, and `sameSharding` compares. */
export type Sharding = ArraySharding | TupleSharding;

function printArraySharding(placement: Placement, { group, metadata = [] }: ShardingNotes): string {
  const head = printPlacement(placement) + (group ? ` ${group.kind} ${group.id}` : "");
  if (metadata.length === 0) return `{${head}}`;
  const list = `{${metadata.join(", ")}}`;
  const isNamed = placement.kind === "mesh" || (placement.kind === "maximal" && placement.meshForm);
  return isNamed ? `{${head}, metadata=${list}}` : `{${head} metadata=${metadata.length > 1 ? list : metadata[0]}}`;
}

/** The sharding of an array that lies so. */
export function arraySharding(placement: Placement, notes: ShardingNotes = {}): ArraySharding {
  const { group, metadata } = notes;
  return { ...placement, group, metadata, text: printArraySharding(placement, notes) };
}

/** The sharding of a tuple whose leaves have these. */
export function tupleSharding(leaves: readonly ArraySharding[]): TupleSharding {
  return { kind: "tuple", leaves, text: `{${joinIndexed(leaves.map(({ text }) => text))}}` };
}

/** One sharding on a tuple stands for each of its arrays. XLA gives an empty tuple one. */
export function spreadSharding(sharding: Sharding, shape: Shape): Sharding {
  if (shape.type !== "tuple" || sharding.kind === "tuple") return sharding;
  return tupleSharding(range(leavesOf(shape).length || 1).map(() => sharding));
}

/** The shardings in a tuple's, or the one that is not a tuple's. */
export const leafShardings = (sharding: Sharding): readonly ArraySharding[] =>
  sharding.kind === "tuple" ? sharding.leaves : [sharding];

/** The sharding of each leaf of a value of this shape; nothing if their numbers differ. */
export function shardingTree(sharding: Sharding, shape: Shape): ShapeTree<ArraySharding> | undefined {
  const leaves = leafShardings(spreadSharding(sharding, shape));
  return leaves.length === leavesOf(shape).length ? new ShapeTree(shape, leaves) : undefined;
}

/** The inverse of `shardingTree`; nothing for a tuple with no leaves. */
export function shardingOfTree({ shape, leaves }: ShapeTree<ArraySharding>): Sharding | undefined {
  return shape.type === "tuple" && leaves.length > 0 ? tupleSharding(leaves) : leaves[0];
}

export function withoutMetadata(sharding: Sharding): Sharding {
  if (leafShardings(sharding).every(({ metadata }) => !metadata?.length)) return sharding;
  const stripped = (leaf: ArraySharding): ArraySharding => arraySharding(leaf, { group: leaf.group });
  return sharding.kind === "tuple" ? tupleSharding(sharding.leaves.map(stripped)) : stripped(sharding);
}

const keys = new WeakMap<Sharding, string>();

/** A text that is equal for shardings that mean the same. */
export function shardingKey(sharding: Sharding): string {
  let key = keys.get(sharding);
  if (key !== undefined) return key;
  if (sharding.kind === "tuple") key = `{${sharding.leaves.map(shardingKey).join(", ")}}`;
  else key = printArraySharding(simplestPlacement(sharding), { group: sharding.group });
  keys.set(sharding, key);
  return key;
}

/** Whether two shardings put the same data on the same devices, however they are spelled. Two absent ones are equal. */
export const sameSharding = (a: Sharding | undefined, b: Sharding | undefined): boolean =>
  a === b || (a !== undefined && b !== undefined && shardingKey(a) === shardingKey(b));
