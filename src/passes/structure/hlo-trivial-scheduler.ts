import { definePass } from "../../toolkit/index.js";

export const hloTrivialScheduler = definePass({
  name: "hlo-trivial-scheduler",
  summary: "Give a module that has no schedule the one in which it is printed, operands first.",
  run(module) {
    if (module.header.isScheduled) return;
    for (const graph of module.computations) graph.reorder(module.executionOrder(graph));
    module.setHeader({ isScheduled: true });
  },
});
