// Whether two runs agree, and whether that proves anything.
import { compareLiterals } from "../../interp/index.js";
import { lanesOf } from "../../interp/lanes.js";
import { HloError } from "../../ir/error.js";
import { holdsFloats, type ArrayLiteral } from "../../ir/literal.js";
import { printPath, printShape, sameShape } from "../../ir/shape.js";
import { leavesIn } from "../debug/summary.js";
import { defaultAtol, NOISE_MARGIN, noiseIn, NUDGES, type Nudge, type Wobble } from "./tolerance.js";
import type { Outcome } from "./trials.js";

/** What came of comparing two outcomes. */
export interface Judgement {
  /** The first difference, in words. */
  readonly difference?: string | undefined;
  /** The arrays that agree in a way that proves something. */
  readonly proven: readonly string[];
}

/** An array is "unproven" if it has no number to compare, or if rounding alone could account for its difference. */
type ArrayJudgement = "proven" | "unproven" | { readonly difference: string };
type ArrayJudge = (got: ArrayLiteral, want: ArrayLiteral, name: string) => ArrayJudgement;

/** How the array of a given name moves when the arguments are nudged. Asking takes further runs. */
export type Wobbles = (name: string) => readonly Wobble[];

/** Each array under a name such as `result{1}`. */
export function arraysByName(outcome: Outcome): Map<string, ArrayLiteral> {
  const arrays = new Map<string, ArrayLiteral>();
  for (const [name, value] of outcome) {
    for (const { path, array } of leavesIn(value)) arrays.set(name + printPath(path), array);
  }
  return arrays;
}

export const judgeExactly: ArrayJudge = (got, want) => {
  const { difference } = compareLiterals(got, want, { signedZeros: true });
  return difference ? { difference: difference.message } : "proven";
};

export const hasFiniteValues = (array: ArrayLiteral): boolean =>
  array.data.length === 0 || !holdsFloats(array) || lanesOf(array).some(Number.isFinite);

export const judgeNumbersExactly: ArrayJudge = (got, want, name) => {
  const judgement = judgeExactly(got, want, name);
  return judgement === "proven" && !hasFiniteValues(want) ? "unproven" : judgement;
};

/** Whether a nudge moves either version as far as the two are apart. */
export function isLostInNoise(
  got: ArrayLiteral,
  want: ArrayLiteral,
  rtol: number,
  wobbles: readonly Wobble[],
): boolean {
  const strict = { rtol, atol: defaultAtol(want, rtol), finiteOnly: true };
  const strays = wobbles.map(
    ({ plain, nudged, units }) =>
      compareLiterals(nudged, plain, { ...strict, rtol: units * rtol, atol: units * strict.atol }).mismatches,
  );
  if (compareLiterals(got, want, strict).mismatches > NOISE_MARGIN * Math.max(0, ...strays)) return false;
  const noisy = { ...strict, atol: noiseIn(wobbles, rtol, strict.atol) };
  return !holdsFloats(want) || compareLiterals(got, want, noisy).mismatches === 0;
}

export const judgeWithin =
  (rtol: number, givenAtol: number | undefined, wobbles: Wobbles): ArrayJudge =>
  (got, want, name) => {
    const differenceAt = (atol: number): string | undefined =>
      compareLiterals(got, want, { rtol, atol, finiteOnly: true }).difference?.message;
    let difference = differenceAt(givenAtol ?? 0);
    if (givenAtol === undefined) {
      // Each default is worked out only if the stricter one before it does not do.
      difference &&= differenceAt(defaultAtol(want, rtol));
      difference &&= differenceAt(defaultAtol(want, rtol, wobbles(name)));
      if (difference && isLostInNoise(got, want, rtol, wobbles(name))) return "unproven";
    }
    if (difference) return { difference };
    return hasFiniteValues(want) ? "proven" : "unproven";
  };

export function compareOutcomes(got: Outcome, want: Outcome, judge: ArrayJudge): Judgement {
  const differing = (difference: string): Judgement => ({ difference, proven: [] });
  for (const [name, { shape }] of want) {
    const value = got.get(name);
    if (!value) return differing(`${name} is missing`);
    if (!sameShape(value.shape, shape)) {
      return differing(`${name} is ${printShape(value.shape)}, expected ${printShape(shape)}`);
    }
  }
  const added = [...got.keys()].find((name) => !want.has(name));
  if (added) return differing(`${added} is new`);
  const gotArrays = arraysByName(got);
  const proven: string[] = [];
  for (const [name, wanted] of arraysByName(want)) {
    const judgement = judge(gotArrays.get(name)!, wanted, name);
    if (judgement === "proven") proven.push(name);
    else if (judgement !== "unproven") return differing(name + judgement.difference);
  }
  return { proven };
}

/** The nudged runs wait until the first array is asked for. */
export function wobblesOf(outcome: Outcome, run: (nudge: Nudge) => Outcome | HloError): Wobbles {
  const plain = arraysByName(outcome);
  let runs: { readonly units: number; readonly arrays: ReadonlyMap<string, ArrayLiteral> }[] | undefined;
  return (name) => {
    runs ??= NUDGES.flatMap((nudge) => {
      const other = run(nudge);
      return other instanceof HloError ? [] : [{ units: nudge.units, arrays: arraysByName(other) }];
    });
    return runs.flatMap(({ units, arrays }) => {
      const nudged = arrays.get(name);
      return nudged ? [{ plain: plain.get(name)!, nudged, units }] : [];
    });
  };
}
