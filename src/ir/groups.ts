// Which devices meet at a collective. A device is numbered `replica * partitionCount + partition`.
import type { ReplicaGroups } from "../ir/attributes.js";
import { range } from "../ir/lists.js";
import type { DeviceOrder } from "./sharding/device-order.js";

/** How many copies of a program run. A module's header is one. */
export interface DeviceGrid {
  readonly replicaCount: number;
  readonly partitionCount: number;
}

/** What the ids in `replica_groups` or `source_target_pairs` stand for. */
export type GroupMode =
  /** Replicas; each partition has the groups to itself. */
  | "cross-replica"
  /** Partitions; each replica has the groups to itself. */
  | "cross-partition"
  /** Replicas, each with all of its partitions. */
  | "cross-replica-and-partition"
  /** Devices. */
  | "flattened-id";

/** The attributes of a collective that decide its mode. */
interface ModeAttrs {
  readonly channel_id: number | undefined;
  /** Absent from the ops that do not have it. */
  readonly use_global_device_ids?: boolean;
}
/** The attributes of a collective that decide its groups. */
export interface GroupAttrs extends ModeAttrs {
  readonly replica_groups: ReplicaGroups;
}
/** Lists of ids, or of devices. */
export type Groups = readonly (readonly number[])[];

/** The grid of a run that simulates no other device. */
export const ONE_DEVICE: DeviceGrid = { replicaCount: 1, partitionCount: 1 };

/** How many devices run the program. */
export const deviceCount = (grid: DeviceGrid): number => grid.replicaCount * grid.partitionCount;

/** The mode of a collective with these attributes. */
export function groupMode({ channel_id, use_global_device_ids }: ModeAttrs): GroupMode {
  if (channel_id === undefined) return "cross-replica";
  if (use_global_device_ids === undefined) return "cross-partition";
  return use_global_device_ids ? "flattened-id" : "cross-replica-and-partition";
}

/** What one id stands for in each mode. */
export const ID_NOUNS: Readonly<Record<GroupMode, string>> = {
  "cross-replica": "replica",
  "cross-partition": "partition",
  "cross-replica-and-partition": "replica",
  "flattened-id": "device",
};

/** How many ids there are in a mode. */
export function idCount(mode: GroupMode, grid: DeviceGrid): number {
  if (mode === "flattened-id") return deviceCount(grid);
  return mode === "cross-partition" ? grid.partitionCount : grid.replicaCount;
}

/** The groups in the ids that they are written in, with `{}` spelled out. */
export function idGroups(attrs: GroupAttrs, grid: DeviceGrid): Groups {
  const { groups } = attrs.replica_groups;
  return groups.length > 0 ? groups : [range(idCount(groupMode(attrs), grid))];
}

/** Lists of ids, be they groups or source-target pairs, as lists of devices. It does not check the ids' range. */
export function toDevices(lists: Groups, mode: GroupMode, { replicaCount, partitionCount }: DeviceGrid): Groups {
  const device = (replica: number, partition: number): number => replica * partitionCount + partition;
  switch (mode) {
    case "cross-replica":
      return range(partitionCount).flatMap((p) => lists.map((ids) => ids.map((r) => device(r, p))));
    case "cross-partition":
      return range(replicaCount).flatMap((r) => lists.map((ids) => ids.map((p) => device(r, p))));
    case "cross-replica-and-partition":
      return lists.map((ids) => ids.flatMap((r) => range(partitionCount).map((p) => device(r, p))));
    case "flattened-id":
      return lists;
  }
}

/** The devices of each group of a collective, in the order in which their data is laid out. */
export const deviceGroups = (attrs: GroupAttrs, grid: DeviceGrid): Groups =>
  toDevices(idGroups(attrs, grid), groupMode(attrs), grid);

/** `count` groups of `size`, cut from `ids` when they are first asked for. */
export function compactGroups(
  spelling: string,
  count: number,
  size: number,
  ids: () => readonly number[],
): ReplicaGroups {
  let groups: number[][] | undefined;
  const cut = (all: readonly number[]): number[][] => range(count).map((g) => all.slice(g * size, (g + 1) * size));
  return {
    spelling,
    extent: { count, size },
    get groups() {
      groups ??= cut(ids());
      return groups;
    },
  };
}

/** An iota of devices, cut into groups of `size`. */
export function iotaGroups(order: DeviceOrder, size: number): ReplicaGroups {
  const count = order.count / size;
  return compactGroups(`[${count},${size}]<=${order.text}`, count, size, () => order.ids());
}
