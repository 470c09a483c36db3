import { definePass, leanestOrder, peakMemory, type MemoryProfile, type Module } from "../../toolkit/index.js";
import { candidateOrders } from "./schedules.js";

export const hloMemoryScheduler = definePass({
  name: "hlo-memory-scheduler",
  summary: "Schedule each computation for a low peak of memory, never above that of its present order.",
  run(module) {
    const { bytes } = peakMemory(module);
    const orders = new Map(module.computations.map((graph) => [graph, module.executionOrder(graph)]));
    scheduleForMemory(module);
    // The best order of a callee by itself may be worse for its caller, which has room for some of its results.
    if (peakMemory(module).bytes > bytes) for (const [graph, order] of orders) graph.reorder(order);
  },
});

export function scheduleForMemory(module: Module, measure?: (profile: MemoryProfile) => number): void {
  const choose = leanestOrder(module, measure);
  for (const graph of module.computations) {
    const present = module.executionOrder(graph);
    if (graph.isCalledBy("fusion")) choose(graph, [present]);
    else graph.reorder(choose(graph, candidateOrders(graph, present)));
  }
  module.setHeader({ isScheduled: true });
}
