// Sums, products and quotients.
import { anyOp, isUnsigned, op, rule, typeInfo, type Instruction, type Rule } from "../../../toolkit/index.js";
import { boundsOf, isNonNegative } from "./bounds.js";
import { ofFloats, ofIntegers, ofReals, ofRounded, such, usedOnce, type Topic } from "./match.js";
import { gatherConstants, joinsSafely, PRODUCTS, SUMS } from "./regrouping.js";
import { all, CONSTANT, filled, isConstant, MINUS_ZERO, numberOf, ONE, PLUS_ZERO, UNIFORM, ZERO } from "./uniform.js";

const MINUS_ONE = all(-1);
const POWER_OF_TWO = filled((c) => Number.isInteger(Math.log2(Math.abs(numberOf(c)))));

/** The laws of a ring. Integers obey them exactly, even as they wrap; floats only nearly. */
const ringLaws = (domain: string, holds: (instr: Instruction) => boolean): Rule[] => [
  rule(`${domain}-add-zero`, op("add", "x", ZERO).where(holds), ({ x }) => x),
  rule(`${domain}-subtract-from-zero`, op("subtract", ZERO, "x").where(holds), ({ x }, b) => b.neg(x)),
  gatherConstants(`${domain}-gather-addends`, SUMS, holds),
  gatherConstants(`${domain}-gather-factors`, PRODUCTS, holds),
  rule(
    `${domain}-multiply-scaled`,
    op(
      "multiply",
      op("multiply", "x", CONSTANT.as("c")).where(usedOnce),
      op("multiply", "y", CONSTANT.as("d")).where(usedOnce),
    ).where(holds),
    ({ x, y, c, d }, b) =>
      !isConstant(x) &&
      !isConstant(y) &&
      joinsSafely(PRODUCTS, { value: c, isInverse: false }, { value: d, isInverse: false }) &&
      b.mul(b.mul(x, y), b.mul(c, d)),
  ),
  rule(
    `${domain}-gather-scalar-factors`,
    op("multiply", op("multiply", "x", UNIFORM.as("s")).where(usedOnce), UNIFORM.as("t")).where(holds),
    ({ x, s, t }, b) =>
      x.dims.length > 0 &&
      x.opcode !== "broadcast" &&
      !isConstant(x) &&
      isConstant(s) !== isConstant(t) &&
      b.mul(x, b.mul(s, t)),
  ),
];

/** Whether 0 ≤ x < n throughout. */
function isBelow(x: Instruction, n: Instruction): boolean {
  const [smallest] = boundsOf(n);
  if (smallest <= 0n) return false;
  const [low, high] = boundsOf(x);
  return low >= 0n && high < smallest;
}

const exact = [
  rule("double-negate", op("negate", op("negate", "x")), ({ x }) => x),
  rule("add-negated", op("add", "x", op("negate", "y").where(usedOnce)), ({ x, y }, b) => b.sub(x, y)),
  rule("subtract-negated", op("subtract", "x", op("negate", "y").where(usedOnce)), ({ x, y }, b) => b.add(x, y)),
  rule("multiply-negated", op("multiply", op("negate", "x"), op("negate", "y")).where(ofReals), ({ x, y }, b) =>
    b.mul(x, y),
  ),
  rule("divide-negated", op("divide", op("negate", "x"), op("negate", "y")).where(ofFloats), ({ x, y }, b) =>
    b.div(x, y),
  ),
  rule("add-minus-zero", op("add", "x", MINUS_ZERO).where(ofFloats), ({ x }) => x),
  rule("subtract-zero", op("subtract", "x", PLUS_ZERO), ({ x }) => x),
  rule("multiply-by-one", op("multiply", "x", ONE).where(ofReals), ({ x }) => x),
  rule("divide-by-one", op("divide", "x", ONE).where(ofReals), ({ x }) => x),
  rule("scale-by-minus-one", op(["multiply", "divide"], "x", MINUS_ONE).where(ofReals), ({ x }, b) => b.neg(x)),

  rule("abs-of-non-negative", op("abs", such(isNonNegative).as("x")), ({ x }) => x),
  rule("abs-of-abs", op("abs", op("abs", "x").as("inner")), ({ inner }) => inner),
  rule("abs-of-negated", op("abs", op("negate", "x")), ({ x }, b) => b.abs(x)),
  rule("square-of-abs", op("multiply", op("abs", "x"), op("abs", "x")), ({ x }, b) => ofReals(x) && b.mul(x, x)),
  rule(
    "round-whole",
    op(
      ["floor", "ceil", "round-nearest-afz", "round-nearest-even"],
      anyOp("floor", "ceil", "round-nearest-afz", "round-nearest-even").as("whole"),
    ),
    ({ whole }) => whole,
  ),

  ...ringLaws("integer", ofIntegers),
  rule("multiply-by-zero", op("multiply", "x", ZERO.as("zero")).where(ofIntegers), ({ zero }) => zero),
  rule("subtract-self", op("subtract", "x", "x").where(ofIntegers), ({ root }, b) => b.splat(root.shape, 0)),
  rule("add-then-subtract", op("subtract", op("add", "x", "y"), "y").where(ofIntegers), ({ x }) => x),
  rule("subtract-then-add", op("add", op("subtract", "x", "y"), "y").where(ofIntegers), ({ x }) => x),
  rule(
    "integer-common-factor",
    op("add", op("multiply", "x", "c").where(usedOnce), op("multiply", "y", "c").where(usedOnce)).where(ofIntegers),
    ({ x, y, c }, b) => b.mul(b.add(x, y), c),
  ),
  rule("shift-by-zero", op(["shift-left", "shift-right-arithmetic", "shift-right-logical"], "x", ZERO), ({ x }) => x),
  rule("remainder-by-one", op("remainder", "x", ONE).where(ofIntegers), ({ root }, b) => b.splat(root.shape, 0)),
  rule("remainder-twice", op("remainder", op("remainder", "x", "n").as("inner"), "n"), ({ inner }) => inner),
  rule("remainder-of-smaller", op("remainder", "x", "n").where(ofIntegers), ({ x, n }) => isBelow(x, n) && x),
  rule(
    "quotient-of-smaller",
    op("divide", "x", "n").where(ofIntegers),
    ({ root, x, n }, b) => isBelow(x, n) && b.splat(root.shape, 0),
  ),
  rule(
    "remainder-of-shifted",
    op("remainder", op("add", "x", "n").as("sum"), "n").where(ofIntegers),
    // A sum that may wrap has no lower bound above zero.
    ({ x, n, sum }, b) => isNonNegative(x) && boundsOf(n)[0] > 0n && boundsOf(sum)[0] > 0n && b.rem(x, n),
  ),
  rule(
    "unsigned-by-power-of-two",
    op(["divide", "remainder"], "x", POWER_OF_TWO.as("n")).where(({ type }) => isUnsigned(type)),
    ({ root, x, n }, b) => {
      const [divisor] = boundsOf(n);
      // A double may have rounded it to a power of two.
      if ((divisor & (divisor - 1n)) !== 0n) return false;
      return root.opcode === "divide" ? b.shiftRightLogical(x, Math.log2(numberOf(n))) : b.and(x, divisor - 1n);
    },
  ),
  // A subnormal factor would be flushed to zero on some backends.
  rule("divide-by-power-of-two", op("divide", "x", POWER_OF_TWO.as("c")).where(ofFloats), ({ x, c }, b) => {
    const size = Math.abs(numberOf(c));
    const widest = 2 ** (typeInfo[x.type].exponentBits - 1) - 2;
    const exponent = Math.log2(size);
    return 2 ** exponent === size && Math.abs(exponent) <= widest && b.mul(x, 1 / numberOf(c));
  }),
];

const inexact = [
  ...ringLaws("float", ofRounded),
  rule("subtract-minus-zero", op("subtract", "x", MINUS_ZERO), ({ x }) => x),
  rule("scale-complex-by-one", op(["multiply", "divide"], "x", ONE), ({ x }) => x),
  rule(
    "multiply-by-reciprocal",
    op("multiply", "x", op("divide", ONE, "y").where(usedOnce)).where(ofFloats),
    ({ x, y }, b) => b.div(x, y),
  ),
  rule("divide-by-reciprocal", op("divide", "x", op("divide", ONE, "y")).where(ofFloats), ({ x, y }, b) => b.mul(x, y)),
  rule(
    "float-common-factor",
    op(
      "add",
      op("multiply", "x", POWER_OF_TWO.as("c")).where(usedOnce),
      op("multiply", "y", "c").where(usedOnce),
    ).where(ofFloats),
    ({ x, y, c }, b) => b.mul(b.add(x, y), c),
  ),
];

export const arithmetic: Topic = { exact, inexact };
