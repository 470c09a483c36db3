// What the debugging tools and the simulation of devices found, in words.
import type { Traffic } from "../../devices/index.js";
import { at, range, sum } from "../../ir/lists.js";
import { printPath } from "../../ir/shape.js";
import type { Mismatch } from "../../tools/check/judge.js";
import { dependsOnChoice } from "../../tools/check/outputs.js";
import type { PlacedSite, Site, StackEntry } from "../../tools/debug/call-stack.js";
import type { OutputError } from "../../tools/debug/compare.js";
import type { TraceRow } from "../../tools/debug/trace.js";
import { placeOf, printable } from "../../tools/diagnostic.js";
import { formatTable } from "../io/output.js";
import { formatNumber, formatSummary } from "./results.js";

export function formatOrigin({ source, opName }: Pick<Site, "source" | "opName">): string {
  const place = source && `${source.file}:${source.line}${source.functionName ? ` in ${source.functionName}` : ""}`;
  return printable(place && opName ? `${place} (${opName})` : (place ?? opName ?? ""));
}

const ORDINAL_ENDINGS: Readonly<Record<string, string>> = { one: "st", two: "nd", few: "rd" };
const ordinal = (n: number): string =>
  `${n}${ORDINAL_ENDINGS[new Intl.PluralRules("en", { type: "ordinal" }).select(n)] ?? "th"}`;

function formatCaller(caller: StackEntry): string {
  const { opcode, name, computation, iteration } = caller;
  const turn = iteration === undefined ? "" : `, iteration ${iteration} (the ${ordinal(iteration + 1)})`;
  const origin = formatOrigin(caller);
  return `${opcode} %${name} in %${computation}${turn}${origin && `, from ${origin}`}`;
}

/** An instruction and what is said of it, then `rows` of labelled facts, where it came from, and `lastRows`. */
export function formatInstructionReport(
  site: PlacedSite & { readonly stack: readonly StackEntry[] },
  verdict: string,
  rows: readonly string[][],
  lastRows: readonly string[][] = [],
): string {
  const { name, computation, location, text, stack } = site;
  const origin = formatOrigin(site);
  const all = [
    ...rows,
    ...(origin ? [["source:", origin]] : []),
    ...stack.map((caller, i) => [i === 0 ? "called by:" : "", formatCaller(caller)]),
    ...lastRows,
  ];
  const head = `${location ? `${placeOf(location)}: ` : ""}%${name} in %${computation} ${verdict}`;
  return `${head}\n${[text, ...formatTable(all, "ll").split("\n")].map((line) => `  ${line}`).join("\n")}`;
}

export function formatTraceRow(row: TraceRow): string {
  const turn = row.iterations.length > 0 ? ` iteration ${row.iterations.join()}` : "";
  return `${`%${row.name}${printPath(row.path)} ${row.shape}${turn}`.padEnd(39)} ${formatSummary(row)}`;
}

const nameOf = ({ name, path }: OutputError): string => printable(name ?? `result${printPath(path)}`);

export function describeMismatch({ output, atol, rtol, choice }: Mismatch): string {
  const doubt = choice ? `; that need not be a fault, since ${dependsOnChoice(choice)}` : "";
  return `${nameOf(output)}${output.firstMismatch} (--atol ${formatNumber(atol, 3)} --rtol ${rtol})${doubt}`;
}

export function formatOutputErrors(outputs: readonly OutputError[], mismatchTitle: string): string {
  const rows = outputs.map((output) => [
    nameOf(output),
    output.shape,
    formatNumber(output.maxAbsoluteError, 3),
    formatNumber(output.maxRelativeError, 3),
    `${output.mismatches} of ${output.count}`,
  ]);
  return formatTable([["output", "shape", "max abs error", "max rel error", mismatchTitle], ...rows], "llrrr");
}

export function formatTraffic(traffic: readonly Traffic[]): string {
  const counts = traffic.map(({ withinHosts, acrossHosts }) => [
    withinHosts.messages,
    withinHosts.bytes,
    acrossHosts.messages,
    acrossHosts.bytes,
  ]);
  const totals = range(4).map((column) => sum(counts.map((row) => at(row, column))));
  const rows = traffic.map(({ name, opcode }, i) => [`%${name}`, opcode, ...at(counts, i).map(String)]);
  const heading = ["instruction", "opcode", "messages within hosts", "bytes", "messages across hosts", "bytes"];
  return formatTable([heading, ...rows, ["total", "", ...totals.map(String)]], "llrrrr");
}
