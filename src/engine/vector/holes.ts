// A convolution's padding is read as -0, and its input's own -0 as 0, which changes no sum. So a product can tell the
// two apart: a hole times infinity is nothing, and zero times infinity is NaN.
import { type V128, v128 } from "../wasm/index.js";
import { Reals } from "./reals.js";
import { type Operation, isWide } from "./vector.js";

export const HOLE = -0;

/** `value`, or zero where `factor` is a hole. */
export const unlessHole = (r: Reals, factor: V128, value: V128): V128 => v128.andnot(value, r.sameBits(factor, HOLE));

/** A multiplication whose operand number `side` may hold holes. */
export function productWithHoles(multiply: Operation, side: 0 | 1): Operation {
  return {
    name: `${multiply.name} with holes in ${side}`,
    type: multiply.type,
    cost: multiply.cost + 2,
    emit(site, args) {
      const r = new Reals(site, isWide(multiply.type));
      return multiply.emit(site, args).map((part, i) => unlessHole(r, args[side]!.parts[i]!, part));
    },
  };
}
