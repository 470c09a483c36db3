import {
  at,
  builderOf,
  byteSize,
  combinerOf,
  definePass,
  groupMode,
  option,
  predecessorsOf,
  shardingKey,
  tupleShape,
  type Computation,
  type Instruction,
} from "../../toolkit/index.js";

type AllReduce = Instruction<"all-reduce">;

interface Limits {
  readonly bytes: number;
  readonly count: number;
}

export const allReduceCombiner = definePass({
  name: "all-reduce-combiner",
  summary: "Merge independent all-reduces with the same groups and reduction into one variadic all-reduce.",
  options: {
    bytes: option.count("the most bytes in a merged all-reduce", 30 * 2 ** 20),
    count: option.count("the most operands of a merged all-reduce", 256),
  },
  run(module, limits) {
    for (const graph of module.computations) {
      if (graph.instructions().filter(isCandidate).length < 2) continue;
      const order = module.header.isScheduled ? graph.schedule() : byDepth(graph);
      for (const batch of findBatches(order, limits)) {
        // Merging all-reduces that nothing uses removes them, and whatever only they used.
        const members = batch.filter((member) => graph.has(member));
        if (members.length > 1) combine(members);
      }
    }
  },
});

const isCandidate = (instr: Instruction): instr is AllReduce =>
  instr.opcode === "all-reduce" &&
  instr.operands.length === 1 &&
  !instr.attrs.constrain_layout &&
  !instr.attrs.to_apply.hasSideEffect;

/** An order in which nothing uses an all-reduce until all those behind equally many others have come. */
function byDepth(graph: Computation): Instruction[] {
  const depths = new Int32Array(graph.idLimit);
  const order = graph.schedule();
  for (const instr of order) {
    depths[instr.id] = predecessorsOf(instr).reduce(
      (depth, input) => Math.max(depth, at(depths, input.id) + Number(isCandidate(input))),
      0,
    );
  }
  return order.sort((a, b) => at(depths, a.id) - at(depths, b.id));
}

interface Batch {
  readonly members: AllReduce[];
  bytes: number;
  /** Until something needs a member, all of them can wait for the last. */
  isOpen: boolean;
}

function findBatches(order: readonly Instruction[], limits: Limits): AllReduce[][] {
  const batches: Batch[] = [];
  const batchOf = new Map<Instruction, Batch>();
  const latest = new Map<string, Batch>();
  const reducerNumbers = new Map<Computation, number>();
  for (const instr of order) {
    for (const input of predecessorsOf(instr)) {
      const needed = batchOf.get(input);
      if (needed) needed.isOpen = false;
    }
    if (!isCandidate(instr) || byteSize(instr.shape) > limits.bytes) continue;
    const key = kindOf(instr, reducerNumbers);
    const bytes = byteSize(instr.shape);
    let batch = latest.get(key);
    if (!batch?.isOpen || batch.bytes + bytes > limits.bytes || batch.members.length >= limits.count) {
      batch = { members: [], bytes: 0, isOpen: true };
      batches.push(batch);
      latest.set(key, batch);
    }
    batch.members.push(instr);
    batch.bytes += bytes;
    batchOf.set(instr, batch);
  }
  return batches.map(({ members }) => members);
}

/** Equal for all-reduces that one instruction can stand for. */
function kindOf(instr: AllReduce, reducerNumbers: Map<Computation, number>): string {
  const { type, operands, attrs, sharding } = instr;
  const { to_apply, replica_groups } = attrs;
  if (!reducerNumbers.has(to_apply)) reducerNumbers.set(to_apply, reducerNumbers.size);
  return JSON.stringify([
    [type, operands[0].type, to_apply.root.shape.type],
    combinerOf(to_apply) ?? reducerNumbers.get(to_apply),
    [groupMode(attrs), replica_groups.groups],
    [sharding && shardingKey(sharding), instr.frontendAttributes?.text, instr.backendConfig?.text],
  ]);
}

/** The merged instruction stands where the last member did, so a schedule stays in its order. */
function combine(members: readonly AllReduce[]): void {
  const last = at(members, members.length - 1);
  const graph = last.parent;
  graph.replace(last, () => {
    const operands = members.map((member) => member.operands[0]);
    const heir = graph.clone(last, { operands, shape: tupleShape(members.map(({ shape }) => shape)) });
    const { sharding } = last;
    graph.annotate(heir, { sharding, origin: undefined });
    const results = members.map((_, index) => builderOf(graph).getTupleElement(heir, index));
    members.slice(0, -1).forEach((member, index) => {
      const result = at(results, index);
      graph.annotate(result, { sharding, metadata: member.metadata, origin: member.origin });
      graph.replace(member, () => ({ result, heir }));
    });
    return { result: at(results, members.length - 1), heir };
  });
}
