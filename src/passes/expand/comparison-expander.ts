import type { Builder } from "../../builder/builder.js";
import { integerRange, integerType, typeInfo } from "../../ir/element-type.js";
import type { Instruction } from "../../ir/instruction.js";
import { definePass } from "../../rewrite/pass.js";
import { anyOp } from "../../rewrite/pattern.js";
import { expandEach } from "./expansion.js";
import { workingType } from "./working-type.js";

const totalOrderComparison = anyOp("compare").where(({ attrs }) => attrs.type === "TOTALORDER");

export const comparisonExpander = definePass({
  name: "comparison-expander",
  summary: "Turn each total-order comparison of floats into a comparison of integers.",
  run: (module) => expandEach(module, totalOrderComparison, expandComparison),
});

function expandComparison(b: Builder, { operands: [lhs, rhs], attrs }: Instruction<"compare">): Instruction {
  const type = lhs.type === rhs.type ? lhs.type : workingType(lhs.type, rhs.type);
  const keyOf = (x: Instruction): Instruction => orderKey(b, b.convert(x, type));
  return b.emit("compare", [keyOf(lhs), keyOf(rhs)], { direction: attrs.direction });
}

/** An integer that orders as the float does in -NaN < -∞ < -0 < +0 < +∞ < +NaN. */
function orderKey(b: Builder, x: Instruction): Instruction {
  const { bits, format } = typeInfo[x.type];
  // Without a sign bit, or with -0's code as NaN, the bits do not order so. Widening to f32 loses nothing.
  if (format?.specials === "exponent-only" || format?.specials === "unsigned-zero")
    return orderKey(b, b.convert(x, "f32"));
  const code = b.bitcastConvert(x, integerType("signed", bits));
  const [, magnitudeBits] = integerRange(code.type);
  return b.select(b.lt(code, 0), b.xor(code, magnitudeBits), code);
}
