import {
  anyOp,
  at,
  builderOf,
  definePass,
  editMatches,
  groupBy,
  identityOf,
  isNeeded,
  isSharded,
  mixesPrecision,
  range,
  readByElement,
  readersOf,
  elementOf,
  tripCount,
  type Instruction,
  type Reader,
} from "../../toolkit/index.js";
import { Loop, stateIndex } from "../control/loop.js";
import { discard, plainCombinerOf } from "./kinds.js";

export const whileLoopAllReduceCodeMotion = definePass({
  name: "while-loop-all-reduce-code-motion",
  summary: "Where a loop only adds up the results of an all-reduce, add up its operands and reduce once, afterwards.",
  exact: false,
  keepsTrips: false,
  run(module) {
    editMatches(module, anyOp("while"), ({ root: site }) => {
      const loop = (tripCount(site) ?? Infinity) > 1 && !isSharded(site.operands[0]) ? Loop.open(site) : undefined;
      if (!loop || findAccumulations(loop).length === 0) return;
      const own = loop.owned();
      sink(own, findAccumulations(own));
    });
  },
});

/** An element of the state to which each trip adds the result of an all-reduce, perhaps rearranged. */
interface Accumulation {
  readonly index: number;
  readonly allReduce: Instruction<"all-reduce">;
}

const isPrivate = (instr: Instruction): boolean =>
  instr.hasOneUse && !instr.hasControlEdges && !mixesPrecision(instr) && !isSharded(instr);

const readersByIndex = (tuples: readonly Instruction[]): Map<number, Reader[]> =>
  groupBy(tuples.flatMap(readersOf).filter(isNeeded), ({ attrs }) => attrs.index);

function findAccumulations(loop: Loop): Accumulation[] {
  const readers = readersByIndex(loop.states);
  return range(loop.elements.length).flatMap((index) => {
    const sum = loop.next(index);
    // This type has no zero to start from.
    if (sum.opcode !== "add" || !isPrivate(sum) || sum.type === "f8e8m0fnu") return [];
    const side = sum.operands.findIndex((operand) => stateIndex(operand) === index);
    if (side < 0 || !isPrivate(at(sum.operands, side)) || readers.get(index)?.length !== 1) return [];
    let term = at(sum.operands, 1 - side);
    while ((term.opcode === "reshape" || term.opcode === "transpose") && isPrivate(term)) [term] = term.operands;
    const isSummed = term.opcode === "all-reduce" && isPrivate(term) && plainCombinerOf(term) === "add";
    return isSummed && term.opcode === "all-reduce" ? [{ index, allReduce: term }] : [];
  });
}

/** Each accumulator starts at zero, and what it started as is added after the loop. */
function sink({ site, body, elements }: Loop, accumulations: readonly Accumulation[]): void {
  const graph = site.parent;
  const b = builderOf(graph);
  const [init] = site.operands;
  const initials = elements.map((_, index) => elementOf(init, index));
  const starts = [...initials];
  readByElement(site);
  const results = readersByIndex([site]);
  for (const { index, allReduce } of accumulations) {
    const initial = at(initials, index);
    starts[index] = b.splat(initial.shape, identityOf("add", initial.type));
    body.replaceUses(allReduce, allReduce.operands[0]);
    discard(allReduce);
    const [local, ...others] = results.get(index) ?? [];
    if (!local) continue;
    for (const other of others) graph.replaceUses(other, local);
    graph.prune(others);
    graph.replace(local, () => {
      const read = b.getTupleElement(site, index);
      const reduced = graph.clone(allReduce, { operands: [read], shape: read.shape });
      graph.annotate(reduced, { origin: undefined });
      return b.add(initial, reduced);
    });
  }
  const start = graph.emit("tuple", starts, {}, init.shape);
  graph.annotate(start, { metadata: init.metadata });
  graph.setOperand(site, 0, start);
  graph.prune([init, ...initials]);
}
