// `run --against`: two engines on the same arguments, and the place at which they part.
import { gridOf } from "../../devices/grid.js";
import { elementAt } from "../../interp/kernels/kernel.js";
import { lanesOf } from "../../interp/lanes.js";
import { ensure } from "../../ir/error.js";
import { operandsOf } from "../../ir/instruction.js";
import { at } from "../../ir/lists.js";
import { literalToJSON } from "../../ir/literal-json.js";
import { arraysOf, holdsFloats, type ArrayLiteral, type Literal } from "../../ir/literal.js";
import type { Module } from "../../ir/module.js";
import { printPath } from "../../ir/shape.js";
import { isLeftOpen } from "../../tools/check/outputs.js";
import { withoutSigns } from "../../tools/check/trials.js";
import { placedSiteOf } from "../../tools/debug/call-stack.js";
import { runBothEngines, type Contest, type DeviceArguments, type Outcome } from "../../tools/engines/contest.js";
import { findParting, type Parting } from "../../tools/engines/parting.js";
import type { EngineName } from "../flags/engines.js";
import { note, showStage } from "../io/terminal.js";
import { hasGivenArguments } from "./arguments.js";
import { engineOf, type EngineOptions } from "./execute.js";
import { formatInstructionReport } from "./findings.js";
import type { RecordedOptions } from "./recorded.js";
import type { Report } from "./report.js";
import { formatValue } from "./results.js";

const MOST_OPERANDS_SHOWN = 8;

/** What is left to the interpreter could only agree with it. */
export const contestOf = (options: EngineOptions, against: EngineName): Contest => ({
  engine: engineOf({ ...options, compilesAll: true }),
  reference: engineOf({ ...options, engine: against, isRerun: true, compilesAll: true }),
  atol: options.atol,
  rtol: options.rtol,
});

/** A part of a partitioned module might otherwise be taken to run on fewer devices. */
export function withGridOf(module: Module, argumentLists: number, flags: EngineOptions): EngineOptions {
  const { replicaCount: replicas, partitionCount: partitions } = gridOf(module, flags);
  return partitions > 1 && argumentLists === replicas * partitions ? { ...flags, replicas, partitions } : flags;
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
  const got = path.reduce(elementAt, parting.got);
  const want = path.reduce(elementAt, parting.want);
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

const isAllNaN = (array: ArrayLiteral): boolean =>
  holdsFloats(array) && array.data.length > 0 && lanesOf(array).every(Number.isNaN);

const provesNothing = ({ wrong, want }: Outcome): boolean => !wrong && want.flatMap(arraysOf).some(isAllNaN);

export async function runAgainst(
  module: Module,
  firstArguments: DeviceArguments,
  report: Report,
  flags: EngineOptions & RecordedOptions,
  against: EngineName,
): Promise<void> {
  const options = withGridOf(module, firstArguments.length, flags);
  const contest = contestOf(options, against);
  const areRandom = !hasGivenArguments(flags) && module.entry.parameters.length > 0;
  let args = firstArguments;
  let outcome = await runBothEngines(contest, module, args);
  if (areRandom && provesNothing(outcome)) {
    note("An output is all NaN, so the arguments' signs are dropped.");
    args = args.map((own) => own.map(withoutSigns));
    outcome = await runBothEngines(contest, module, args);
  }
  report.addJudgement(outcome, args.length);
  ensure(
    !areRandom || !provesNothing(outcome),
    () => "an output is all NaN on random arguments, which shows nothing; give real ones with --arg or --args",
  );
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
