import { Option, type Command } from "commander";
import { printPath } from "../../ir/shape.js";
import { caveatsOf, GROUPINGS, moduleStats, type Grouping, type Stats } from "../../tools/stats.js";
import { clip, formatBytes, formatCount, formatFlops, formatShare } from "../../tools/units.js";
import { addInputOptions, MODULE_HELP } from "../flags/formats.js";
import { pluginOption } from "../flags/passes.js";
import { positiveWholeNumber } from "../flags/values.js";
import { chosenInputs, type ModuleOptions } from "../io/modules.js";
import { formatHeading, formatTable, print, printJSON } from "../io/output.js";
import { paint } from "../io/terminal.js";

interface Options extends ModuleOptions {
  readonly by: Grouping;
  readonly top?: number;
  readonly json?: boolean;
}

const USUAL_ROWS = 20;
const KEY_WIDTH = 80;

/** The end of a path or an op_name says most. */
const clipKey = (key: string): string =>
  clip(key.length > KEY_WIDTH ? `…${key.slice(1 - KEY_WIDTH)}` : key, KEY_WIDTH) || "(none)";

function table(headings: readonly string[], rows: readonly string[][], alignment: string, limit: number): string[] {
  if (rows.length === 0) return [];
  const text = formatTable([headings, ...rows.slice(0, limit)], alignment);
  const rest = rows.length > limit ? `\n… and ${formatCount(rows.length - limit)} more; --top lists more` : "";
  return [text.replace(/.*/, (heading) => paint("bold", heading, process.stdout)) + rest];
}

function formatSummary(stats: Stats): string {
  const { name, instructions, computations, peak } = stats;
  const rows = [
    ["module", name],
    ["instructions", formatCount(instructions)],
    ["computations", formatCount(computations)],
    ["FLOPs", formatFlops(stats.flops)],
    ["bytes moved", formatBytes(stats.bytesMoved)],
    ...(stats.collectives.length > 0 ? [["collective volume", formatBytes(stats.collectiveBytes)]] : []),
    ["parameters", formatBytes(stats.parameterBytes)],
    ["constants", formatBytes(stats.constantBytes)],
    ["outputs", formatBytes(stats.outputBytes)],
    ["peak memory", `${formatBytes(peak.bytes)}, at %${peak.instruction}`],
  ];
  const caveats = caveatsOf(stats).map((text) => paint("yellow", clip(text, 400), process.stdout));
  return [formatTable(rows, "ll"), ...caveats].join("\n");
}

function formatStats(stats: Stats, { by, top }: Options): string {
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
    formatSummary(stats),
    // There are few opcodes, and the ones that cost nothing have counts too.
    ...table(headings, groups, "lrrrrrr", by === "opcode" ? (top ?? Infinity) : limit),
    ...table(["largest at the peak", "size", "shape", "opcode", "op_name"], buffers, "lrlll", limit),
    ...table(["collective", "runs", "volume"], collectives, "lrr", limit),
    ...table(["loop", "trips"], loops, "lr", limit),
  ].join("\n\n");
}

async function report(file: string, options: Options): Promise<void> {
  const inputs = await chosenInputs(file, options);
  const all: Stats[] = [];
  for (const input of inputs) {
    const { module } = await input.read(options);
    const stats = moduleStats(module, { by: options.by, buffers: options.top });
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
    .addOption(pluginOption())
    .option("--json", "print the figures as JSON");
  addInputOptions(command).action(report);
}
