import { at, definePass, sameList, type Computation, type Instruction } from "../../toolkit/index.js";

export const hloDescheduler = definePass({
  name: "hlo-descheduler",
  summary: "Drop the module's schedule. Side effects that only the schedule kept in order get control dependencies.",
  run(module) {
    if (!module.header.isScheduled) return;
    for (const graph of module.computations) if (graph.hasSideEffect) keepOrder(graph, module.executionOrder(graph));
    module.setHeader({ isScheduled: false });
  },
});

/** Transfers and async ops are left free: placing them is what the next scheduler is for. */
const isOrdered = (instr: Instruction): boolean => instr.hasSideEffect && !instr.hasTrait("async");

function keepOrder(graph: Computation, schedule: readonly Instruction[]): void {
  const effects = schedule.filter(isOrdered);
  if (sameList(effects, graph.postOrder().filter(isOrdered))) return;
  for (let i = 1; i < effects.length; i++) graph.order(at(effects, i - 1), at(effects, i));
}
