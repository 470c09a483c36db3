// `run --against`: two engines on the same arguments, and the place at which they part.
import { gridOf } from "../../devices/grid.js";
import { operandsOf } from "../../ir/instruction.js";
import { at } from "../../ir/lists.js";
import { literalToJSON } from "../../ir/literal-json.js";
import type { Literal } from "../../ir/literal.js";
import type { Module } from "../../ir/module.js";
import { printPath } from "../../ir/shape.js";
import { isLeftOpen } from "../../tools/check/outputs.js";
import { placedSiteOf } from "../../tools/debug/call-stack.js";
import { runBothEngines, type Contest, type DeviceArguments } from "../../tools/engines/contest.js";
import { findParting, type Parting } from "../../tools/engines/parting.js";
import type { EngineName } from "../flags/engines.js";
import { showStage } from "../io/terminal.js";
import { engineOf, type EngineOptions } from "./execute.js";
import { formatInstructionReport } from "./findings.js";
import type { Report } from "./report.js";
import { formatValue } from "./results.js";

const MOST_OPERANDS_SHOWN = 8;

export const contestOf = (options: EngineOptions, against: EngineName): Contest => ({
  engine: engineOf(options),
  reference: engineOf({ ...options, engine: against, isRerun: true }),
  atol: options.atol,
  rtol: options.rtol,
});

/** A part of a partitioned module might otherwise be taken to run on fewer devices. */
export function withGridOf(module: Module, argumentLists: number, flags: EngineOptions): EngineOptions {
  const { replicaCount: replicas, partitionCount: partitions } = gridOf(module, flags);
  return partitions > 1 && argumentLists === replicas * partitions ? { ...flags, replicas, partitions } : flags;
}

function partAt(value: Literal, path: readonly number[]): Literal {
  return path.reduce((part, index) => (part.kind === "tuple" ? at(part.elements, index) : part), value);
}

const inOneLine = (value: Literal): string =>
  value.kind === "tuple" ? `a tuple of ${value.elements.length}` : formatValue(value).replace(/\s*\n\s*/g, " ");

function remarkOn({ instr, vanishesAlone }: Parting, module: Module, engine: string): string {
  if (isLeftOpen(module, instr)) return "It has more than one right result, so this need not be a fault.";
  if (!vanishesAlone) return "It also differs when it is run alone on those operands.";
  const cause = `it comes from how ${engine} compiles it together with what comes before`;
  return `The difference vanishes when it is run alone on those operands, so ${cause}. \`hlo-opt reduce\` finds what that is.`;
}

function reportParting(
  parting: Parting,
  module: Module,
  report: Report,
  [engine, against]: readonly [string, string],
): void {
  const { instr, device, path, mismatch, operands, vanishesAlone, stack } = parting;
  const got = partAt(parting.got, path);
  const want = partAt(parting.want, path);
  const finding = { ...placedSiteOf(module, instr), stack };
  const rows = [
    ["element:", `%${instr.name}${printPath(path)}${mismatch}`],
    [`${engine}:`, inOneLine(got)],
    [`${against}:`, inOneLine(want)],
    ...operands
      .slice(0, MOST_OPERANDS_SHOWN)
      .map((value, i) => [i === 0 ? "operands:" : "", `%${at(operandsOf(instr), i).name} = ${inOneLine(value)}`]),
  ];
  const verdict = `is the first to differ${device === undefined ? "" : `, on device ${device}`}`;
  const values = report.options.json ? { got: literalToJSON(got), want: literalToJSON(want) } : {};
  const text = `\n${formatInstructionReport(finding, verdict, rows)}\n${remarkOn(parting, module, engine)}`;
  report.add({ parting: { ...finding, device, path, mismatch, vanishesAlone, ...values } }, text);
}

export async function runAgainst(
  module: Module,
  args: DeviceArguments,
  report: Report,
  flags: EngineOptions,
  against: EngineName,
): Promise<void> {
  const options = withGridOf(module, args.length, flags);
  const outcome = await runBothEngines(contestOf(options, against), module, args);
  report.addJudgement(outcome, args.length);
  if (!outcome.wrong) return;
  showStage("looking for the first instruction that differs");
  const parting = await findParting(contestOf({ ...options, isRerun: true }, against), module, args, outcome);
  if (parting) reportParting(parting, module, report, [options.engine ?? "wasm", against]);
  else
    report.add(
      { parting: null },
      "\nThe difference vanishes as soon as any value is exposed, so no instruction can be named.",
    );
}
