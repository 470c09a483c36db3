import { allInstructions } from "../../../ir/module.js";
import { caveatsOf, groupCosts, GROUPINGS, moduleStats, type Grouping, type Stats } from "../../stats.js";
import { formatBytes, formatCount, formatFlops, formatShare } from "../../../ir/units.js";
import { choiceButtons, div, element, span, type Child } from "./dom.js";
import { longList } from "./long-list.js";
import { link } from "./route.js";
import type { Version } from "./version.js";

const MAX_ROWS = 60;

/** Shared by the panes of all steps, so that stepping keeps the table. */
export interface StatsChoice {
  by: Grouping | "instruction";
}

const tableRow = (tag: "th" | "td", cells: readonly Child[]): HTMLElement =>
  element("tr", {}, ...cells.map((cell) => element(tag, {}, cell)));

function table<T>(headings: readonly string[], items: readonly T[], cellsOf: (item: T) => readonly Child[]): Child {
  const body = longList(items, {
    limit: MAX_ROWS,
    draw: (item) => tableRow("td", cellsOf(item)),
    frame: (more) => tableRow("td", [more]),
  });
  return items.length > 0 && element("table", {}, tableRow("th", headings), ...body);
}

function bar(text: string, part: number, whole: number): Child {
  const share = formatShare(part, whole);
  const made = element("div", { className: "bar", title: share }, part > 0 && text);
  made.style.setProperty("--share", share || "0%");
  return made;
}

const costCells = (flops: number, bytes: number, stats: Stats): Child[] => [
  bar(formatFlops(flops), flops, stats.flops),
  bar(formatBytes(bytes), bytes, stats.bytesMoved),
];

function instructionsTable(stats: Stats, { step, module, workload }: Version): Child {
  const costs = allInstructions(module)
    .map((instr) => ({ instr, ...workload.costOf(instr) }))
    .filter(({ flops, bytes }) => flops > 0 || bytes > 0)
    .sort((a, b) => b.flops - a.flops || b.bytes - a.bytes);
  return table(["instruction", "opcode", "FLOPs", "bytes moved"], costs, ({ instr, flops, bytes }) => [
    link({ step, name: instr.name }),
    instr.opcode,
    ...costCells(flops, bytes, stats),
  ]);
}

function groupsTable(stats: Stats, { step, module, workload }: Version, by: Grouping): Child {
  return table([by, "count", "FLOPs", "bytes moved"], groupCosts(module, workload, by), (group) => [
    link({ step, name: group.costliest }, group.key || "(none)"),
    formatCount(group.instructions),
    ...costCells(group.flops, group.bytesMoved, stats),
  ]);
}

function costsSection(stats: Stats, version: Version, choice: StatsChoice): HTMLElement {
  const section = div("groups");
  const show = (by: StatsChoice["by"]): void => {
    choice.by = by;
    const choices = choiceButtons([...GROUPINGS, "instruction"], by, show);
    const costs = by === "instruction" ? instructionsTable(stats, version) : groupsTable(stats, version, by);
    section.replaceChildren(div("choices", ...choices), costs || "");
  };
  show(choice.by);
  return section;
}

export function statsPane(version: Version, choice: StatsChoice): HTMLElement {
  const stats = moduleStats(version.module);
  const { peak } = stats;
  const linkTo = (name: string): Child => link({ step: version.step, name });
  const totals = {
    instructions: formatCount(stats.instructions),
    FLOPs: formatFlops(stats.flops),
    "bytes moved": formatBytes(stats.bytesMoved),
    "collective volume": formatBytes(stats.collectiveBytes),
    parameters: formatBytes(stats.parameterBytes),
    constants: formatBytes(stats.constantBytes),
    outputs: formatBytes(stats.outputBytes),
    "peak memory": formatBytes(peak.bytes),
  };
  const buffers = table(["largest buffers", "shape", "size"], peak.buffers, ({ instruction, shape, bytes }) => [
    linkTo(instruction),
    span("shape", shape),
    bar(formatBytes(bytes), bytes, peak.bytes),
  ]);
  const collectives = table(["collective", "runs", "volume"], stats.collectives, ({ opcode, runs, bytes }) => [
    opcode,
    formatCount(runs),
    bar(formatBytes(bytes), bytes, stats.collectiveBytes),
  ]);
  const loops = table(["loop", "trips"], stats.loops, ({ instruction, tripCount }) => [
    linkTo(instruction),
    String(tripCount ?? "unknown"),
  ]);
  return div(
    "stats",
    div("totals", ...Object.entries(totals).map(([name, value]) => div("total", element("b", {}, value), name))),
    ...caveatsOf(stats).map((text) => div("caveat", text)),
    costsSection(stats, version, choice),
    element("h3", {}, "Memory peaks at ", linkTo(peak.instruction)),
    buffers,
    collectives,
    loops,
  );
}
