// Padding and concatenation are masks, but the masks change at only a few points of a row. Between those points a
// loop can do without them, and without the loads that they would discard.
import type { Loop } from "./affine.js";
import type { Term, Within } from "./terms.js";

/** A range of a loop over which some conditions do not change. */
export interface Stretch {
  readonly begin: number;
  readonly end: number;
  readonly verdicts: ReadonlyMap<Term, boolean>;
}

/** Each stretch is another copy of the loop's body, so it must be at least this part of the loop. */
const LEAST_SHARE = 0.35;
const FEWEST_STEPS = 4;

/** The long stretches of a loop that advances by `step`. */
export function stretchesOf(loop: Loop, step: number, conditions: readonly Within[]): Stretch[] {
  const ranges = conditions.flatMap((term) => {
    const { index, size } = term;
    const stride = index.factorOf(loop);
    const isOwn = index.summands.every(([atom]) => atom === loop || (atom.kind === "loop" && atom.extent === 1));
    if (stride <= 0 || !isOwn) return [];
    return [{ term, from: Math.ceil(-index.constant / stride), to: Math.ceil((size - index.constant) / stride) }];
  });
  if (ranges.length === 0) return [];
  const changes = ranges.flatMap(({ from, to }) => [from, to]).filter((point) => point > 0 && point < loop.extent);
  const points = [0, ...changes.sort((a, b) => a - b), loop.extent];
  return points.slice(1).flatMap((point, i) => {
    const begin = Math.ceil(points[i]! / step) * step;
    const end = Math.floor(point / step) * step;
    if (end - begin < Math.max(LEAST_SHARE * loop.extent, FEWEST_STEPS * step)) return [];
    const verdicts = new Map(ranges.map(({ term, from, to }) => [term, from <= begin && begin < to]));
    return [{ begin, end, verdicts }];
  });
}

/** The argument that a choice or a conjunction comes down to within a stretch, if it does. */
export function decided(term: Term, { verdicts }: Stretch): Term | undefined {
  if (term.kind !== "apply") return undefined;
  const [first, second, third] = term.args;
  const verdict = verdicts.get(first!);
  if (verdict !== undefined && term.operation.kind === "select") return verdict ? second : third;
  if (term.operation.name !== "and pred") return undefined;
  if (verdict !== undefined) return verdict ? second : first;
  return verdicts.get(second!) ? first : undefined;
}
