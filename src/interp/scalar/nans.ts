// The NaN that float arithmetic gives. Its sign is defined, since the total order reads it: positive if an operand is a
// positive NaN, and otherwise negative, as x86 makes it. The rule does not depend on the order of a sum's terms.
import { hasSignBit } from "./real.js";

/** Made from bits, since JavaScript promises nothing of `NaN`'s. */
const NANS = new Float64Array(BigUint64Array.of(0x7ff8n << 48n, 0xfff8n << 48n).buffer);

export const isPositiveNaN = (x: number): boolean => Number.isNaN(x) && !hasSignBit(x);

export const computedNaN = (readPositiveNaN: boolean): number => NANS[readPositiveNaN ? 0 : 1]!;

/** The `result` of arithmetic on `x` and `y`, with the NaN that the rule calls for. */
export const settled = (result: number, x: number, y: number): number =>
  Number.isNaN(result) ? computedNaN(isPositiveNaN(x) || isPositiveNaN(y)) : result;
