import {
  anyOp,
  Builder,
  defineExpander,
  integerRange,
  integerType,
  typeInfo,
  workingType,
  type Instruction,
} from "../../toolkit/index.js";

const totalOrderComparison = anyOp("compare").where(({ attrs }) => attrs.type === "TOTALORDER");

export const comparisonExpander = defineExpander({
  name: "comparison-expander",
  summary: "Turn each total-order comparison of floats into a comparison of integers.",
  pattern: totalOrderComparison,
  emits: ["compare", "bitcast-convert", "select", "xor", "broadcast"],
  expand: ({ root }, b) => expandComparison(b, root),
});

function expandComparison(b: Builder, { operands: [lhs, rhs], attrs }: Instruction<"compare">): Instruction {
  const type = lhs.type === rhs.type ? lhs.type : workingType(lhs.type, rhs.type);
  const keyOf = (x: Instruction): Instruction => orderKey(b, b.convert(x, type));
  return b.emit("compare", [keyOf(lhs), keyOf(rhs)], { direction: attrs.direction });
}

/** An integer that orders as the float does in -NaN < -∞ < -0 < +0 < +∞ < +NaN. */
function orderKey(b: Builder, x: Instruction): Instruction {
  const { bits, format } = typeInfo[x.type];
  // Without a sign bit, or with -0's code as NaN, the bits do not order so. Nor has any integer six bits.
  const hasNoKey = format?.specials === "exponent-only" || format?.specials === "unsigned-zero" || bits === 6;
  if (hasNoKey) return orderKey(b, b.convert(x, "f32"));
  const code = b.bitcastConvert(x, integerType("signed", bits));
  const [, magnitudeBits] = integerRange(code.type);
  return b.select(b.lt(code, 0), b.xor(code, magnitudeBits), code);
}
