// Merging collectives of one operand into variadic ones, which pay the latency once.
import {
  at,
  builderOf,
  byteSize,
  definePass,
  independentBatches,
  option,
  tupleShape,
  type Instruction,
  type Option,
  type PassFactory,
} from "../../toolkit/index.js";
import { isMovable, kindOf, type Collective } from "./kinds.js";

type Combiner = PassFactory<{ bytes: Option<number>; count: Option<number> }>;

export const allReduceCombiner = defineCombiner("all-reduce", "groups and reduction");
export const allGatherCombiner = defineCombiner("all-gather", "groups and dimension");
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
      for (const graph of module.computations) {
        const collectives = graph.instructions().filter(hasOpcode).filter(isMovable);
        const candidates = collectives.map((instr) => ({ instr, kind: kindOf(instr), bytes: byteSize(instr.shape) }));
        for (const batch of independentBatches(graph, candidates, limits)) {
          // Merging collectives that nothing uses removes them, and whatever only they used.
          const members = batch.map(({ instr }) => instr).filter((member) => graph.has(member));
          if (members.length > 1) combine(members);
        }
      }
    },
  });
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
