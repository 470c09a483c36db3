import { caveatsOf, groupCosts, GROUPINGS, moduleStats, type Grouping, type Stats } from "../../stats.js";
import { formatBytes, formatCount, formatFlops, formatShare } from "../../units.js";
import { choiceButtons, div, element, span, type Child } from "./dom.js";
import type { Version } from "./version.js";

const MAX_ROWS = 60;

function table(headings: readonly string[], rows: readonly (readonly Child[])[]): Child {
  const row = (tag: "th" | "td", cells: readonly Child[]): HTMLElement =>
    element("tr", {}, ...cells.map((cell) => element(tag, {}, cell)));
  const body = rows.slice(0, MAX_ROWS).map((cells) => row("td", cells));
  const rest = rows.length > MAX_ROWS && row("td", [`and ${formatCount(rows.length - MAX_ROWS)} more`]);
  return rows.length > 0 && element("table", {}, row("th", headings), ...body, rest);
}

function bar(text: string, part: number, whole: number): Child {
  const share = formatShare(part, whole);
  const made = element("div", { className: "bar", title: share }, part > 0 && text);
  made.style.setProperty("--share", share || "0%");
  return made;
}

function groupsSection(stats: Stats, version: Version): HTMLElement {
  const section = div("groups");
  const show = (by: Grouping): void => {
    const choices = choiceButtons(GROUPINGS, by, show);
    const rows = groupCosts(version.module, version.workload, by).map((group) => [
      version.linkTo({ name: group.costliest }, group.key || "(none)"),
      formatCount(group.instructions),
      bar(formatFlops(group.flops), group.flops, stats.flops),
      bar(formatBytes(group.bytesMoved), group.bytesMoved, stats.bytesMoved),
    ]);
    section.replaceChildren(div("choices", ...choices), table([by, "count", "FLOPs", "bytes moved"], rows) || "");
  };
  show("opcode");
  return section;
}

export function statsPane(version: Version): HTMLElement {
  const stats = moduleStats(version.module);
  const { peak } = stats;
  const linkTo = (name: string): Child => version.linkTo({ name });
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
  const buffers = peak.buffers.map(({ instruction, shape, bytes }) => [
    linkTo(instruction),
    span("shape", shape),
    bar(formatBytes(bytes), bytes, peak.bytes),
  ]);
  const collectives = stats.collectives.map(({ opcode, runs, bytes }) => [
    opcode,
    formatCount(runs),
    bar(formatBytes(bytes), bytes, stats.collectiveBytes),
  ]);
  const loops = stats.loops.map(({ instruction, tripCount }) => [linkTo(instruction), String(tripCount ?? "unknown")]);
  return div(
    "stats",
    div("totals", ...Object.entries(totals).map(([name, value]) => div("total", element("b", {}, value), name))),
    ...caveatsOf(stats).map((text) => div("caveat", text)),
    groupsSection(stats, version),
    element("h3", {}, "Memory peaks at ", linkTo(peak.instruction)),
    table(["largest buffers", "shape", "size"], buffers),
    table(["collective", "runs", "volume"], collectives),
    table(["loop", "trips"], loops),
  );
}
