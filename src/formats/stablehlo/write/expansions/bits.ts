import { reinterpret } from "../../../../builder/bitcasts.js";
import { integerType, typeInfo } from "../../../../ir/element-type.js";
import type { Instruction } from "../../../../ir/instruction.js";
import { arrayShape, asArray, elementsOf, tupleShape } from "../../../../ir/shape.js";
import type { Expand } from "./expansion.js";

/** As (state, unsigned bits), which is all that XLA takes from StableHLO. */
export function randomBits({ attrs, shape }: Instruction<"rng-bit-generator">): Expand {
  const { type, dims } = asArray(elementsOf(shape).at(-1) ?? shape);
  const unsigned = arrayShape(integerType("unsigned", typeInfo[type].bits), dims);
  return (b, state) => {
    const pair = b.emit("rng-bit-generator", [state], attrs, tupleShape([state.shape, unsigned]));
    const bits = reinterpret(b, b.getTupleElement(pair, 1), type, dims);
    return shape.type === "tuple" ? b.tuple([b.getTupleElement(pair, 0), bits]) : bits;
  };
}
