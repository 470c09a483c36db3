// What `--find-nan` and `--find-inf` found, in words.
import { plural } from "../../ir/error.js";
import { sameList, sum } from "../../ir/lists.js";
import type { Module } from "../../ir/module.js";
import { findOp } from "../../ir/ops/index.js";
import { ShapeTree } from "../../ir/shape-tree.js";
import { isArray, printPath } from "../../ir/shape.js";
import type { Destination, Finding, OperandPart, Passage } from "../../tools/debug/nan/finding.js";
import type { Kind } from "../../tools/debug/nan/kinds.js";
import type { MadeCount, Verdict } from "../../tools/debug/nan/verdict.js";
import { printable } from "../../tools/diagnostic.js";
import { formatTable } from "../io/output.js";
import { formatInstructionReport, formatOrigin } from "./findings.js";
import { formatSummary, namesFor, withPlainNaNs, type ResultOptions } from "./results.js";

/** What the words depend on, besides the verdict. */
export interface Wording extends ResultOptions {
  readonly module: Module;
  readonly kinds: readonly Kind[];
  readonly isPartlyCompiled: boolean;
  readonly namesDevices?: boolean;
  readonly resume?: string;
}

const WORDS = {
  nan: { one: "a NaN", bare: "NaN", many: "NaNs" },
  inf: { one: "an infinity", bare: "infinity", many: "infinities" },
};
const MAX_NAMES_SHOWN = 3;

const labelled = (label: string, lines: readonly string[]): string[][] =>
  lines.map((line, i) => [i === 0 ? `${label}:` : "", line]);

const subscript = (index: readonly (number | ":")[]): string => (index.length > 0 ? `[${index.join()}]` : "");

const onDevice = (device: number | undefined, { namesDevices }: Wording): string =>
  namesDevices && device !== undefined ? ` on device ${device}` : "";

function formatOperand({ name, device, index, values, summary }: OperandPart, wording: Wording): string {
  const part = `%${name}${subscript(index)}${onDevice(device, wording)}`;
  if (!values) return `${part}: ${formatSummary(summary)}`;
  return withPlainNaNs(`${part} = ${index.includes(":") ? `{${values.join(", ")}}` : values.join()}`);
}

function resultNameOf({ outfeed, path }: Destination, wording: Wording): string | undefined {
  const { leaves } = ShapeTree.of(wording.module.entry.root.shape, (leaf, index) => (isArray(leaf) ? [index] : []));
  const paths = leaves.flat();
  return outfeed ? undefined : namesFor(paths.length, wording)?.[paths.findIndex((each) => sameList(each, path))];
}

/** For JSON. */
export const withResultName = (finding: Finding, wording: Wording): object => ({
  ...finding,
  reaches: finding.reaches && { name: resultNameOf(finding.reaches, wording), ...finding.reaches },
});

function formatDestination(destination: Destination, wording: Wording): string {
  const { outfeed, device, path, index, value } = destination;
  const array = resultNameOf(destination, wording) ?? `${outfeed ? `outfeed %${outfeed}` : "result"}${printPath(path)}`;
  return `${printable(array)}${subscript(index)} = ${withPlainNaNs(value)}${onDevice(device, wording)}`;
}

function formatRoute(route: readonly Passage[], wording: Wording): string[] {
  const rows = route.flatMap((passage) => {
    const { name, opcode, device, iterations, until, compiled, omitted } = passage;
    const turn = iterations.length > 0 ? `, iteration ${iterations.join()}${until ? ` to ${until}` : ""}` : "";
    const place = findOp(opcode)?.declaration.traits?.includes("collective") ? "" : onDevice(device, wording);
    const stretch = compiled ? `, through its iterations ${compiled.join(" to ")}` : "";
    const row = [`%${name}`, `${opcode}${place}${turn}${stretch}`, formatOrigin(passage)];
    return omitted > 0 ? [["...", `${omitted} more`, ""], row] : [row];
  });
  return rows.length > 0 ? formatTable(rows, "lll").split("\n") : [];
}

function formatInfinity({ isFromInfinity, infinity }: Finding, wording: Wording): string[] {
  if (!infinity) return isFromInfinity ? ["an infinity gave this NaN; --find-inf finds where that was made"] : [];
  const { name, path, index, value, device, stack, isMade } = infinity;
  const iterations = stack.flatMap(({ iteration }) => iteration ?? []).reverse();
  const turn = iterations.length > 0 ? ` in iteration ${iterations.join()}` : "";
  // JAX gives no line to the instructions inside its own functions, only to their call.
  const origin = formatOrigin([infinity, ...stack].find(({ source }) => source) ?? infinity);
  const outside = infinity.opcode === "constant" ? "a constant" : "from an argument or a constant";
  const element = `%${name}${printPath(path)}${subscript(index)} = ${value}${onDevice(device, wording)}`;
  return [
    `${element}, ${isMade ? `made by ${infinity.opcode}` : outside}${turn}${origin && `, at ${origin}`}`,
    ...(isMade && !wording.kinds.includes("inf") ? ["--find-inf shows its operands"] : []),
  ];
}

function formatFinding(finding: Finding, verb: string, wording: Wording): string {
  const { kind, name, device, path, index, value, operands, reaches, route = [], isApproximate } = finding;
  const doubt = isApproximate ? " (or another of those that spread beside it)" : "";
  const start = formatInstructionReport(
    finding,
    `${verb} ${WORDS[kind].one}`,
    [
      ["element:", `%${name}${printPath(path)}${subscript(index)} = ${withPlainNaNs(value)}${doubt}`],
      ...labelled(
        "operands",
        operands.map((operand) => formatOperand(operand, wording)),
      ),
    ],
    [
      ...labelled("infinity", formatInfinity(finding, wording)),
      ...labelled("path", formatRoute(route, wording)),
      ...labelled("reaches", reaches ? [formatDestination(reaches, wording)] : []),
    ],
  );
  return wording.namesDevices ? `device ${device}: ${start}` : start;
}

function listMakers(makers: readonly MadeCount[]): string {
  const names = makers
    .slice(0, MAX_NAMES_SHOWN)
    .map(({ name, source }) => `%${name}${source ? printable(` (${source.file}:${source.line})`) : ""}`);
  const hidden = makers.length - names.length;
  return `${names.join(", ")}${hidden > 0 ? ` and ${hidden} more` : ""}`;
}

function countMade(makers: readonly MadeCount[], kinds: readonly Kind[]): string {
  const amounts = kinds.flatMap((kind) => {
    const total = sum(makers.filter((maker) => maker.kind === kind).map(({ count }) => count));
    return total === 0 ? [] : `${total} ${total === 1 ? WORDS[kind].bare : WORDS[kind].many}`;
  });
  return amounts.join(" and ");
}

function formatMasked({ masked }: Verdict, { kinds, isPartlyCompiled }: Wording): string[] {
  const counted = `Masked before any result: ${countMade(masked, kinds)}, made by ${listMakers(masked)}.`;
  const uncounted = "Masked ones were not counted where the run was compiled; --engine=interp counts them all.";
  return [...(masked.length > 0 ? [counted] : []), ...(isPartlyCompiled ? [uncounted] : [])];
}

export function formatVerdict(finding: Finding, verdict: Verdict, wording: Wording): string {
  const { others } = verdict;
  const more = `A result also gets some from ${plural(others.length, "other instruction")}: ${listMakers(others)}.`;
  return [
    formatFinding(finding, "makes", wording),
    ...(others.length > 0 ? [more] : []),
    ...formatMasked(verdict, wording),
  ].join("\n");
}

/** Why a NaN or an infinity in the result could not be followed back. */
export type Untraced = "engine" | "checkpoint";

export function describeUntraced(reason: Untraced, { kinds }: Wording): string {
  const suspect = kinds.includes("inf") ? "an infinity or a NaN" : "a NaN";
  return reason === "engine"
    ? `the wasm engine gives ${suspect} where the search, which rounds differently, does not; --against=interp finds where the two part`
    : `the result has ${suspect} that may have been made before the checkpoint; search a run from the start, without --resume`;
}

export function formatNoFinding(verdict: Verdict, wording: Wording): string {
  const { inherited, masked } = verdict;
  const sought = wording.kinds.map((kind) => WORDS[kind].one).join(" or ");
  const since = wording.resume === undefined ? "" : "Since the checkpoint: ";
  const isNoneMade = masked.length === 0 && !wording.isPartlyCompiled;
  return [
    `${since}No instruction makes ${sought}${isNoneMade ? "" : " that reaches a result"}.`,
    ...formatMasked(verdict, wording),
    ...(inherited
      ? ["The result has one from an argument or a constant:", formatFinding(inherited, "lets in", wording)]
      : []),
  ].join("\n");
}
