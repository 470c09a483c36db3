import { Option, type Command } from "commander";
import { plural } from "../../ir/error.js";
import { at, groupBy, sum } from "../../ir/lists.js";
import type { Module } from "../../ir/module.js";
import { printPath } from "../../ir/shape.js";
import type { AxisSizes } from "../../tools/sharded/remesh.js";
import type { Exchange, PartitionStats } from "../../tools/sharded/stats.js";
import { caveatsOf, GROUPINGS, moduleStats, type Grouping, type Stats } from "../../tools/stats.js";
import { clip, formatBytes, formatCount, formatFlops, formatShare } from "../../ir/units.js";
import { addInputOptions, MODULE_HELP } from "../flags/formats.js";
import { pluginOption, topologyOption } from "../flags/passes.js";
import { axisSizes, positiveWholeNumber } from "../flags/values.js";
import { chosenInputs, type ModuleOptions } from "../io/modules.js";
import { formatHeading, formatTable, print, printJSON } from "../io/output.js";
import { paint, warn } from "../io/terminal.js";
import { readTopology } from "../io/topology.js";

interface Options extends ModuleOptions {
  readonly partition?: boolean;
  readonly mesh?: AxisSizes;
  readonly topology?: string;
  readonly by: Grouping;
  readonly top?: number;
  readonly json?: boolean;
}

const USUAL_ROWS = 20;
const KEY_WIDTH = 80;
const SHAPE_WIDTH = 32;

/** The end of a path or an op_name says most. */
const clipKey = (key: string): string =>
  clip(key.length > KEY_WIDTH ? `…${key.slice(1 - KEY_WIDTH)}` : key, KEY_WIDTH) || "(none)";

function table(headings: readonly string[], rows: readonly string[][], alignment: string, limit: number): string[] {
  if (rows.length === 0) return [];
  const text = formatTable([headings, ...rows.slice(0, limit)], alignment);
  const rest = rows.length > limit ? `\n… and ${formatCount(rows.length - limit)} more; --top lists more` : "";
  return [text.replace(/.*/, (heading) => paint("bold", heading, process.stdout)) + rest];
}

function deviceRows({ devices, mesh, sent }: PartitionStats, { topology }: Options): string[][] {
  const axes = Object.entries(mesh).map(([name, size]) => `${name}=${size}`);
  const hosts = `: ${formatBytes(sent.bytes - sent.acrossHosts)} within hosts, ${formatBytes(sent.acrossHosts)} across`;
  return [
    ["one device of", formatCount(devices) + (axes.length > 0 ? clip(`, as ${axes.join(", ")}`, KEY_WIDTH) : "")],
    ["bytes sent", formatBytes(sent.bytes) + (topology === undefined ? "" : hosts)],
  ];
}

/** The layers of a model give rows that differ in nothing shown, so those are added up. */
function exchangeTable({ exchanges }: PartitionStats, { top, topology }: Options): string[] {
  const describe = (each: Exchange): string[] => [
    clipKey(each.axes.join() || plural(each.devices, "device")),
    clip(each.shape, SHAPE_WIDTH),
    clipKey(each.source ?? each.opName ?? `%${each.instruction}`),
    each.from === undefined ? "" : clip(`${each.from} → ${each.to}`, 2 * KEY_WIDTH),
  ];
  const total = (alike: readonly Exchange[], of: "bytes" | "acrossHosts" | "runs"): number =>
    sum(alike.map((each) => each[of]));
  const rows = [...groupBy(exchanges, (each) => [each.opcode, ...describe(each)].join()).values()]
    .sort((a, b) => total(b, "bytes") - total(a, "bytes"))
    .map((alike) => [
      at(alike, 0).opcode,
      formatBytes(total(alike, "bytes")),
      ...(topology === undefined ? [] : [formatBytes(total(alike, "acrossHosts"))]),
      formatCount(total(alike, "runs")),
      ...describe(at(alike, 0)),
    ]);
  const figures = ["sent", ...(topology === undefined ? [] : ["across hosts"]), "runs"];
  const headings = ["collective", ...figures, "along", "result", "source", "from → to"];
  return table(headings, rows, `l${"r".repeat(figures.length)}llll`, top ?? USUAL_ROWS);
}

function formatSummary(stats: Stats | PartitionStats, options: Options): string {
  const { name, instructions, computations, peak } = stats;
  const volume = stats.collectives.length > 0 ? [["collective volume", formatBytes(stats.collectiveBytes)]] : [];
  const [devices, sent] = "exchanges" in stats ? deviceRows(stats, options) : [];
  const rows = [
    ["module", name],
    ...(devices ? [devices] : []),
    ["instructions", formatCount(instructions)],
    ["computations", formatCount(computations)],
    ["FLOPs", formatFlops(stats.flops)],
    ["bytes moved", formatBytes(stats.bytesMoved)],
    ...(sent ? [sent] : volume),
    ["parameters", formatBytes(stats.parameterBytes)],
    ["constants", formatBytes(stats.constantBytes)],
    ["outputs", formatBytes(stats.outputBytes)],
    ["temporaries", formatBytes(peak.temporaryBytes)],
    ["peak memory", `${formatBytes(peak.bytes)}, at %${peak.instruction}`],
  ];
  const caveats = caveatsOf(stats).map((text) => paint("yellow", clip(text, 400), process.stdout));
  return [formatTable(rows, "ll"), ...caveats].join("\n");
}

function formatStats(stats: Stats | PartitionStats, options: Options): string {
  const { by, top } = options;
  const limit = top ?? USUAL_ROWS;
  const hasTraffic = stats.collectives.length > 0;
  const groups = stats.groups.map((group) => [
    clipKey(group.key),
    formatCount(group.instructions),
    formatFlops(group.flops),
    formatShare(group.flops, stats.flops),
    formatBytes(group.bytesMoved),
    formatShare(group.bytesMoved, stats.bytesMoved),
    group.collectiveBytes > 0 ? formatBytes(group.collectiveBytes) : "",
  ]);
  const buffers = stats.peak.buffers.map(({ instruction, index, opcode, shape, bytes, opName }) => [
    `%${instruction}${printPath(index)}`,
    formatBytes(bytes),
    shape,
    opcode,
    opName ? clipKey(opName) : "",
  ]);
  const collectives = stats.collectives.map(({ opcode, runs, bytes }) => [
    opcode,
    formatCount(runs),
    formatBytes(bytes),
  ]);
  const loops = stats.loops.map(({ instruction, tripCount }) => [
    `%${instruction}`,
    tripCount === null ? "unknown" : formatCount(tripCount),
  ]);
  const headings = [by, "count", "FLOPs", "", "bytes moved", "", hasTraffic ? "collective" : ""];
  return [
    formatSummary(stats, options),
    ...("exchanges" in stats ? exchangeTable(stats, options) : []),
    // There are few opcodes, and the ones that cost nothing have counts too.
    ...table(headings, groups, "lrrrrrr", by === "opcode" ? (top ?? Infinity) : limit),
    ...table(["largest at the peak", "size", "shape", "opcode", "op_name"], buffers, "lrlll", limit),
    ...("exchanges" in stats ? [] : table(["collective", "runs", "volume"], collectives, "lrr", limit)),
    ...table(["loop", "trips"], loops, "lr", limit),
  ].join("\n\n");
}

async function statsOf(module: Module, options: Options): Promise<Stats | PartitionStats> {
  const { by, top: buffers, mesh } = options;
  if (!options.partition) return moduleStats(module, { by, buffers });
  const { partitionStats } = await import("../../tools/sharded/stats.js");
  return partitionStats(module, { by, buffers, mesh, topology: await readTopology(options), warn });
}

async function report(file: string, options: Options): Promise<void> {
  const inputs = await chosenInputs(file, options);
  const all: Stats[] = [];
  for (const input of inputs) {
    const { module } = await input.read(options);
    const stats = await statsOf(module, options);
    if (options.json) all.push(stats);
    else if (inputs.length === 1) print(formatStats(stats, options));
    else print(`${formatHeading(input.title, input.index)}\n${formatStats(stats, options)}`);
  }
  if (options.json) printJSON(all.length === 1 ? all[0] : all);
}

export function defineCommand(command: Command): void {
  command
    .argument("<file>", MODULE_HELP)
    .addOption(new Option("--by <key>", "what to group costs by").choices(GROUPINGS).default("opcode"))
    .option(
      "--top <n>",
      `rows in each table (default: ${USUAL_ROWS}; all opcodes, and 10 buffers)`,
      positiveWholeNumber,
    )
    .option("--partition", "partition a sharded module, and report on one device and each collective")
    .addOption(
      new Option("--mesh <sizes>", "partition with these sizes of the mesh's axes, as in x=8,y=4")
        .argParser(axisSizes)
        .implies({ partition: true }),
    )
    .addOption(topologyOption().implies({ partition: true }))
    .addOption(pluginOption())
    .option("--json", "print the figures as JSON");
  addInputOptions(command).action(report);
}
