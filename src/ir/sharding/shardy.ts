// Shardy's attributes, which reach HLO as MLIR text inside frontend attributes.
import { FrontendAttributes } from "../annotations/frontend-attributes.js";
import type { Instruction } from "../instruction.js";
import { at, product } from "../lists.js";
import { allInstructions, type Module } from "../module.js";
import { Cursor } from "../text/cursor.js";
import { iotaOrder, listedOrder } from "./device-order.js";
import { readAnyAxis, readAxisName, readMeshAxes, type Axis, type Mesh } from "./mesh.js";
import { printAxes, type AxisRoles, type DimensionSharding } from "./placement.js";
import { readAxes } from "./read.js";
import { leafShardings } from "./sharding.js";

/** A sharding over a mesh that is written in place, or that the module declares under this name. */
export interface ShardySharding extends AxisRoles {
  readonly mesh: Mesh | string;
}

/** What Shardy says of an instruction. A list of shardings has one for each value. */
export interface ShardyAttributes {
  readonly shardings: readonly ShardySharding[] | undefined;
  /** These three are of the custom calls around a `shard_map`. */
  readonly inShardings: readonly ShardySharding[] | undefined;
  readonly outShardings: readonly ShardySharding[] | undefined;
  readonly manualAxes: readonly string[] | undefined;
  /** Values of one group are to be sharded the same. */
  readonly groupId: number | undefined;
}

/** The frontend attribute that holds the shardings of an instruction's values. */
export const SHARDY_SHARDING_KEY = "xla.sdy.sharding";

const MESHES_KEY = "xla.sdy.meshes";

/** Whether a frontend attribute is one of Shardy's. */
export const isShardyKey = (key: string): boolean => key.startsWith("xla.sdy.");

/** `<["x"=2, "y"=2], device_ids=[3, 2, 1, 0]>` */
export function readShardyMesh(cursor: Cursor): Mesh {
  cursor.expect("<");
  const { names, sizes } = readMeshAxes(cursor);
  const hasIds = cursor.eat(",") && cursor.key(["device_ids"]);
  const order = hasIds ? listedOrder(cursor.integers("[", "]")) : iotaOrder([product(sizes)], [0]);
  cursor.expect(">");
  return { names, sizes, order };
}

/** `mesh<["x"=2, "y"=2]>` */
export function printShardyMesh({ names, sizes, order }: Mesh): string {
  const axes = names.map((name, i) => `"${name}"=${at(sizes, i)}`);
  const ids = order.text === `[${order.count}]` ? "" : `, device_ids=[${order.ids().join(", ")}]`;
  return `mesh<[${axes.join(", ")}]${ids}>`;
}

/** `<@mesh, [{"x", ?}p1, {}], replicated={"y"}>` */
function readOne(cursor: Cursor): ShardySharding {
  const readList = (): DimensionSharding => readAxes(cursor, () => readAnyAxis(cursor));
  cursor.expect("<");
  const mesh = cursor.eat("mesh") ? readShardyMesh(cursor) : readSymbol(cursor);
  cursor.expect(",");
  const dimensions = cursor.list("[", "]", () => ({
    ...readList(),
    priority: cursor.eat("p") ? cursor.integer() : undefined,
  }));
  const lists = new Map<string, readonly Axis[]>();
  while (cursor.eat(",")) lists.set(cursor.key(["replicated", "unreduced"]), readList().axes);
  cursor.expect(">");
  return { mesh, dimensions, replicated: lists.get("replicated") ?? [], unreduced: lists.get("unreduced") ?? [] };
}

function readSymbol(cursor: Cursor): string {
  cursor.expect("@");
  return cursor.name("the name of a mesh");
}

/** `<@mesh, [{"x"}, {}]>` */
export function printShardySharding(sharding: ShardySharding): string {
  const { mesh, dimensions } = sharding;
  const printDimension = (dimension: DimensionSharding): string =>
    printAxes(dimension, '"') + (dimension.priority === undefined ? "" : `p${dimension.priority}`);
  const lists = (["replicated", "unreduced"] as const)
    .filter((role) => sharding[role].length > 0)
    .map((role) => `, ${role}=${printDimension({ axes: sharding[role], isOpen: false })}`);
  const head = typeof mesh === "string" ? `@${mesh}` : printShardyMesh(mesh);
  return `<${head}, [${dimensions.map(printDimension).join(", ")}]${lists.join("")}>`;
}

export function readShardings(cursor: Cursor): ShardySharding[] {
  cursor.expect("#sdy.sharding");
  if (!cursor.eat("_per_value<")) return [readOne(cursor)];
  const shardings = cursor.list("[", "]", () => readOne(cursor));
  cursor.expect(">");
  return shardings;
}

function readManualAxes(cursor: Cursor): string[] {
  cursor.expect("#sdy<manual_axes");
  const names = cursor.list("{", "}", () => readAxisName(cursor));
  cursor.expect(">");
  return names;
}

/** `0 : i64` */
function readTypedInteger(cursor: Cursor): number {
  const value = cursor.integer();
  if (cursor.eat(":")) cursor.name("a type");
  return value;
}

/** Reads Shardy's attributes of an instruction, and throws if one is malformed. */
export function shardyAttributesOf({ frontendAttributes: attributes }: Instruction): ShardyAttributes {
  return {
    shardings: attributes?.decode(SHARDY_SHARDING_KEY, readShardings),
    inShardings: attributes?.decode("xla.sdy.in_shardings", readShardings),
    outShardings: attributes?.decode("xla.sdy.out_shardings", readShardings),
    manualAxes: attributes?.decode("xla.sdy.manual_axes", readManualAxes),
    groupId: attributes?.decode("xla.sdy.sharding_group_id", readTypedInteger),
  };
}

/** `attributes`, with these shardings for the values of their instruction. */
export function withShardyShardings(
  attributes: FrontendAttributes | undefined,
  shardings: readonly ShardySharding[],
): FrontendAttributes | undefined {
  const text = `#sdy.sharding_per_value<[${shardings.map(printShardySharding).join(", ")}]>`;
  return FrontendAttributes.of({ [SHARDY_SHARDING_KEY]: shardings.length > 0 ? text : undefined }, attributes);
}

/** The meshes that a module declares for Shardy, by name. */
export function shardyMeshesOf({ header }: Module): ReadonlyMap<string, Mesh> {
  const readEntry = (cursor: Cursor): [string, Mesh] => {
    const name = cursor.key();
    cursor.expect("#sdy.mesh");
    return [name, readShardyMesh(cursor)];
  };
  const readAll = (cursor: Cursor): [string, Mesh][] => cursor.list("{", "}", () => readEntry(cursor));
  return new Map(header.frontendAttributes?.decode(MESHES_KEY, readAll));
}

/** A module's attributes, declaring these meshes. */
export function withShardyMeshes(
  attributes: FrontendAttributes | undefined,
  meshes: ReadonlyMap<string, Mesh>,
): FrontendAttributes | undefined {
  const entries = Array.from(meshes, ([name, mesh]) => `${name} = #sdy.${printShardyMesh(mesh)}`);
  return FrontendAttributes.of({ [MESHES_KEY]: meshes.size > 0 ? `{${entries.join(", ")}}` : undefined }, attributes);
}

/** Its meshes that have axes: those that it declares, and then those that its instructions' `sharding` holds. */
export function namedMeshesOf(module: Module): Mesh[] {
  const leaves = allInstructions(module).flatMap(({ sharding }) => (sharding ? leafShardings(sharding) : []));
  const held = leaves.flatMap((leaf) => (leaf.kind === "mesh" ? [leaf.mesh] : []));
  return [...new Set([...shardyMeshesOf(module).values(), ...held])].filter(({ names }) => names.length > 0);
}

/** Whether it has a sharding, in XLA's form or in Shardy's. */
export const isSharded = ({ sharding, frontendAttributes }: Instruction): boolean =>
  sharding !== undefined || (frontendAttributes?.keys.some(isShardyKey) ?? false);
