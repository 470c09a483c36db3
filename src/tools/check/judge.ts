// Whether one result may pass for another.
import { awaitedOrFault, HloError } from "../../ir/error.js";
import type { Instruction } from "../../ir/instruction.js";
import { at } from "../../ir/lists.js";
import { arraysOf, type ArrayLiteral, type Literal } from "../../ir/literal.js";
import type { Module } from "../../ir/module.js";
import { compareEach, type OutputError } from "../debug/compare.js";
import {
  defaultAtol,
  defaultRtol,
  nudged,
  NUDGES,
  precisionOf,
  withConstantsChanged,
  type Wobble,
} from "./tolerance.js";

/** Runs a version of the module, with `change` made to each argument. */
export type Rerun = (version: Module, change: (argument: Literal) => Literal) => Literal | Promise<Literal>;

/** With neither, the default tolerance holds. With one, the other is 0. */
export interface GivenTolerance {
  readonly atol?: number | undefined;
  readonly rtol?: number | undefined;
}

/** One of the two runs, from which the default tolerance learns how the program rounds. */
export interface Sample {
  readonly module: Module;
  readonly result: Literal;
  readonly rerun: Rerun | undefined;
}

/** An output that is out of tolerance, and that tolerance. */
export interface Mismatch {
  readonly output: OutputError;
  readonly atol: number;
  readonly rtol: number;
  /** What the output depends on that has more than one right result, where that was looked for. */
  readonly choice?: Instruction | undefined;
}

export interface Judgement {
  readonly outputs: readonly OutputError[];
  readonly allWrong: readonly Mismatch[];
  /** The one to report, if there is any. */
  readonly wrong: Mismatch | undefined;
  /** For each output, if the runs on nudged arguments were needed. */
  readonly wobbles?: readonly Wobble[][];
}

export const isWrong = ({ mismatches }: OutputError): boolean => mismatches > 0;

export const hasTolerance = ({ atol, rtol }: GivenTolerance): boolean => atol !== undefined || rtol !== undefined;

export function judgeWithin(got: Literal, want: Literal, rtol: number, atolOf: (output: number) => number): Judgement {
  const outputs = compareEach(got, want, (i) => ({ rtol, atol: atolOf(i) }));
  const allWrong = outputs.flatMap((output, i) => (isWrong(output) ? [{ output, atol: atolOf(i), rtol }] : []));
  return { outputs, allWrong, wrong: allWrong[0] };
}

/** For each array of the result, how it moves in each run on nudged arguments that comes to an end. */
async function wobblesOf({ module, result }: Sample, rerun: Rerun, precision: number): Promise<Wobble[][]> {
  const runs: { readonly units: number; readonly arrays: readonly ArrayLiteral[] }[] = [];
  for (const nudge of NUDGES) {
    const change = (value: Literal): Literal => nudged(value, precision, nudge);
    const run = async (): Promise<Literal> => rerun(withConstantsChanged(module, change), change);
    const other = await awaitedOrFault(run());
    if (!(other instanceof HloError)) runs.push({ units: nudge.units, arrays: arraysOf(other) });
  }
  return arraysOf(result).map((plain, i) => runs.map(({ units, arrays }) => ({ plain, nudged: at(arrays, i), units })));
}

export async function judge(got: Literal, want: Literal, sample: Sample, given: GivenTolerance): Promise<Judgement> {
  if (hasTolerance(given)) return judgeWithin(got, want, given.rtol ?? 0, () => given.atol ?? 0);
  const precision = precisionOf(sample.module, want);
  const rtol = defaultRtol(precision);
  const wanted = arraysOf(want);
  const allowing = (wobbles: readonly Wobble[][]): Judgement => {
    const atols = wanted.map((array, i) => defaultAtol(array, rtol, wobbles[i]));
    return judgeWithin(got, want, rtol, (i) => at(atols, i));
  };
  // Each default is worked out only if the stricter one before it does not do.
  const strict = judgeWithin(got, want, rtol, () => 0);
  if (!strict.wrong) return strict;
  const typical = allowing([]);
  if (!typical.wrong || !sample.rerun) return typical;
  const wobbles = await wobblesOf(sample, sample.rerun, precision);
  return { ...allowing(wobbles), wobbles };
}
