// What `bisect --stats` found, as a table.
import { printPath } from "../../ir/shape.js";
import type { DumpStats } from "../../tools/bisect/stats.js";
import { printable } from "../../tools/diagnostic.js";
import { formatBytes, formatCount, formatFlops } from "../../ir/units.js";
import { formatTable } from "../io/output.js";

type Figures = Exclude<DumpStats, { reason: string }>;

const hasFigures = (row: DumpStats): row is Figures => !("reason" in row);
const formatRise = (bytes: number): string =>
  bytes === 0 ? "" : (bytes > 0 ? "+" : "-") + formatBytes(Math.abs(bytes));

function formatLargestRise([{ title, file, peak }, rise]: readonly [Figures, number]): string {
  const buffers = peak.buffers.map(({ instruction, index, bytes, shape, opcode }) => [
    `  %${instruction}${printPath(index)}`,
    formatBytes(bytes),
    shape,
    opcode,
  ]);
  const heading = `Peak memory rises most in ${title}, by ${formatBytes(rise)}. The largest besides the arguments, in ${file}:`;
  return `${heading}\n${formatTable(buffers, "lrll")}`;
}

export function formatDumpStats(rows: readonly DumpStats[]): string {
  const known = rows.filter(hasFigures);
  const rises = new Map(known.map((row, i) => [row, row.peak.bytes - (known[i - 1] ?? row).peak.bytes]));
  const cells = rows.map((row) =>
    hasFigures(row)
      ? [
          row.title,
          formatCount(row.instructions),
          formatFlops(row.flops),
          formatBytes(row.peak.bytes),
          formatRise(rises.get(row) ?? 0),
        ]
      : [row.title, "", "", "", "", `skipped: ${row.reason}`],
  );
  const table = formatTable([["after", "instructions", "FLOPs", "peak memory"], ...cells], "lrrrrl");
  const [largest] = [...rises].filter(([, rise]) => rise > 0).sort(([, a], [, b]) => b - a);
  return printable(`${table}\n\n${largest ? formatLargestRise(largest) : "No pass raises the peak memory."}`);
}
