// Steps that pass values between devices. None applies without a grid.
import { isFloat } from "../../../src/ir/element-type.js";
import { range } from "../../../src/ir/lists.js";
import { arrayShape, tupleShape } from "../../../src/ir/shape.js";
import { unary } from "./elementwise.js";

const channelOf = ({ options }, isWanted) => ({
  channel_id: isWanted ? options.nextChannel() : undefined,
  is_spmd: options.grid.partitionCount > 1,
});

/** Equal groups of `count` ids, most often one of them all. */
function groupsOf({ dice }, count) {
  const size = dice.oneOf([count, count, ...range(1, count + 1).filter((each) => count % each === 0)]);
  const ids = dice.shuffled(range(count));
  return range(count / size).map((k) => ids.slice(k * size, (k + 1) * size));
}

/** Groups of replicas or, with a channel, of all devices. */
function amongDevices(g) {
  const { replicaCount, partitionCount } = g.options.grid;
  const isGlobal = g.dice.chance(replicaCount > 1 ? 0.4 : 0.9);
  const groups = groupsOf(g, isGlobal ? replicaCount * partitionCount : replicaCount);
  const attrs = { ...channelOf(g, isGlobal), replica_groups: { groups }, use_global_device_ids: isGlobal };
  return { attrs, size: groups[0].length };
}

/** Groups of replicas or, with a channel, of partitions. */
function alongOneAxis(g) {
  const { replicaCount, partitionCount } = g.options.grid;
  const isByPartition = partitionCount > 1 && (replicaCount === 1 || g.dice.chance(0.5));
  return { channel: channelOf(g, isByPartition), groups: groupsOf(g, isByPartition ? partitionCount : replicaCount) };
}

/** A start, perhaps some work beside it, and its done. */
function overlapped(g, start, doneOpcode) {
  g.chain(start);
  if (g.dice.chance(0.3)) g.take(unary(g, g.recent()));
  return g.emit(doneOpcode, [start]);
}

const stacked = (g, x, size) => g.emit.concatenate(range(size).map(() => g.emit.reshape(g.twin(x), [1, ...x.dims])));

function reduceAll(g, x, isAsync) {
  const attrs = { ...amongDevices(g).attrs, to_apply: g.combiner(x.type) };
  if (isAsync) return overlapped(g, g.emit("all-reduce-start", [x], attrs), "all-reduce-done");
  return g.emit("all-reduce", g.dice.chance(0.2) ? [x, g.twin(x)] : [x], attrs);
}

function gatherAll(g, x, isAsync) {
  if (x.dims.length === 0) return;
  const { attrs, size } = amongDevices(g);
  const axis = g.dice.between(0, x.dims.length - 1);
  const whole = arrayShape(x.type, x.dims.with(axis, x.dims[axis] * size));
  if (!isAsync) return g.emit("all-gather", [x], { ...attrs, dimensions: [axis] }, whole);
  const start = g.emit("all-gather-start", [x], { ...attrs, dimensions: [axis] }, tupleShape([x.shape, whole]));
  return overlapped(g, start, "all-gather-done");
}

function permute(g, x, isAsync) {
  const { channel, groups } = alongOneAxis(g);
  const ring = groups[0];
  const attrs = { ...channel, source_target_pairs: ring.map((id, k) => [id, ring[(k + 1) % ring.length]]) };
  if (!isAsync) return g.emit("collective-permute", [x], attrs);
  const start = g.emit("collective-permute-start", [x], attrs, tupleShape([x.shape, x.shape]));
  return overlapped(g, start, "collective-permute-done");
}

const onGrid = (step) => (g, x) => g.options.grid && step(g, x);

export const allReduce = onGrid((g, x) => reduceAll(g, x, false));
export const allGather = onGrid((g, x) => gatherAll(g, x, false));
export const collectivePermute = onGrid((g, x) => permute(g, x, false));
export const asyncCollective = onGrid((g, x) => g.dice.oneOf([reduceAll, gatherAll, permute])(g, x, true));
export const deviceId = onGrid((g) => g.emit(g.dice.oneOf(["replica-id", "partition-id"]), []));

/** Of a value that every device has. */
export const allReduceOfConstant = onGrid((g, x) => reduceAll(g, g.emit.splat(x.shape, 3), false));

/** Of a type that collective libraries lack. */
export const narrowAllReduce = onGrid((g, x) => {
  const type = g.dice.oneOf(["u8", "u16", "pred"]);
  return !isFloat(x.type) && reduceAll(g, g.emit.convert(x, type), g.dice.chance(0.3));
});

/** Two of one kind, and neither needs the other. */
export const allReducePair = onGrid((g, x) => {
  const { attrs } = amongDevices(g);
  const to_apply = g.combiner(x.type);
  const reduced = (value) =>
    g.chain(g.emit("all-reduce", [value], { ...attrs, ...channelOf(g, attrs.use_global_device_ids), to_apply }));
  return g.emit.tuple([x, g.like(x.type, g.dims())].map(reduced));
});

export const reduceScatter = onGrid((g, x) => {
  const { attrs, size } = amongDevices(g);
  const part = arrayShape(x.type, [1, ...x.dims]);
  return g.emit(
    "reduce-scatter",
    [stacked(g, x, size)],
    { ...attrs, dimensions: [0], to_apply: g.combiner(x.type) },
    part,
  );
});

export const allToAll = onGrid((g, x) => {
  const { channel, groups } = alongOneAxis(g);
  return g.emit("all-to-all", [stacked(g, x, groups[0].length)], {
    ...channel,
    replica_groups: { groups },
    dimensions: [0],
  });
});

export const collectiveBroadcast = onGrid((g, x) => {
  const { channel, groups } = alongOneAxis(g);
  const included = groups.slice(0, g.dice.between(1, groups.length));
  return g.emit("collective-broadcast", [x], { ...channel, replica_groups: { groups: included } });
});
