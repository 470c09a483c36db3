// The instructions that a pass changed on the way to a wrong output.
import { compareLiterals } from "../../interp/index.js";
import { HloError, resultOrFault } from "../../ir/error.js";
import type { Instruction } from "../../ir/instruction.js";
import { sum } from "../../ir/lists.js";
import type { Literal } from "../../ir/literal.js";
import type { Module } from "../../ir/module.js";
import { byteSize, sameShapeUpToPrecision } from "../../ir/shape.js";
import { defaultAtol, defaultRtol, precisionOf } from "../check/tolerance.js";
import { diffModules, type Difference } from "../diff/index.js";
import type { OutputChange } from "./compare.js";
import { makerOf, needsOf } from "../check/outputs.js";
import type { Runner, Version } from "./versions.js";

/** An instruction that the wrong output depends on, before or after the pass. */
export interface ChangedInstruction extends Difference {
  /** Whether it lies between the last values that agree and the first that does not. */
  readonly isSuspect: boolean;
}

/** Every value of one entry is kept at once. */
const MOST_BYTES_KEPT = 2 ** 31;

/** For each name that both entries have, whether its values agree. XLA keeps the names of what a pass leaves. */
function agreementByName(before: Version, after: Version, runner: Runner, device: number): Map<string, boolean> {
  const watch = (version: Version, see: (name: string, value: Literal) => void): Literal =>
    runner.interpret(version, (instr, _, value, __, whose) => {
      if (whose === device && instr.parent === version.module.entry) see(instr.name, value);
    });
  const old = new Map<string, Literal>();
  watch(before, (name, value) => old.set(name, value));
  const rtol = defaultRtol(precisionOf(before.module));
  const agreement = new Map<string, boolean>();
  watch(after, (name, value) => {
    const want = old.get(name);
    if (!want || !sameShapeUpToPrecision(value.shape, want.shape)) return;
    const atol = want.kind === "array" ? defaultAtol(want, rtol) : rtol;
    agreement.set(name, compareLiterals(value, want, { rtol, atol, anyPrecision: true }).mismatches === 0);
  });
  return agreement;
}

/** Goes back from the output, through wrong values, to one that no wrong value leads to. */
function firstWrong(module: Module, output: Instruction, agreement: ReadonlyMap<string, boolean>): Instruction {
  const region = needsOf([output], ({ name }) => agreement.get(name) === true);
  return module.entry.postOrder().find((instr) => region.has(instr) && agreement.get(instr.name) === false) ?? output;
}

const namesOf = (instructions: Iterable<Instruction>): Set<string> =>
  new Set(Array.from(instructions, ({ name }) => name));

/** The names of the suspects in each module. There are none if the interpreter cannot show every value. */
function suspectsIn(
  before: Version,
  after: Version,
  { path, device = 0 }: OutputChange,
  runner: Runner,
): Set<string>[] {
  const bytes = sum(before.module.entry.instructions().map(({ shape }) => byteSize(shape)));
  if (bytes > Math.min(MOST_BYTES_KEPT, runner.settings.maxMemory ?? Infinity)) return [];
  if (before.isPartitioned !== after.isPartitioned) return [];
  const agreement = resultOrFault(() => agreementByName(before, after, runner, device));
  if (agreement instanceof HloError) return [];
  const first = firstWrong(after.module, makerOf(after.module, path), agreement);
  const counterpart = before.module.entry.instructions().find(({ name }) => name === first.name);
  return [counterpart ?? makerOf(before.module, path), first].map((start) =>
    namesOf(needsOf([start], ({ name }) => agreement.get(name) === true)),
  );
}

/** The suspects come first. */
export function changesTowards(
  output: OutputChange,
  before: Version,
  after: Version,
  runner: Runner,
): ChangedInstruction[] {
  const needed = [before, after].map(({ module }) => namesOf(needsOf([makerOf(module, output.path)])));
  const suspects = suspectsIn(before, after, output, runner);
  const isAmong = (names: readonly Set<string>[], difference: Difference): boolean =>
    [difference.before, difference.after].some((place, side) => place && names[side]?.has(place.name));
  const changes = diffModules(before.module, after.module)
    .filter((difference) => difference.subject === "instruction" && isAmong(needed, difference))
    .map((difference) => ({ ...difference, isSuspect: isAmong(suspects, difference) }));
  return changes.toSorted((a, b) => Number(b.isSuspect) - Number(a.isSuspect));
}
