// The ways in which one array can lie on devices, as data.
import { HloError, resultOrFault } from "../error.js";
import { at, isAscending, omit, pick, product, range } from "../lists.js";
import { simplestOrder, sortGroups, transposeOrder, type DeviceOrder } from "./device-order.js";
import { factorMesh, printAxis, printMesh, type Axis, type Mesh } from "./mesh.js";

/** Every device has all of it, works on it by hand, holds a partial sum of it, or is yet to be decided. */
export interface WholePlacement {
  readonly kind: "replicated" | "manual" | "unreduced" | "unknown";
}

/** One device has all of it. */
export interface MaximalPlacement {
  readonly kind: "maximal";
  readonly device: number;
  /** Set if it is written as a mesh of one device. */
  readonly meshForm?: "maximal_mesh" | "single_device" | undefined;
}

/** In the order that XLA puts them. */
export const SUBGROUP_KINDS = ["maximal", "manual", "unreduced", "replicated"] as const;

/** How the devices that hold one tile relate. */
export interface Subgroup {
  readonly kind: (typeof SUBGROUP_KINDS)[number];
  readonly size: number;
}

/** `devices=[2,1,2]<=[4] last_tile_dim_replicate` */
export interface TiledPlacement {
  readonly kind: "tiled";
  /** How many tiles each dimension is cut into. */
  readonly tiles: readonly number[];
  readonly subgroups: readonly Subgroup[];
  /** Row-major over the tiles, and then the subgroups. */
  readonly devices: DeviceOrder;
}

/** The axes that cut one dimension, major first. */
export interface DimensionSharding {
  readonly axes: readonly Axis[];
  /** Whether propagation may add axes, written `?`. */
  readonly isOpen: boolean;
  /** Shardy's `p1`; lower goes first. */
  readonly priority?: number | undefined;
}

/** What each named axis of a mesh does to an array. One that is not mentioned replicates it. */
export interface AxisRoles {
  readonly dimensions: readonly DimensionSharding[];
  readonly replicated: readonly Axis[];
  readonly unreduced: readonly Axis[];
}

/** `mesh['x'=2,'y'=2], [{'x'}, {}]` */
export interface MeshPlacement extends AxisRoles {
  readonly kind: "mesh";
  readonly mesh: Mesh;
  readonly manual: readonly Axis[];
  /** How the unreduced axes combine, if not by a sum. */
  readonly reduction?: "max" | "min" | undefined;
}

/** Where one array lies. */
export type Placement = WholePlacement | MaximalPlacement | TiledPlacement | MeshPlacement;

/**
 * Tiles in XLA's normal form. The last of `dims` are subgroups of the given kinds: XLA merges those by kind, drops
 * those of size 1, and sorts the devices that hold one replica.
 */
export function tiledPlacement(
  dims: readonly number[],
  order: DeviceOrder,
  lastKinds: readonly Subgroup["kind"][] = [],
): TiledPlacement | WholePlacement {
  const rank = dims.length - lastKinds.length;
  const tiles = dims.slice(0, rank);
  const axesOf = (kind: string): number[] =>
    range(rank, dims.length).filter((d) => lastKinds[d - rank] === kind && at(dims, d) > 1);
  const kinds = SUBGROUP_KINDS.filter((kind) => axesOf(kind).length > 0);
  const [sole, ...others] = kinds.length === 1 ? kinds : new Set(lastKinds);
  if (sole && others.length === 0 && sole !== "maximal" && product(tiles) === 1) return { kind: sole };
  const subgroups = kinds.map((kind) => ({ kind, size: product(pick(dims, axesOf(kind))) }));
  const axes = [...range(rank), ...kinds.flatMap(axesOf)];
  const merged = isAscending(axes) ? order : transposeOrder(order, dims, axes);
  const last = subgroups.at(-1);
  const devices = last?.kind === "replicated" ? sortGroups(merged, last.size) : merged;
  return { kind: "tiled", tiles, subgroups, devices };
}

/** The tiles that named axes amount to. Which dimensions are open is lost. */
export function tilesOfMesh({ mesh, dimensions, manual, unreduced }: MeshPlacement): TiledPlacement | WholePlacement {
  const groups = [...dimensions.map(({ axes }) => axes), manual, unreduced];
  const { factors, places } = factorMesh(mesh, groups.flat());
  const rest = omit(range(factors.length), places);
  const order = transposeOrder(mesh.order, factors, [...places, ...rest]);
  const sizes = groups.map((axes) => product(pick(factors, places.splice(0, axes.length))));
  const dims = [...sizes, product(pick(factors, rest))];
  return order.count === 1
    ? { kind: "replicated" }
    : tiledPlacement(dims, order, ["manual", "unreduced", "replicated"]);
}

function printTiled({ tiles, subgroups, devices }: TiledPlacement): string {
  const dims = [...tiles, ...subgroups.map(({ size }) => size)];
  const text = `devices=[${dims.join()}]${devices.iota ? "<=" : ""}${devices.text}`;
  const kinds = subgroups.map(({ kind }) => kind).join(", ");
  if (kinds === "") return text;
  return kinds === "replicated" ? `${text} last_tile_dim_replicate` : `${text} last_tile_dims={${kinds}}`;
}

/** `{'x', 'y', ?}` */
export function printAxes({ axes, isOpen }: DimensionSharding, quote = "'"): string {
  const items = axes.map((axis) => printAxis(axis, quote));
  return `{${[...items, ...(isOpen ? ["?"] : [])].join(", ")}}`;
}

function printRoles(placement: MeshPlacement): string {
  const { mesh, dimensions, reduction = "" } = placement;
  const roles = (["replicated", "unreduced", "manual"] as const).filter((role) => placement[role].length > 0);
  const listOf = (axes: readonly Axis[]): string => printAxes({ axes, isOpen: false });
  const [sole, ...others] = roles;
  if (dimensions.length === 0 && others.length === 0) {
    if (!sole) return "replicated";
    const takesAll = listOf(placement[sole]) === listOf(mesh.names.map((name) => ({ name })));
    if (takesAll && sole !== "replicated") return reduction ? `${sole}=${reduction}` : sole;
  }
  const lists = roles.map((role) => `, ${role}=${role === "unreduced" ? reduction : ""}${listOf(placement[role])}`);
  return `[${dimensions.map((dimension) => printAxes(dimension)).join(", ")}]${lists.join("")}`;
}

/** As XLA writes it between the braces of a sharding. */
export function printPlacement(placement: Placement): string {
  switch (placement.kind) {
    case "tiled":
      return printTiled(placement);
    case "mesh":
      return `${printMesh(placement.mesh)}, ${printRoles(placement)}`;
    case "maximal": {
      const { meshForm, device } = placement;
      return meshForm ? `${meshForm}[device_id=${device}]` : `maximal device=${device}`;
    }
    default:
      return placement.kind;
  }
}

/** One form for all that mean the same. Named axes that constrain propagation say more than their tiles do. */
export function simplestPlacement(placement: Placement): Placement {
  if (placement.kind === "maximal") return { kind: "maximal", device: placement.device };
  if (placement.kind === "tiled") return { ...placement, devices: simplestOrder(placement.devices) };
  if (placement.kind !== "mesh") return placement;
  const { dimensions, replicated, reduction } = placement;
  if (reduction || replicated.length > 0 || dimensions.some(({ isOpen }) => isOpen)) return placement;
  const tiled = resultOrFault(() => tilesOfMesh(placement));
  return tiled instanceof HloError ? placement : simplestPlacement(tiled);
}
