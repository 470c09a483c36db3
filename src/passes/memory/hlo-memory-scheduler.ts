import { definePass, leanestOrder, type MemoryProfile, type Module } from "../../toolkit/index.js";
import { candidateOrders } from "./schedules.js";

export const hloMemoryScheduler = definePass({
  name: "hlo-memory-scheduler",
  summary: "Schedule each computation for a low peak of memory, never above that of its present order.",
  run: (module) => scheduleForMemory(module),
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
