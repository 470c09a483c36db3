// What a collective must satisfy, given how many replicas and partitions the module has.
import type { ReplicaGroups } from "../attributes.js";
import { ensure, plural } from "../error.js";
import { groupMode, ID_NOUNS, idCount } from "../groups.js";
import type { Instruction } from "../instruction.js";
import { at } from "../lists.js";
import type { Header } from "../module.js";
import { elementsOf, subshape, type Shape } from "../shape.js";

type Grouped = Extract<Instruction, { readonly attrs: { readonly replica_groups: ReplicaGroups } }>;
const isGrouped = (instr: Instruction): instr is Grouped => instr.op.attributes.has("replica_groups");

function checkGlobalIds({ attrs }: Grouped): void {
  if (!("use_global_device_ids" in attrs) || !attrs.use_global_device_ids) return;
  const groups = attrs.replica_groups;
  ensure(attrs.channel_id !== undefined, () => "use_global_device_ids needs a channel_id");
  ensure(!!groups.extent || groups.groups.length > 0, () => "use_global_device_ids needs replica_groups");
}

/** The number of ids in all, and in each group. */
function measure(groups: ReplicaGroups): [total: number, sizes: number[]] {
  if (groups.extent) return [groups.extent.count * groups.extent.size, [groups.extent.size]];
  const ids = groups.groups.flat();
  const seen = new Set<number>();
  for (const id of ids) {
    ensure(!seen.has(id), () => `${id} appears twice in replica_groups`);
    seen.add(id);
  }
  ids.forEach((_, id) => ensure(seen.has(id), () => `replica_groups lacks ${id}`));
  const sizes = groups.groups.map(({ length }) => length);
  ensure(!sizes.includes(0), () => "replica_groups has an empty group");
  return [ids.length, sizes];
}

function ensureRatio(part: Shape, whole: Shape, dimensions: readonly number[], devices: number): void {
  const axis = at(dimensions, 0);
  const size = at(part.dims, axis);
  const total = at(whole.dims, axis);
  ensure(
    devices === 1 || total === size * devices,
    () => `dimension ${axis} is ${size} on each of ${devices} devices, and so ${size * devices} in all, not ${total}`,
  );
}

function checkGrouped(instr: Grouped, header: Header): void {
  // XLA says nothing of a broadcast's groups, which may leave devices out.
  if (instr.opcode === "collective-broadcast") return;
  checkGlobalIds(instr);
  const mode = groupMode(instr.attrs);
  const ids = idCount(mode, header);
  const [total, sizes] = measure(instr.attrs.replica_groups);
  // A count of 1 may only mean that the header is silent.
  ensure(
    total === 0 || ids === 1 || total === ids,
    () => `replica_groups names ${plural(total, ID_NOUNS[mode])}, but the module has ${ids}`,
  );
  if (instr.opcode === "all-reduce" || instr.opcode === "all-reduce-start") return;
  ensure(new Set(sizes).size <= 1, () => "the groups of replica_groups must be of one size");

  const devices = (sizes[0] ?? ids) * (mode === "cross-replica-and-partition" ? header.partitionCount : 1);
  const { shape: first } = instr.operands[0];
  if (instr.opcode === "all-gather" || instr.opcode === "all-gather-start") {
    const results = instr.opcode === "all-gather" ? instr.shape : subshape(instr.shape, [1]);
    ensureRatio(first, at(elementsOf(results), 0), instr.attrs.dimensions, devices);
  } else if (instr.opcode === "reduce-scatter") {
    ensureRatio(at(elementsOf(instr.shape), 0), first, instr.attrs.dimensions, devices);
  } else if (instr.opcode === "all-to-all") {
    const [axis] = instr.attrs.dimensions;
    const count = axis === undefined ? instr.operands.length : at(first.dims, axis);
    ensure(
      axis === undefined ? count === devices : count % devices === 0,
      () =>
        `${axis === undefined ? plural(count, "operand") : `a dimension of ${count}`} cannot be dealt to ${plural(devices, "device")}`,
    );
  }
}

export function checkCollective(instr: Instruction, header: Header): void {
  if (isGrouped(instr)) checkGrouped(instr, header);
  else if (instr.opcode === "collective-permute" || instr.opcode === "collective-permute-start") {
    const mode = groupMode(instr.attrs);
    const count = idCount(mode, header);
    for (const id of instr.attrs.source_target_pairs.flat()) {
      ensure(
        id >= 0 && (count === 1 || id < count),
        () => `source_target_pairs names ${id}, but the module has ${plural(count, ID_NOUNS[mode])}`,
      );
    }
  }
}

/** The rules that tie collectives to one another across a module. */
export class Channels {
  readonly #first = new Map<unknown, Instruction>();
  #firstAllReduce: Instruction<"all-reduce" | "all-reduce-start"> | undefined;

  check(instr: Instruction): void {
    if (instr.opcode === "all-reduce" || instr.opcode === "all-reduce-start") {
      const first = (this.#firstAllReduce ??= instr);
      ensure(
        first.attrs.constrain_layout === instr.attrs.constrain_layout,
        () => `constrain_layout must be as in every other all-reduce, such as ${first.name}`,
      );
      ensure(instr.opcode !== "all-reduce" || (instr.attrs.channel_id ?? 1) > 0, () => "channel_id must be above 0");
    }
    const channel = instr.anyAttrs.channel_id;
    if (channel === undefined) return;
    const first = this.#first.get(channel) ?? instr;
    this.#first.set(channel, first);
    const isTransfer = ({ op }: Instruction): boolean => op.attributes.has("is_host_transfer");
    ensure(!isTransfer(first) || isTransfer(instr), () => `its channel is taken by the ${first.opcode} ${first.name}`);
  }
}
