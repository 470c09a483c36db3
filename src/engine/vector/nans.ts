// NaNs that arithmetic must give, and those that it must not.
import { HOLE } from "../scalar/operations.js";
import { type V128, splat32, v128 } from "../wasm/index.js";
import type { Reals } from "./reals.js";

/** `value`, with the interpreter's sign on each NaN: positive if an operand is a positive NaN, else negative. */
export function settled(r: Reals, value: V128, operands: readonly V128[]): V128 {
  const { block } = r.site;
  const result = block.let(value);
  const isNaN = r.floats.ne(result, result);
  block.if(v128.anyTrue(isNaN), (rare) => {
    const signs = operands.map((operand) => v128.or(operand, r.equal(operand, operand)));
    const sign = signs.reduce((all, one) => v128.and(all, one));
    // The bits of 1.5 include the one that makes infinity a quiet NaN.
    const quiet = v128.or(r.of(Infinity), r.of(1.5));
    rare.set(result, r.choose(isNaN, r.withSignOf(sign, quiet), result));
  });
  return result;
}

/** `value`, or zero where `factor` is a hole. */
export const unlessHole = (r: Reals, factor: V128, value: V128): V128 => v128.andnot(value, r.sameBits(factor, HOLE));

/** A NaN of f32, made quiet. */
export const quieted = (nan: V128): V128 => v128.or(nan, splat32(0x400000));
