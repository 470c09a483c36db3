// Merging collectives of one operand into variadic ones, which pay the latency once.
import {
  arrayShape,
  at,
  builderOf,
  byteSize,
  definePass,
  elementCount,
  independentBatches,
  invert,
  isDynamic,
  isSharded,
  omit,
  option,
  pick,
  range,
  tupleShape,
  type Instruction,
  type Option,
  type PassFactory,
} from "../../toolkit/index.js";
import { isMovable, kindAlongAnyAxis, kindOf, type Collective } from "./kinds.js";

type AllGather = Instruction<"all-gather">;
type Combiner = PassFactory<{ bytes: Option<number>; count: Option<number> }>;

export const allReduceCombiner = defineCombiner("all-reduce", "groups and reduction");
export const allGatherCombiner = defineCombiner("all-gather", "groups");
export const reduceScatterCombiner = defineCombiner("reduce-scatter", "groups, dimension and reduction");

function defineCombiner(opcode: Collective["opcode"], likeness: string): Combiner {
  const hasOpcode = (instr: Instruction): instr is Collective => instr.opcode === opcode;
  return definePass({
    name: `${opcode}-combiner`,
    summary: `Merge independent ${opcode}s with the same ${likeness} into one variadic ${opcode}.`,
    options: {
      bytes: option.count(`the most bytes in a merged ${opcode}`, 30 * 2 ** 20),
      count: option.count(`the most operands of a merged ${opcode}`, 256),
    },
    run(module, { bytes, count }) {
      const limits = { bytes, count, keepsSchedule: module.header.isScheduled };
      // A scheduled module has its layouts, and a reshape could not keep a sharding or a dynamic size.
      const goesFlat = (instr: Collective): instr is AllGather =>
        instr.opcode === "all-gather" && !module.header.isScheduled && !isSharded(instr) && !isDynamic(instr.shape);
      const kindFor = (instr: Collective): string => (goesFlat(instr) ? kindAlongAnyAxis(instr) : kindOf(instr));
      for (const graph of module.computations) {
        const collectives = graph.instructions().filter(hasOpcode).filter(isMovable);
        const candidates = collectives.map((instr) => ({ instr, kind: kindFor(instr), bytes: byteSize(instr.shape) }));
        for (const batch of independentBatches(graph, candidates, limits)) {
          // Replacing collectives that nothing uses removes them, and whatever only they used.
          const remains = (member: Collective): boolean => graph.has(member);
          const ready = batch.map(({ instr }) => (remains(instr) && goesFlat(instr) ? flattened(instr) : instr));
          const members = ready.filter(remains);
          if (members.length > 1) combine(members);
        }
      }
    },
  });
}

/**
 * Makes it gather a vector, so that it goes with those along other dimensions. XLA:CPU also gives wrong results for a
 * variadic all-gather of higher rank, if it lays out another dimension as the major one.
 */
function flattened(gather: AllGather): AllGather {
  const { parent: graph, dims, attrs } = gather;
  if (dims.length === 1) return gather;
  const b = builderOf(graph);
  const [x] = gather.operands;
  const order = [...attrs.dimensions, ...omit(range(dims.length), attrs.dimensions)];
  let heir = gather;
  graph.replace(gather, () => {
    const operands = [b.reshape(b.transpose(x, order), [elementCount(x.shape)])];
    const shape = arrayShape(gather.type, [elementCount(gather.shape)]);
    heir = graph.clone(gather, { operands, shape, attrs: { dimensions: [0] } });
    graph.annotate(heir, { origin: undefined });
    return { result: b.transpose(b.reshape(heir, pick(dims, order)), invert(order)), heir };
  });
  return heir;
}

/** The merged instruction stands where the last member did, so a schedule stays in its order. */
function combine(members: readonly Collective[]): void {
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
