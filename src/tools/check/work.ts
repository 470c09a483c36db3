import { Workload } from "../../analysis/workload.js";
import { gridOf } from "../../devices/grid.js";
import { deviceCount } from "../../ir/groups.js";
import { sum } from "../../ir/lists.js";
import type { Module } from "../../ir/module.js";
import { byteSize } from "../../ir/shape.js";

/** What it costs the interpreter to start on an instruction, and to draw a byte of an argument. */
const WORK_PER_INSTRUCTION = 500;
const WORK_PER_DRAWN_BYTE = 4;

/** A guess at the interpreter's time for a module, in FLOPs and bytes. A loop of unknown length counts as one trip. */
export function workOf(module: Module): number {
  const workload = new Workload(module);
  let work = WORK_PER_DRAWN_BYTE * sum(module.entry.parameters.map(({ shape }) => byteSize(shape)));
  for (const graph of workload.computations) {
    work += WORK_PER_INSTRUCTION * graph.size * workload.runsOf(graph);
    for (const instr of graph.instructions()) {
      const { flops, bytes } = workload.costOf(instr);
      work += flops + bytes;
    }
  }
  return work * deviceCount(gridOf(module));
}
