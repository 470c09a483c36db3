// Ranks roundings by the error that they cause in the outputs. Each gets a switch in the module's f64 twin.
import { builderOf } from "../../builder/builder.js";
import { evaluate, type EvaluateOptions } from "../../interp/index.js";
import type { SourcePosition } from "../../ir/annotations/metadata.js";
import { operandsOf, type Instruction } from "../../ir/instruction.js";
import { at, sum } from "../../ir/lists.js";
import type { Literal } from "../../ir/literal.js";
import { allInstructions, type Module } from "../../ir/module.js";
import { combinationsOf } from "../../ir/reducers.js";
import { printShape } from "../../ir/shape.js";
import { isCarrier } from "../../passes/precision/flow.js";
import { changes, isConvertible } from "../../passes/precision/retyping.js";
import { stepInstructions } from "../../passes/precision/selection.js";
import { siteOf, type Site } from "../debug/call-stack.js";
import { compareResults, type OutputError } from "../debug/compare.js";
import { chosenOutputs, ensureComparable, errorsIn, voidOutputs, warnOfNans, type OutputChoice } from "./error.js";
import { errorsOrInfinite, settingsFor, withEngine, type Run, type MeasureOptions } from "./runs.js";
import { descending, halveLines, halveUnits, halvingsOf, Lineup, type Suspects } from "./suspects.js";
import { Switches } from "./switches.js";
import { openedUp, TO_DOUBLES, widen, type Variant } from "./twin.js";
import { unitsOf, type Unit } from "./units.js";

/** What the roundings of an instruction, or of a source line, do to the outputs. */
export interface Blame {
  /** The share of the error, from 0 to 1, that goes away without them. */
  readonly removed: number;
  /** The error when nothing else is rounded. */
  readonly alone: number;
}

/** An instruction that causes error. */
export interface InstructionError extends Site, Blame {
  readonly shape: string;
}

/** A source line that causes error; several, if they share the instructions of a function that has no lines. */
export interface LineError extends Blame {
  readonly sources: readonly SourcePosition[];
}

/** How a module fares beside its f64 twin. */
export interface PrecisionReport {
  readonly outputs: readonly OutputError[];
  /** The mean of the outputs' relative errors in norm, in which a large one counts for little more than 1. */
  readonly error: number;
  /** The worst first. */
  readonly lines: readonly LineError[];
  readonly instructions: readonly InstructionError[];
  /** No instruction that is not listed causes much more error than this alone. */
  readonly unlisted: number;
}

/** How to run, and which outputs count. */
export type ReportOptions = MeasureOptions & OutputChoice;

const MOST_LISTED = 12;
/** Of the worst error that one instruction causes. */
const NEGLIGIBLE = 0.02;
const SPLITS_PER_HALVING = 5;

/** Whether it rounds again and again inside, where other ops round only their result. */
const roundsInside = (instr: Instruction): boolean =>
  instr.callees.length > 0 && (instr.hasTrait("updates-part") || !instr.callees.every(combinationsOf));

const keepsDigits = (instr: Instruction): boolean =>
  instr.callees.length > 0
    ? !roundsInside(instr) && instr.callees.every(({ root }) => root.hasTrait("keeps-digits"))
    : instr.hasTrait("keeps-digits") && operandsOf(instr).every(({ shape }) => shape.type === instr.shape.type);

const rounds = (module: Module, instr: Instruction): boolean =>
  isConvertible(TO_DOUBLES, instr) &&
  (changes(TO_DOUBLES, instr.shape) || roundsInside(instr)) &&
  !instr.hasSideEffect &&
  !isCarrier(module, instr) &&
  !keepsDigits(instr);

/** A copy of its result, which rounds that if the copy is left narrow. */
function roundingOf(instr: Instruction): Instruction {
  if (roundsInside(instr)) return instr;
  const copy = builderOf(instr.parent).emit("copy", [instr]);
  instr.parent.replaceUses(instr, copy);
  return copy;
}

/** The module's twin, in which each rounding can be switched on. */
class Study {
  readonly variant: Variant;
  readonly units: readonly Unit[];
  readonly switches: Switches;
  /** As they were before the twin was made of them. */
  readonly sites: readonly (Site & { readonly shape: string })[];

  constructor(original: Module, options: EvaluateOptions) {
    const module = openedUp(original, options);
    const rounding = stepInstructions(module).filter((instr) => rounds(module, instr));
    this.units = unitsOf(module, rounding);
    // What a library's call expands to stands where the call did, and is known to the user by its name.
    const calls = allInstructions(original).filter(({ opcode, offset }) => opcode === "custom-call" && offset >= 0);
    const callAt = new Map(calls.map((call) => [call.offset, call]));
    this.sites = rounding
      .map((instr) => callAt.get(instr.offset) ?? instr)
      .map((instr) => ({ ...siteOf(original, instr), shape: printShape(instr.shape) }));
    this.switches = new Switches(rounding.map(roundingOf));
    const { kernels } = widen(
      module,
      this.switches.copies.map(({ narrow }) => narrow),
      options,
    );
    this.variant = { module, kernels: { ...kernels, ...this.switches.kernels } };
  }
}

/** An output that is hopeless, as one that should be 0 is, must not hide the others. */
function meanError(errors: readonly number[]): number {
  const mean = sum(errors.map((error) => (error === Infinity ? 1 : error / (1 + error)))) / errors.length;
  return mean / (1 - mean);
}

function rank(
  { units, switches, sites }: Study,
  run: Run,
  args: readonly Literal[],
  result: Literal,
  options: ReportOptions,
): PrecisionReport {
  const chosen = chosenOutputs(result.shape, options);
  const want = switches.during([], () => run(args));
  const voids = new Set(voidOutputs(want, chosen));
  const outputs = chosen.filter((output) => !voids.has(output));
  if (options.outputs || outputs.length === 0) ensureComparable(want, chosen);
  warnOfNans(want, chosen, options.warn);
  const errorOf = (narrow: readonly Unit[]): number =>
    meanError(errorsOrInfinite(() => switches.during(narrow, () => run(args)), want, outputs));

  const lineup = new Lineup(units, halveUnits, errorOf);
  const { error: total } = at(lineup.parts, 0);
  const lines = new Map<string, Suspects>();
  const noteLine = (part: Suspects): void => {
    const [first] = part.units;
    const isNewLine = first && first.lines.length > 0 && !lines.has(first.group);
    if (isNewLine && halveLines(part.units).length === 0) lines.set(first.group, part);
  };
  lineup.parts.forEach(noteLine);
  const singles = (): Suspects[] => worst(lineup.parts.filter((part) => part.units.length === 1));
  for (let splits = SPLITS_PER_HALVING * halvingsOf(units.length); splits > 0; splits--) {
    // The error of a part is between that of its worst member and the square root of its size times that.
    const [next] = descending(lineup.open, (part) => part.error / part.units.length ** 0.25);
    const found = singles();
    const bar = found[MOST_LISTED - 1]?.error ?? NEGLIGIBLE * Math.min(found[0]?.error ?? 0, 1);
    if (!next || lineup.open.every((part) => part.error <= bar)) break;
    lineup.split(next).forEach(noteLine);
  }

  function blameOf({ units: spared, error: alone }: Suspects): Blame {
    const isSpared = new Set(spared);
    const left = errorOf(units.filter((unit) => !isSpared.has(unit)));
    const gain = left < total ? total - left : 0;
    return { removed: gain === total ? Number(gain > 0) : gain / total, alone };
  }
  const listed = singles();
  const compared = compareResults(result, want);
  const ranked = <T extends Blame>(rows: T[]): T[] => descending(rows, ({ removed }) => removed);
  return {
    outputs: chosen.map(({ index, name }) => ({ ...at(compared, index), name })),
    error: meanError(errorsIn(result, want, outputs)),
    lines: ranked(worst([...lines.values()]).map((part) => ({ sources: at(part.units, 0).lines, ...blameOf(part) }))),
    instructions: ranked(listed.map((part) => ({ ...at(sites, at(part.units, 0).index), ...blameOf(part) }))),
    unlisted: Math.max(0, ...lineup.parts.filter((part) => !listed.includes(part)).map(({ error }) => error)),
  };
}

function worst(parts: readonly Suspects[]): Suspects[] {
  const sorted = descending(parts, ({ error }) => error);
  const least = NEGLIGIBLE * Math.min(sorted[0]?.error ?? 0, 1);
  return sorted.filter(({ error }) => error > least).slice(0, MOST_LISTED);
}

/** Ranks a module's instructions and source lines by how much of its outputs' error goes away if they are not rounded. */
export function precisionReport(
  module: Module,
  args: readonly Literal[],
  options: ReportOptions = {},
): PrecisionReport {
  const study = new Study(module, options);
  const start = performance.now();
  const result = evaluate(module, args, options);
  const settings = settingsFor(study.variant, options, performance.now() - start);
  return rank(study, (given) => evaluate(study.variant.module, given, settings), args, result, options);
}

/** The same on the engine, which is many times faster for all but small modules. */
export async function precisionReportOnEngine(
  module: Module,
  args: readonly Literal[],
  options: ReportOptions,
): Promise<PrecisionReport> {
  const start = performance.now();
  const result = await withEngine(module, options, (run) => run(args));
  const elapsed = performance.now() - start;
  const study = new Study(module, options);
  const settings = settingsFor(study.variant, options, elapsed);
  return withEngine(study.variant.module, settings, (run) => rank(study, run, args, result, options));
}
