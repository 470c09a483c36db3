import { ensure, fail } from "../../ir/error.js";
import { product } from "../../ir/lists.js";
import type { Axis } from "../../ir/sharding/mesh.js";
import type { MeshPlacement, Placement } from "../../ir/sharding/placement.js";
import { readSharding as readShardingText } from "../../ir/sharding/read.js";
import type { ArraySharding, Sharding } from "../../ir/sharding/sharding.js";
import { spellAxis, spellIota, spellMesh, writeAxis, writeIota, writeMesh } from "./devices.js";
import { parseMetadata, printMetadata } from "./metadata.js";
import type { EnumValue, Proto } from "./schema.js";
import { readSpelled } from "./spelled.js";

const TYPES = {
  replicated: "REPLICATED",
  maximal: "MAXIMAL",
  manual: "MANUAL",
  unknown: "UNKNOWN",
  unreduced: "UNREDUCED",
} as const satisfies Record<string, EnumValue<"ShardingType">>;

const REDUCTIONS = { max: "MAX", min: "MIN" } as const;

const spellMetadata = (list: readonly Proto<"Metadata">[] = []): string =>
  list.length > 0 ? `metadata={${list.map(printMetadata).join()}}` : "";

function spellNamed(named: Proto<"NamedSharding">): string {
  const { mesh = {}, dim_shardings = [], reduction_op = "SUM" } = named;
  const spellAxes = (axes: readonly Proto<"Axis">[] = [], isOpen = false): string =>
    `{${[...axes.map((axis) => spellAxis(axis, mesh)), ...(isOpen ? ["?"] : [])].join()}}`;
  const parts =
    !mesh.axes && mesh.device_ids
      ? [`maximal_mesh[device_id=${mesh.device_ids.join()}]`]
      : [
          spellMesh(mesh),
          `[${dim_shardings.map(({ axes, is_closed }) => spellAxes(axes, !is_closed)).join()}]`,
          `replicated=${spellAxes(named.replicated_axes)}`,
          `unreduced=${reduction_op.toLowerCase()}${spellAxes(named.unreduced_axes)}`,
          `manual=${spellAxes(named.manual_axes)}`,
        ];
  return [...parts, spellMetadata(named.metadata)].filter(Boolean).join(", ");
}

function spellPlacement(proto: Proto<"Sharding">): string {
  const { type = "REPLICATED", tile_assignment_devices: devices = [], iota_reshape_dims: iota } = proto;
  if (type === "MAXIMAL") return `maximal device=${devices.join()}`;
  if (type !== "OTHER") return type.toLowerCase();
  if ((iota ? product(iota) : devices.length) === 1) return "replicated";
  const order = iota ? `<=${spellIota(iota, proto.iota_transpose_perm)}` : devices.join();
  const last = proto.last_tile_dims ?? (proto.replicate_on_last_tile_dim ? ["REPLICATED"] : []);
  return `devices=[${proto.tile_assignment_dimensions?.join() ?? ""}]${order} last_tile_dims={${last.join()}}`;
}

/** XLA tells how an unreduced sharding combines by an entry among its metadata. */
const isReductionMark = ({ op_type }: Proto<"Metadata">): boolean => op_type === "sdy::reduction_op";

function spellLeaf(proto: Proto<"Sharding">): string {
  if (proto.named_sharding) return `{${spellNamed(proto.named_sharding)}}`;
  const kind = proto.shard_group_type === "LIKE" ? "shard_like" : "shard_as";
  const group = proto.is_shard_group ? `${kind} ${proto.shard_group_id ?? 0}` : "";
  // A sum is the default. Any other mark stays among the metadata, where it is written back.
  const metadata = proto.metadata?.filter((entry) => !isReductionMark(entry) || entry.op_name !== "SUM");
  return `{${[spellPlacement(proto), group, spellMetadata(metadata)].filter(Boolean).join(" ")}}`;
}

const leavesOf = (proto: Proto<"Sharding">): readonly Proto<"Sharding">[] =>
  proto.type === "TUPLE" ? (proto.tuple_shardings ?? []).flatMap(leavesOf) : [proto];

/** As HLO text, though not as XLA would print it. */
export const spellSharding = (proto: Proto<"Sharding">): string =>
  proto.type === "TUPLE" ? `{${leavesOf(proto).map(spellLeaf).join()}}` : spellLeaf(proto);

export const readSharding = (proto: Proto<"Sharding">): Sharding =>
  readSpelled("sharding", spellSharding(proto), readShardingText);

function writeNamed(placement: MeshPlacement): Proto<"NamedSharding"> {
  const { mesh, dimensions, reduction } = placement;
  const writeAxes = (axes: readonly Axis[]): Proto<"Axis">[] => axes.map((axis) => writeAxis(axis, mesh));
  ensure(
    dimensions.every(({ priority }) => priority === undefined),
    () => "a protobuf cannot hold the priorities of a sharding",
  );
  return {
    mesh: writeMesh(mesh),
    dim_shardings: dimensions.map(({ axes, isOpen }) => ({ axes: writeAxes(axes), is_closed: !isOpen })),
    replicated_axes: writeAxes(placement.replicated),
    unreduced_axes: writeAxes(placement.unreduced),
    manual_axes: writeAxes(placement.manual),
    reduction_op: reduction && REDUCTIONS[reduction],
  };
}

function writePlacement(placement: Placement): Proto<"Sharding"> {
  switch (placement.kind) {
    case "mesh":
      return { named_sharding: writeNamed(placement) };
    case "maximal":
      return placement.meshForm
        ? { named_sharding: { mesh: { device_ids: [placement.device] } } }
        : { type: "MAXIMAL", tile_assignment_dimensions: [1], tile_assignment_devices: [placement.device] };
    case "tiled": {
      const { tiles, subgroups, devices } = placement;
      const kinds = subgroups.map(({ kind }) => TYPES[kind]);
      const isPartial = kinds.join() === "REPLICATED";
      return {
        type: "OTHER",
        tile_assignment_dimensions: [...tiles, ...subgroups.map(({ size }) => size)],
        tile_assignment_devices: devices.iota ? undefined : devices.ids(),
        ...writeIota(devices),
        replicate_on_last_tile_dim: isPartial,
        last_tile_dims: isPartial ? undefined : kinds,
      };
    }
    default:
      return { type: TYPES[placement.kind] };
  }
}

function writeLeaf(sharding: ArraySharding): Proto<"Sharding"> {
  const proto = writePlacement(sharding);
  const { group } = sharding;
  (proto.named_sharding ?? proto).metadata = sharding.metadata?.map(parseMetadata);
  if (!group) return proto;
  if (proto.named_sharding) fail(`a protobuf cannot hold ${group.kind} on a sharding with a mesh`);
  const shard_group_type = group.kind === "shard_as" ? "AS" : "LIKE";
  return { ...proto, is_shard_group: true, shard_group_id: group.id, shard_group_type };
}

export const writeSharding = (sharding: Sharding): Proto<"Sharding"> =>
  sharding.kind === "tuple" ? { type: "TUPLE", tuple_shardings: sharding.leaves.map(writeLeaf) } : writeLeaf(sharding);
