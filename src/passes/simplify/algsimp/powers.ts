// Powers, roots, exponentials and logarithms.
import { op, rule, type Instruction } from "../../../toolkit/index.js";
import { isNonNegative } from "./bounds.js";
import { ofFloats, ofIntegers, ofReals, such, usedOnce, type Topic } from "./match.js";
import { all, ONE, ZERO } from "./uniform.js";

const NON_NEGATIVE = such(isNonNegative);

/** An accuracy that the author asked for belongs to that very instruction. */
const hasFreeAccuracy = ({ attrs }: Instruction<"exponential" | "log" | "sqrt" | "rsqrt">): boolean =>
  !attrs.result_accuracy;
const EXP_X = op("exponential", "x").where(hasFreeAccuracy);
const EXP_Y = op("exponential", "y").where(hasFreeAccuracy);

const exact = [
  rule("power-zero", op("power", "x", ZERO).where(ofReals), ({ root }, b) => b.splat(root.shape, 1)),
  rule("power-one", op("power", "x", ONE).where(ofReals), ({ x }) => x),
  rule("power-of-one", op("power", ONE.as("one"), "y").where(ofReals), ({ one }) => one),
  rule("integer-square", op("power", "x", all(2)).where(ofIntegers), ({ x }, b) => b.mul(x, x)),
];

const inexact = [
  rule("complex-power-one", op("power", "x", ONE), ({ x }) => x),
  rule("float-square", op("power", "x", all(2)), ({ x }, b) => b.mul(x, x)),
  rule("cube", op("power", "x", all(3).where(usedOnce)).where(ofFloats), ({ x }, b) => b.mul(x, b.mul(x, x))),
  rule("power-minus-one", op("power", "x", all(-1)).where(ofFloats), ({ root, x }, b) =>
    b.div(b.splat(root.shape, 1), x),
  ),
  rule("power-half", op("power", NON_NEGATIVE.as("x"), all(0.5)), ({ x }, b) => b.sqrt(x)),
  rule("power-minus-half", op("power", NON_NEGATIVE.as("x"), all(-0.5)), ({ x }, b) => b.rsqrt(x)),

  rule("log-of-exp", op("log", EXP_X).where(ofFloats), ({ x }) => x),
  rule("multiply-exps", op("multiply", EXP_X.where(usedOnce), EXP_Y.where(usedOnce)), ({ x, y }, b) =>
    b.exp(b.add(x, y)),
  ),
  rule("divide-exps", op("divide", EXP_X.where(usedOnce), EXP_Y.where(usedOnce)), ({ x, y }, b) => b.exp(b.sub(x, y))),

  rule("root-of-square", op("sqrt", op("multiply", "x", "x")).where(ofFloats), ({ x }, b) => b.abs(x)),
  rule("square-of-root", op("multiply", op("sqrt", NON_NEGATIVE.as("x")), op("sqrt", "x")), ({ x }) => x),
  rule(
    "square-of-rsqrt",
    op("multiply", op("rsqrt", NON_NEGATIVE.as("x")).where(hasFreeAccuracy).as("r"), "r"),
    ({ root, r, x }, b) => !r.isRoot && !r.someUser((user) => user !== root) && b.div(1, x),
  ),
  rule(
    "reciprocal-of-root",
    op("divide", ONE, op("sqrt", "x").where(hasFreeAccuracy).where(usedOnce)).where(ofFloats),
    ({ x }, b) => b.rsqrt(x),
  ),
  rule("reciprocal-of-rsqrt", op("divide", ONE, op("rsqrt", "x").where(hasFreeAccuracy)).where(ofFloats), ({ x }, b) =>
    b.sqrt(x),
  ),
  rule("rsqrt-of-reciprocal", op("rsqrt", op("divide", ONE, NON_NEGATIVE.as("x"))).where(hasFreeAccuracy), ({ x }, b) =>
    b.sqrt(x),
  ),
  rule("rsqrt-of-inverse-square", op("rsqrt", op("power", NON_NEGATIVE.as("x"), all(-2))), ({ x }) => x),
];

export const powers: Topic = { exact, inexact };
