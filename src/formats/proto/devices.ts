// Iotas, meshes and replica groups. Each is spelled as in HLO text, and then read as that is.
import type { ReplicaGroups } from "../../ir/attributes.js";
import { ensure, fail } from "../../ir/error.js";
import { LIMITS } from "../../ir/limits.js";
import { iotaOf, type DeviceOrder } from "../../ir/sharding/device-order.js";
import { printAxis, readAxis, readIota, readMesh, type Axis, type Mesh } from "../../ir/sharding/mesh.js";
import { readWhole } from "../../ir/text/cursor.js";
import { ReplicaGroupReader } from "../../parser/replica-groups.js";
import type { Proto } from "./schema.js";
import { readSpelled } from "./spelled.js";

type Numbers = readonly number[];

export const spellIota = (dims: Numbers = [], permutation: Numbers = []): string =>
  `[${dims.join()}]T(${permutation.join()})`;

export function spellMesh({ axes = [], device_ids, iota_transform: iota }: Proto<"Mesh">): string {
  const named = axes.map(({ name = "", size = 0 }) => {
    ensure(!/['"{}\n]/.test(name), () => `${JSON.stringify(name)} cannot name an axis of a mesh`);
    return `'${name}'=${size}`;
  });
  const order = device_ids?.join() ?? (iota && spellIota(iota.reshape_dims, iota.transpose_perm));
  return `mesh[${named.join()}]${order ? `, device_ids=(${order})` : ""}`;
}

export function spellAxis({ mesh_axis_index = 0, sub_axis_info: part }: Proto<"Axis">, mesh: Proto<"Mesh">): string {
  const { name = "" } = mesh.axes?.[mesh_axis_index] ?? fail(`the mesh has no axis ${mesh_axis_index}`);
  return printAxis({ name, part: part && { before: part.pre_size ?? 0, size: part.size ?? 0 } });
}

export function writeMesh({ names, sizes, order }: Mesh): Proto<"Mesh"> {
  const axes = names.map((name, i) => ({ name, size: sizes[i] }));
  const iota = iotaOf(order);
  if (!iota) return { axes, device_ids: order.ids() };
  if (iota.dims.length === 1) return { axes };
  return { axes, iota_transform: { reshape_dims: iota.dims, transpose_perm: iota.permutation } };
}

export const writeAxis = ({ name, part }: Axis, { names }: Mesh): Proto<"Axis"> => ({
  mesh_axis_index: names.indexOf(name),
  sub_axis_info: part && { pre_size: part.before, size: part.size },
});

/** The two fields in which a sharding and a list of groups hold an iota; nothing for a list. */
export function writeIota(order: DeviceOrder): Pick<Proto<"Sharding">, "iota_reshape_dims" | "iota_transpose_perm"> {
  const iota = iotaOf(order);
  return { iota_reshape_dims: iota?.dims, iota_transpose_perm: iota?.permutation };
}

/** The iota or the mesh that an instruction's groups are given as, if they are. */
function spellGroups(proto: Proto<"Instruction">): string | undefined {
  const iota = proto.iota_collective_device_list ?? proto.collective_device_list?.iota_replica_group_list;
  if (iota) {
    const { num_replica_groups: count = 0, num_devices_per_group: size = 0 } = iota;
    return `[${count},${size}]<=${spellIota(iota.iota_reshape_dims, iota.iota_transpose_perm)}`;
  }
  if (!proto.mesh_axes_replica_group_list) return undefined;
  const { mesh = {}, axes = [] } = proto.mesh_axes_replica_group_list;
  return `${spellMesh(mesh)} {${axes.map((axis) => spellAxis(axis, mesh)).join()}}`;
}

/** `known` has the compact groups of the module so far, so that equal ones are listed only once. */
export function readGroups(proto: Proto<"Instruction">, known: Map<string, ReplicaGroups>): ReplicaGroups {
  const spelling = spellGroups(proto);
  if (spelling === undefined) {
    const listed = proto.replica_groups ?? proto.collective_device_list?.replica_groups ?? [];
    return { groups: listed.map(({ replica_ids = [] }) => replica_ids) };
  }
  const groups =
    known.get(spelling) ?? readSpelled("replica_groups", spelling, (cursor) => new ReplicaGroupReader(cursor).read());
  known.set(spelling, groups);
  return groups;
}

export function writeGroups(proto: Proto<"Instruction">, value: ReplicaGroups): void {
  const { spelling, extent } = value;
  // An XLA that predates the compact fields skips them, and would take the groups for one of all the devices.
  if (!extent || extent.count * extent.size <= LIMITS.listedDevices) {
    proto.replica_groups = value.groups.map((replica_ids) => ({ replica_ids }));
  }
  if (spelling === undefined) return;
  readWhole(spelling, (cursor) => {
    if (cursor.sees("mesh")) {
      const mesh = readMesh(cursor);
      const axes = cursor.list("{", "}", () => writeAxis(readAxis(cursor, mesh), mesh));
      proto.mesh_axes_replica_group_list = { mesh: writeMesh(mesh), axes };
    } else {
      const [num_replica_groups, num_devices_per_group] = cursor.integers("[", "]");
      cursor.expect("<=");
      proto.iota_collective_device_list = { num_replica_groups, num_devices_per_group, ...writeIota(readIota(cursor)) };
    }
  });
}
