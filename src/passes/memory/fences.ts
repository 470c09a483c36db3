// A later `cse`, ours or XLA's, would merge a copy with its original, and a scheduler might run it as early.
import { builderOf, groupBy, isArray, operandsOf, type Computation, type Instruction } from "../../toolkit/index.js";

export function fenceOff(copies: readonly Instruction[]): void {
  const live = copies.filter((copy) => copy.parent.has(copy));
  for (const [graph, own] of groupBy(live, ({ parent }) => parent)) fenceIn(graph, new Set(own));
}

/** The first copy of each chain reads through a barrier, which also waits for a recent value that is live anyway. */
function fenceIn(graph: Computation, copies: ReadonlySet<Instruction>): void {
  const b = builderOf(graph);
  const order = graph.schedule();
  const lastUse = new Map(order.flatMap((instr, step) => operandsOf(instr).map((operand) => [operand, step] as const)));
  const recent: Instruction[] = [];
  const fenced = order.flatMap((instr, step) => {
    const operands = operandsOf(instr);
    if (!copies.has(instr)) {
      if (isArray(instr.shape) && operands.some(({ dims }) => dims.length > 0)) recent.push(instr);
      return [instr];
    }
    const index = operands.findIndex(({ dims }) => dims.length > 0);
    const operand = operands[index];
    if (!operand || operands.some((each) => copies.has(each))) return [instr];
    while (recent.length > 0 && (lastUse.get(recent.at(-1)!) ?? 0) < step) recent.pop();
    const both = b.tuple([operand, ...recent.slice(-1)]);
    const barrier = b.emit("opt-barrier", [both]);
    const behind = b.getTupleElement(barrier, 0);
    graph.setOperand(instr, index, behind);
    return [both, barrier, behind, instr];
  });
  graph.reorder(fenced);
}
