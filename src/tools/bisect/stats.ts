import { HloError, resultOrFault } from "../../ir/error.js";
import { verifyModule } from "../../ir/verify/index.js";
import { moduleStats, type Stats } from "../stats.js";
import type { DumpSeries } from "../xla/dump-names.js";
import { stagesOf, type DumpReader, type StagePlace } from "../xla/stages.js";

/** What a module costs after a pass, or why its dump cannot tell. */
export type DumpStats = StagePlace & (Pick<Stats, "instructions" | "flops" | "peak"> | { readonly reason: string });

/** The figures of each dump that differs from the one before. Nothing is run. */
export async function dumpStats(series: DumpSeries, reader: DumpReader): Promise<DumpStats[]> {
  const rows: DumpStats[] = [];
  for await (const { module, ...place } of stagesOf(series, reader)) {
    const stats = resultOrFault(() => {
      if (module instanceof HloError) throw module;
      verifyModule(module);
      return moduleStats(module, { buffers: 3 });
    });
    if (stats instanceof HloError) rows.push({ ...place, reason: stats.message });
    else rows.push({ ...place, instructions: stats.instructions, flops: stats.flops, peak: stats.peak });
  }
  return rows;
}
