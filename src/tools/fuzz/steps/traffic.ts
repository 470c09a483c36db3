// Idioms that send more between devices than they need to.
import { deviceCount, type DeviceGrid } from "../../../ir/groups.js";
import type { Instruction } from "../../../ir/instruction.js";
import { at, range } from "../../../ir/lists.js";
import { literalOf } from "../../../ir/literal.js";
import { combinerOf } from "../../../ir/reducers.js";
import { arrayShape } from "../../../ir/shape.js";
import type { Grower, Step } from "../grower.js";
import { amongDevices, collectiveSteps, onGrid, rowForEach } from "./collectives.js";
import { combiner } from "./combiners.js";

type Collective = Instruction<"all-reduce" | "all-gather" | "reduce-scatter">;

/** Two collectives of one kind: on one operand, or on two of one shape. */
function pairOf(
  g: Grower,
  x: Instruction,
  opcode: Collective["opcode"],
): readonly [Collective, Collective] | undefined {
  const first = collectiveSteps[opcode](g, x);
  if (!first || first.opcode !== opcode) return undefined;
  const channel_id = first.attrs.channel_id && g.climate.nextChannel();
  const operands = first.operands.map((operand) => (g.dice.chance(0.4) ? operand : g.twin(operand)));
  return [first, g.graph.clone(first, { operands, attrs: { channel_id } })];
}

const sideBySide =
  (opcode: Collective["opcode"]): Step =>
  (g, x) => {
    const pair = pairOf(g, x, opcode);
    return pair && g.emit.tuple(pair.map((each) => g.chain(each)));
  };

/** The results of a pair, or the same slice of each, combined as they were reduced or else added. */
const combinedAfter =
  (opcode: "all-reduce" | "reduce-scatter"): Step =>
  (g, x) => {
    const pair = pairOf(g, x, opcode);
    if (!pair || pair[0].hasSideEffect) return undefined;
    const isSliced = g.dice.chance(0.3);
    const viewOf = (value: Instruction): Instruction => (isSliced ? g.emit.sliceInDim(value, 0, 1) : value);
    const own = combinerOf(at(pair[0].callees, 0));
    return g.emit(own && g.dice.chance(0.8) ? own : "add", [viewOf(pair[0]), viewOf(pair[1])]);
  };

function deviceId({ emit }: Grower, { partitionCount }: DeviceGrid, isGlobal: boolean): Instruction {
  const replica = emit("replica-id", []);
  return isGlobal ? emit.add(emit.mul(replica, partitionCount), emit("partition-id", [])) : replica;
}

export const trafficIdioms = {
  allGatherPair: sideBySide("all-gather"),
  reduceScatterPair: sideBySide("reduce-scatter"),
  combinedAllReduces: combinedAfter("all-reduce"),
  combinedReduceScatters: combinedAfter("reduce-scatter"),

  /** Of two random groupings, some cross as the axes of a mesh do. */
  allReduceTwice: onGrid((g, x, grid) => {
    const count = deviceCount(grid);
    const attrs = { use_global_device_ids: true, is_spmd: grid.partitionCount > 1, to_apply: combiner(g, x.type) };
    function reduced(value: Instruction): Instruction {
      const ids = g.dice.shuffled(range(count));
      const replica_groups = { groups: [ids.slice(0, count / 2), ids.slice(count / 2)] };
      return g.emit("all-reduce", [value], { ...attrs, replica_groups, channel_id: g.climate.nextChannel() });
    }
    return attrs.is_spmd && count % 2 === 0 && reduced(reduced(x));
  }),

  /** Each device looks up a row of an all-reduce, which is mostly that of its rank. */
  shardOfAllReduce: onGrid((g, x, grid) => {
    const { dice, emit } = g;
    const attrs = { ...amongDevices(g, grid), to_apply: combiner(g, x.type) };
    const { groups } = attrs.replica_groups;
    const whole = emit("all-reduce", [rowForEach(g, x, attrs)], attrs);
    const ranks = range(groups.flat().length).map((id) => Math.max(...groups.map((group) => group.indexOf(id))));
    const table = emit.constant(literalOf("s32", [ranks.length], dice.chance(0.8) ? ranks : dice.shuffled(ranks)));
    const row = emit.reshape(emit.dynamicSlice(table, [deviceId(g, grid, attrs.use_global_device_ids)], [1]), []);
    const starts = whole.dims.map((_, d) => (d === 0 ? row : 0));
    return !whole.hasSideEffect && emit.dynamicSlice(whole, starts, whole.dims.with(0, 1));
  }),

  /** A loop that adds up all-reduces, and now and then also reads the sum. */
  accumulatedAllReduce: onGrid((g, x, grid) => {
    const { emit } = g;
    const init = emit.tuple([emit.scalar("s32", 0), g.twin(x), x]);
    const readsSum = g.dice.chance(0.2);
    const loop = emit.while(
      init,
      (b, state = init) => b.lt(b.getTupleElement(state, 0), 3),
      (b, state = init) => {
        const [counter = x, total = x, value = x] = b.leavesOf(state).leaves;
        const scalar = arrayShape(x.type);
        const to_apply = b.computation("sum", [scalar, scalar], (c, p = x, q = x) => c.add(p, q));
        const reduced = b.emit("all-reduce", [value], { ...amongDevices(g, grid), to_apply });
        return b.tuple([b.add(counter, 1), b.add(total, reduced), b.add(value, readsSum ? total : value)]);
      },
    );
    return x.type !== "pred" && loop;
  }),
} satisfies Record<string, Step>;
