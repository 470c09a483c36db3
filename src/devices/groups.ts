// Who meets whom at each instruction, worked out once for all devices.
import type { GroupOpcode, PermuteOpcode } from "../interp/kernels/collectives.js";
import { synchronousOpcodeOf } from "../ir/async.js";
import { ensure, fail, plural } from "../ir/error.js";
import {
  deviceCount,
  groupMode,
  ID_NOUNS,
  idCount,
  idGroups,
  toDevices,
  type DeviceGrid,
  type GroupMode,
  type Groups,
} from "../ir/groups.js";
import type { Instruction } from "../ir/instruction.js";
import { at, isDistinct, range } from "../ir/lists.js";
import { allInstructions, type Module } from "../ir/module.js";
import { Cursor } from "../ir/text/cursor.js";

export type Collective = Instruction<GroupOpcode | PermuteOpcode>;

export const isPermute = (instr: Instruction): instr is Instruction<PermuteOpcode> =>
  synchronousOpcodeOf(instr) === "collective-permute";

/** Whether it is a collective among groups or pairs of devices, or the start of one. */
export const isCollective = (instr: Instruction): instr is Collective =>
  "replica_groups" in instr.attrs || "source_target_pairs" in instr.attrs;

/** Devices that wait for each other. Equal groups are one object, whichever instructions name them. */
export interface Group {
  readonly members: readonly number[];
  /** For a permute, the (source, target) pairs that connect the members. */
  readonly pairs: Groups;
}

function checkedDevices(lists: Groups, mode: GroupMode, grid: DeviceGrid): Groups {
  const count = idCount(mode, grid);
  const noun = ID_NOUNS[mode];
  for (const id of lists.flat()) {
    ensure(
      id >= 0 && id < count,
      () => `names ${noun} ${id}, but the run has ${plural(count, noun)}`,
      noun === "partition" ? "too-few-partitions" : "too-few-replicas",
    );
  }
  return toDevices(lists, mode, grid);
}

/** The sets of devices that pairs connect, directly or not. */
function connect(pairs: Groups, count: number): Group[] {
  const parents = range(count);
  function rootOf(device: number): number {
    let root = device;
    while (parents[root] !== root) root = parents[root] = parents[parents[root]!]!;
    return root;
  }
  for (const pair of pairs) parents[rootOf(at(pair, 0))] = rootOf(at(pair, 1));
  const groups = parents.map((): { members: number[]; pairs: (readonly number[])[] } => ({ members: [], pairs: [] }));
  for (const device of range(count)) at(groups, rootOf(device)).members.push(device);
  for (const pair of pairs) at(groups, rootOf(at(pair, 0))).pairs.push(pair);
  return groups.filter(({ members }) => members.length > 0);
}

const PAIRS_KEY = "_xla_send_recv_source_target_pairs";

const readPairs = (cursor: Cursor): Groups => cursor.list("{", "}", () => cursor.integers());

export class GroupTable {
  readonly #interned = new Map<string, Group>();
  readonly #groups = new Map<Instruction, readonly (Group | undefined)[]>();
  readonly #peers = new Map<Instruction, ReadonlyMap<number, number>>();

  #sharedChannels: ReadonlySet<number | undefined> | undefined;

  constructor(
    readonly module: Module,
    readonly grid: DeviceGrid,
  ) {}

  /** Newer modules give each send and recv a channel of its own, and match them by order alone, as if on channel 0. */
  channelOf({ attrs }: Instruction<"send" | "recv">): number {
    if (!this.#sharedChannels) {
      const all = allInstructions(this.module);
      const sent = new Set(all.flatMap((instr) => (instr.opcode === "send" ? [instr.attrs.channel_id] : [])));
      const awaited = all.flatMap((instr) => (instr.opcode === "recv" ? [instr.attrs.channel_id] : []));
      this.#sharedChannels = new Set(awaited.filter((channel) => sent.has(channel)));
    }
    return this.#sharedChannels.has(attrs.channel_id) ? (attrs.channel_id ?? 0) : 0;
  }

  /** Undefined if `replica_groups` leaves the device out. */
  groupOf(instr: Collective, device: number): Group | undefined {
    let byDevice = this.#groups.get(instr);
    if (!byDevice) this.#groups.set(instr, (byDevice = this.#assign(instr)));
    return byDevice[device];
  }

  /** The target of a device's send or the source of its recv, if it has one. */
  peerOf(instr: Instruction<"send" | "recv">, device: number): number | undefined {
    let peers = this.#peers.get(instr);
    if (!peers) {
      const [own, other] = instr.opcode === "send" ? [0, 1] : [1, 0];
      const pairs = this.#pairsOf(instr);
      this.#peers.set(instr, (peers = new Map(pairs.map((pair) => [at(pair, own), at(pair, other)]))));
    }
    return peers.get(device);
  }

  #assign(instr: Collective): (Group | undefined)[] {
    const [{ grid }, mode] = [this, groupMode(instr.attrs)];
    const groups = isPermute(instr)
      ? connect(checkedDevices(instr.attrs.source_target_pairs, mode, grid), deviceCount(grid))
      : checkedDevices(idGroups(instr.attrs, grid), mode, grid).map((members) => ({ members, pairs: [] }));
    const byDevice = Array.from<Group | undefined>({ length: deviceCount(grid) });
    for (const fresh of groups) {
      const key = `${fresh.members.join()} ${fresh.pairs.join()}`;
      const group = this.#interned.get(key) ?? fresh;
      this.#interned.set(key, group);
      for (const device of group.members) {
        ensure(!byDevice[device], () => `device ${device} is in replica_groups twice`);
        byDevice[device] = group;
      }
    }
    return byDevice;
  }

  #pairsOf({ frontendAttributes, attrs }: Instruction<"send" | "recv">): Groups {
    const pairs = frontendAttributes?.decode(PAIRS_KEY, readPairs);
    if (!pairs) return deviceCount(this.grid) === 1 ? [[0, 0]] : fail(`needs the frontend attribute ${PAIRS_KEY}`);
    ensure(
      pairs.every((pair) => pair.length === 2) && [0, 1].every((end) => isDistinct(pairs.map((pair) => pair[end]))),
      () => `${PAIRS_KEY} must hold pairs in which no source or target repeats`,
    );
    const acrossPartitions = (attrs.channel_id ?? 0) > 0 && this.grid.partitionCount > 1;
    return checkedDevices(pairs, acrossPartitions ? "cross-partition" : "cross-replica", this.grid);
  }
}
