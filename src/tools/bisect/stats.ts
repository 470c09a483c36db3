import { HloError, resultOrFault } from "../../ir/error.js";
import type { Module } from "../../ir/module.js";
import { verifyModule } from "../../ir/verify/index.js";
import { moduleStats, type Stats } from "../stats.js";
import type { DumpSeries } from "../xla/dump-names.js";
import { stagesOf, type DumpReader, type StagePlace } from "../xla/stages.js";

type Figures = Pick<Stats, "instructions" | "flops" | "peak">;

/** What a module costs after a pass, or why its dump cannot tell. */
export type DumpStats = StagePlace & (Figures | { readonly reason: string });

const BUFFERS_LISTED = 3;

function figuresOf(module: Module): Figures {
  verifyModule(module);
  const instructions = module.instructionCount;
  // What a pass leaves for the next DCE never runs, but would keep its operands alive.
  for (const graph of module.computations) graph.prune(graph.instructions().filter(({ isUsed }) => !isUsed));
  const { flops, peak } = moduleStats(module, { buffers: Infinity });
  // No pass is to blame for the arguments.
  const parameters = new Set(module.entry.parameters.map(({ name }) => name));
  const buffers = peak.buffers.filter(({ instruction }) => !parameters.has(instruction)).slice(0, BUFFERS_LISTED);
  return { instructions, flops, peak: { ...peak, buffers } };
}

/** The figures of each dump that differs from the one before. Nothing is run. */
export async function dumpStats(series: DumpSeries, reader: DumpReader): Promise<DumpStats[]> {
  const rows: DumpStats[] = [];
  for await (const { module, ...place } of stagesOf(series, reader)) {
    const figures = module instanceof HloError ? module : resultOrFault(() => figuresOf(module));
    rows.push({ ...place, ...(figures instanceof HloError ? { reason: figures.message } : figures) });
  }
  return rows;
}
