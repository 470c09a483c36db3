import { at, definePass, predecessorsOf, type Computation, type Instruction } from "../../toolkit/index.js";

export const collectivesScheduleLinearizer = definePass({
  name: "collectives-schedule-linearizer",
  summary: "Chain the collectives of each computation by control edges, so that any schedule runs them in one order.",
  run(module) {
    const communicating = new Set<Computation>();
    const communicates = (instr: Instruction): boolean =>
      (instr.hasTrait("collective") && instr.operands.length > 0) ||
      instr.callees.some((callee) => communicating.has(callee));

    for (const graph of module.computations) {
      const chain: Instruction[] = [];
      // For each instruction, how many of the chain are sure to have run once it has.
      const progress = new Int32Array(graph.idLimit);
      for (const instr of graph.schedule()) {
        const behind = predecessorsOf(instr).reduce((most, { id }) => Math.max(most, at(progress, id)), 0);
        progress[instr.id] = behind;
        if (!communicates(instr)) continue;
        if (behind < chain.length) graph.order(at(chain, chain.length - 1), instr);
        progress[instr.id] = chain.push(instr);
        communicating.add(graph);
      }
    }
  },
});
