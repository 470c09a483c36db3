// The NaN that float arithmetic gives. Its sign is defined, since the total order reads it: positive if an operand is a
// positive NaN, and otherwise negative, as x86 makes it. The rule does not depend on the order of a sum's terms.
import type { LaneOp } from "../lanes.js";
import { hasSignBit } from "./real.js";

/** Made from bits, since JavaScript promises nothing of `NaN`'s. */
const NANS = new Float64Array(BigUint64Array.of(0x7ff8n << 48n, 0xfff8n << 48n).buffer);

export const isPositiveNaN = (x: number): boolean => Number.isNaN(x) && !hasSignBit(x);

export const computedNaN = (readPositiveNaN: boolean): number => NANS[readPositiveNaN ? 0 : 1]!;

export function settlingNaNs(operation: LaneOp): LaneOp {
  return (count, out, x, y, z) => {
    operation(count, out, x, y, z);
    for (let i = 0; i < count; i++) {
      if (Number.isNaN(out[i])) out[i] = computedNaN(isPositiveNaN(x[i]!) || isPositiveNaN(y[i]!));
    }
  };
}
