// Steps that pass values between devices. None applies without a grid.
import { isFloat } from "../../../ir/element-type.js";
import type { DeviceGrid } from "../../../ir/groups.js";
import type { Instruction } from "../../../ir/instruction.js";
import { at, range } from "../../../ir/lists.js";
import { arrayShape, tupleShape } from "../../../ir/shape.js";
import type { Grower, Step } from "../grower.js";
import { overlapped } from "./calls.js";
import { combiner } from "./combiners.js";
import { axesOf } from "./movement.js";

type GridStep = (g: Grower, x: Instruction, grid: DeviceGrid) => ReturnType<Step>;

interface Channel {
  readonly channel_id: number | undefined;
  readonly is_spmd: boolean;
}
interface Grouped extends Channel {
  readonly replica_groups: { readonly groups: readonly (readonly number[])[] };
}

export const onGrid =
  (step: GridStep): Step =>
  (g, x) =>
    g.climate.grid && step(g, x, g.climate.grid);

/** Equal groups of `count` ids, most often one of them all. */
function groupsOf({ dice }: Grower, count: number): Grouped["replica_groups"] {
  const size = dice.oneOf([count, count, ...range(1, count + 1).filter((each) => count % each === 0)]);
  const ids = dice.shuffled(range(count));
  return { groups: range(count / size).map((k) => ids.slice(k * size, (k + 1) * size)) };
}

/** Groups of replicas or, with a channel, of all devices. */
export function amongDevices(g: Grower, grid: DeviceGrid): Grouped & { readonly use_global_device_ids: boolean } {
  const { replicaCount, partitionCount } = grid;
  const isGlobal = g.dice.chance(replicaCount > 1 ? 0.4 : 0.9);
  return {
    channel_id: isGlobal ? g.climate.nextChannel() : undefined,
    is_spmd: partitionCount > 1,
    replica_groups: groupsOf(g, isGlobal ? replicaCount * partitionCount : replicaCount),
    use_global_device_ids: isGlobal,
  };
}

/** Groups of replicas or, with a channel, of partitions. */
function alongOneAxis(g: Grower, { replicaCount, partitionCount }: DeviceGrid): Grouped {
  const isByPartition = partitionCount > 1 && (replicaCount === 1 || g.dice.chance(0.5));
  return {
    channel_id: isByPartition ? g.climate.nextChannel() : undefined,
    is_spmd: partitionCount > 1,
    replica_groups: groupsOf(g, isByPartition ? partitionCount : replicaCount),
  };
}

const firstGroup = ({ replica_groups }: Grouped): readonly number[] => at(replica_groups.groups, 0);

/** `x`, if its first dimension has a row for each of the group, or else values like it stacked so that it has. */
export function rowForEach(g: Grower, x: Instruction, attrs: Grouped): Instruction {
  const group = firstGroup(attrs);
  if (x.dims[0] === group.length) return x;
  return g.emit.concatenate(group.map(() => g.emit.reshape(g.like(x.type, x.dims), [1, ...x.dims])));
}

const allReduce: GridStep = (g, x, grid) => {
  const attrs = { ...amongDevices(g, grid), to_apply: combiner(g, x.type) };
  const others = range(g.operandCount(g.dice.oneOf([0, 0, 0, 0, 1]))).map(() => g.twin(x));
  return g.emit("all-reduce", [x, ...others], attrs);
};

const asyncAllReduce: GridStep = (g, x, grid) => {
  const attrs = { ...amongDevices(g, grid), to_apply: combiner(g, x.type) };
  return overlapped(g, g.emit("all-reduce-start", [x], attrs), "all-reduce-done");
};

const allGather =
  (opcode: "all-gather" | "all-gather-start"): GridStep =>
  (g, x, grid) => {
    const axis = g.dice.oneOf(axesOf(x));
    const attrs = { ...amongDevices(g, grid), dimensions: [axis] };
    const whole = arrayShape(x.type, x.dims.with(axis, at(x.dims, axis) * firstGroup(attrs).length));
    if (opcode === "all-gather") return g.emit(opcode, [x], attrs, whole);
    return overlapped(g, g.emit(opcode, [x], attrs, tupleShape([x.shape, whole])), "all-gather-done");
  };

const permute =
  (opcode: "collective-permute" | "collective-permute-start"): GridStep =>
  (g, x, grid) => {
    const { replica_groups, ...channel } = alongOneAxis(g, grid);
    const ring = at(replica_groups.groups, 0);
    const attrs = { ...channel, source_target_pairs: ring.map((id, k) => [id, at(ring, (k + 1) % ring.length)]) };
    if (opcode === "collective-permute") return g.emit(opcode, [x], attrs);
    return overlapped(g, g.emit(opcode, [x], attrs, tupleShape([x.shape, x.shape])), "collective-permute-done");
  };

/** Each device sends its first row to the first row of itself alone. */
const raggedAllToAll: GridStep = (g, x, { replicaCount }) => {
  const indices = (value: number): Instruction => g.emit.splat(arrayShape("s32", [1]), value);
  const replica_groups = { groups: range(replicaCount).map((id) => [id]) };
  const offsetsAndSizes = [indices(0), indices(1), indices(0), indices(1)] as const;
  return Boolean(x.dims[0]) && g.emit("ragged-all-to-all", [x, g.twin(x), ...offsetsAndSizes], { replica_groups });
};

export const collectiveSteps = {
  "replica-id": onGrid((g) => g.emit("replica-id", [])),
  "partition-id": onGrid((g) => g.emit("partition-id", [])),
  "all-reduce": onGrid(allReduce),
  "all-reduce-start": onGrid(asyncAllReduce),
  "all-reduce-done": onGrid(asyncAllReduce),
  "all-gather": onGrid(allGather("all-gather")),
  "all-gather-start": onGrid(allGather("all-gather-start")),
  "all-gather-done": onGrid(allGather("all-gather-start")),
  "collective-permute": onGrid(permute("collective-permute")),
  "collective-permute-start": onGrid(permute("collective-permute-start")),
  "collective-permute-done": onGrid(permute("collective-permute-start")),
  "ragged-all-to-all": onGrid(raggedAllToAll),
  "reduce-scatter": onGrid((g, x, grid) => {
    const attrs = { ...amongDevices(g, grid), dimensions: [0], to_apply: combiner(g, x.type) };
    const rows = rowForEach(g, x, attrs);
    return g.emit("reduce-scatter", [rows], attrs, arrayShape(x.type, rows.dims.with(0, 1)));
  }),
  "all-to-all": onGrid((g, x, grid) => {
    const attrs = { ...alongOneAxis(g, grid), dimensions: [0] };
    return g.emit("all-to-all", [rowForEach(g, x, attrs)], attrs);
  }),
  "collective-broadcast": onGrid((g, x, grid) => {
    const attrs = alongOneAxis(g, grid);
    const { groups } = attrs.replica_groups;
    const included = groups.slice(0, g.dice.between(1, groups.length));
    return g.emit("collective-broadcast", [x], { ...attrs, replica_groups: { groups: included } });
  }),
} satisfies Record<string, Step>;

export const collectiveIdioms = {
  /** Of a value that every device has. */
  allReduceOfConstant: onGrid((g, x, grid) => allReduce(g, g.emit.splat(x.shape, 3), grid)),
  /** Of a type that collective libraries lack. */
  narrowAllReduce: onGrid((g, x, grid) => {
    const narrow = g.emit.convert(x, g.dice.oneOf(["u8", "u16", "pred"]));
    return !isFloat(x.type) && g.dice.oneOf([allReduce, allReduce, asyncAllReduce])(g, narrow, grid);
  }),
  /** Two of one kind, and neither needs the other. */
  allReducePair: onGrid((g, x, grid) => {
    const attrs = { ...amongDevices(g, grid), to_apply: combiner(g, x.type) };
    const reduced = (value: Instruction): Instruction => {
      const channel_id = attrs.channel_id && g.climate.nextChannel();
      return g.chain(g.emit("all-reduce", [value], { ...attrs, channel_id }));
    };
    return g.emit.tuple([x, g.like(x.type, g.dims())].map(reduced));
  }),
} satisfies Record<string, Step>;
