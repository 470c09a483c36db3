// Tells a difference that a pass makes on any nearby arguments from one that rounding made by chance.
import { lanesOf } from "../../interp/lanes.js";
import type { ArrayLiteral } from "../../ir/literal.js";
import { defaultAtol, NOISE_MARGIN, type Wobble } from "../check/tolerance.js";

/** One version's array, and what became of it on nudged arguments. */
export interface Side {
  readonly array: ArrayLiteral;
  readonly wobbles: readonly Wobble[];
}

/** Whether each element that differs stays put in both versions, however much the others wobble. */
export function differsSteadily(got: Side, want: Side, rtol: number): boolean {
  if (got.wobbles.length === 0 || want.wobbles.length === 0) return false;
  const atol = defaultAtol(want.array, rtol);
  const wanted = lanesOf(want.array);
  const gaps = lanesOf(got.array).map((value, i) => {
    const gap = Math.abs(value - wanted[i]!);
    return gap > atol + rtol * Math.abs(wanted[i]!) ? gap : 0;
  });
  const staysPut = ({ plain, nudged }: Wobble): boolean => {
    const from = lanesOf(plain);
    const to = lanesOf(nudged);
    return gaps.every((gap, i) => gap === 0 || NOISE_MARGIN * Math.abs(to[i]! - from[i]!) < gap);
  };
  return gaps.some((gap) => gap > 0) && [...got.wobbles, ...want.wobbles].every(staysPut);
}
