// Comparisons, minima, maxima and clamps.
import {
  anyOp,
  Builder,
  op,
  rule,
  uniformValue,
  type Attrs,
  type Instruction,
  type Scalar,
} from "../../../toolkit/index.js";
import { boundsOf, isNonNegative, type Bounds } from "./bounds.js";
import { isPlain, ofDiscrete, ofFloats, ofIntegers, ofPreds, ofReals, such, usedOnce, type Topic } from "./match.js";
import { equal, filled, isGreatest, isLeast, numberOf, PLUS_ZERO, ZERO } from "./uniform.js";

type Direction = Attrs<"compare">["direction"];
type Compare = Instruction<"compare">;

const MIRRORED: Record<Direction, Direction> = { EQ: "EQ", NE: "NE", LT: "GT", LE: "GE", GT: "LT", GE: "LE" };
const NEGATED: Record<Direction, Direction> = { EQ: "NE", NE: "EQ", LT: "GE", LE: "GT", GT: "LE", GE: "LT" };
const HOLDS: Record<Direction, (a: Scalar, b: Scalar) => boolean> = {
  EQ: (a, b) => equal(a, b),
  NE: (a, b) => !equal(a, b),
  LT: (a, b) => a < b,
  LE: (a, b) => a <= b,
  GT: (a, b) => a > b,
  GE: (a, b) => a >= b,
};

const isKnown = (instr: Instruction): boolean => uniformValue(instr) !== undefined;
const KNOWN = filled(isKnown);
const comparesDiscrete = ({ operands }: Compare): boolean => ofDiscrete(operands[0]);
/** It compares real numbers by value, not by their bits. */
const comparesValues = ({ operands, attrs }: Compare): boolean => ofReals(operands[0]) && attrs.type !== "TOTALORDER";
const COMPARE = anyOp("compare").where(comparesValues);
const COMPARE_KNOWN = COMPARE.where(({ operands }) => operands.some(isKnown));
const isExtremum = (x: Instruction): x is Instruction<"maximum" | "minimum"> =>
  x.opcode === "maximum" || x.opcode === "minimum";
const mayBeChoice = (x: Instruction): boolean => ofPreds(x) || x.opcode === "convert" || x.opcode === "select";

/** `a < b`, and the same read as `b > a`. */
function readingsOf({ operands: [a, b], attrs: { direction } }: Compare): [Instruction, Direction, Instruction][] {
  return [
    [a, direction, b],
    [b, MIRRORED[direction], a],
  ];
}

/** The answer, if it is the same for all values within the bounds. */
function decide(direction: Direction, [aLow, aHigh]: Bounds, [bLow, bHigh]: Bounds): boolean | undefined {
  const isEquality = direction === "EQ" || direction === "NE";
  if (isEquality && aLow <= bHigh && bLow <= aHigh && (aLow < aHigh || bLow < bHigh)) return undefined;
  const verdict = HOLDS[direction](aLow, bHigh);
  return verdict === HOLDS[direction](aHigh, bLow) ? verdict : undefined;
}

/** An array whose every element is one of two known values, as a pred decides. */
function asChoice(x: Instruction): { predicate: Instruction; values: (Scalar | undefined)[] } | undefined {
  if (ofPreds(x)) return { predicate: x, values: [1, 0] };
  if (x.opcode !== "convert" && x.opcode !== "select") return undefined;
  if (!isPlain(x) || !ofPreds(x.operands[0])) return undefined;
  if (x.opcode === "convert") return { predicate: x.operands[0], values: [1, 0] };
  return { predicate: x.operands[0], values: x.operands.slice(1).map(uniformValue) };
}

function compareChoice({ root }: { root: Compare }, b: Builder): Instruction | undefined {
  for (const [x, direction, c] of readingsOf(root)) {
    const bound = uniformValue(c);
    if (bound === undefined) continue;
    const choice = asChoice(x);
    const [ifTrue, ifFalse] = choice?.values ?? [];
    if (!choice || ifTrue === undefined || ifFalse === undefined) continue;
    const verdict = HOLDS[direction](ifTrue, bound);
    if (verdict === HOLDS[direction](ifFalse, bound)) return b.splat(root.shape, Number(verdict));
    const answer = verdict ? choice.predicate : b.not(choice.predicate);
    return answer.dims.length === 0 ? b.broadcast(answer, root.dims) : answer;
  }
}

/** max(a, b) > a just when b > a, and never is max(a, b) < a. Likewise for min. */
function compareWithExtremum({ root }: { root: Compare }, b: Builder): Instruction | undefined {
  for (const [extremum, direction, a] of readingsOf(root)) {
    if (!isExtremum(extremum) || !isPlain(extremum)) continue;
    const [lhs, rhs] = extremum.operands;
    const beyond = extremum.opcode === "maximum" ? "GT" : "LT";
    if (lhs !== a && rhs !== a) continue;
    if (direction === beyond) return b.emit("compare", [lhs === a ? rhs : lhs, a], { direction });
    if (direction === MIRRORED[beyond]) return b.splat(root.shape, 0);
  }
}

/** Whether `p` holding makes `q` hold, where both bound one value from the same side. */
function implies(p: Compare, q: Compare): boolean {
  return readingsOf(p).some(([x, direction, c]) =>
    readingsOf(q).some(([y, other, d]) => {
      if (x !== y || direction !== other || direction === "EQ" || direction === "NE") return false;
      const tight = uniformValue(c);
      const loose = uniformValue(d);
      if (tight === undefined || loose === undefined) return false;
      return direction === "LT" || direction === "LE" ? tight <= loose : tight >= loose;
    }),
  );
}

const isAtMost = (a: Instruction, b: Instruction): boolean => boundsOf(a)[1] <= boundsOf(b)[0];
const hasFullSize = (x: Instruction, root: Instruction): boolean => x.dims.length === root.dims.length;

const ANY_PRECISION = { mixedPrecision: true };

const exact = [
  rule("compare-self", op("compare", "x", "x").where(comparesDiscrete), ({ root }, b) =>
    b.splat(root.shape, Number(HOLDS[root.attrs.direction](0, 0))),
  ),
  rule("compare-by-bounds", op("compare", "x", "y").where(comparesDiscrete), ({ root, x, y }, b) => {
    const verdict = decide(root.attrs.direction, boundsOf(x), boundsOf(y));
    return verdict !== undefined && b.splat(root.shape, Number(verdict));
  }),
  // A mask that was stored as integers is tested and stored again.
  rule("truth-of-bit", op("convert", op("compare", "x", ZERO).as("test")), ({ root, test, x }) => {
    if (!ofIntegers(x) || x.type !== root.type || !["NE", "GT"].includes(test.attrs.direction)) return false;
    const [low, high] = boundsOf(x);
    return low >= 0n && high <= 1n && x;
  }),
  rule(
    "non-negative-below-zero",
    COMPARE_KNOWN.where(({ operands }) => operands.some(ofFloats)),
    ({ root }, b) =>
      readingsOf(root).some(
        ([x, direction, c]) => direction === "LT" && numberOf(c) <= 0 && ofFloats(x) && isNonNegative(x),
      ) && b.splat(root.shape, 0),
  ),
  rule(
    "compare-choice",
    COMPARE_KNOWN.where(({ operands }) => operands.some(mayBeChoice)),
    compareChoice,
  ),
  rule(
    "compare-with-extremum",
    COMPARE.where(({ operands }) => operands.some(isExtremum)),
    compareWithExtremum,
  ),
  rule("not-of-compare", op("not", op("compare", "x", "y").where(usedOnce).as("test")), ({ test, x, y }, b) => {
    const { direction, type } = test.attrs;
    // With a NaN, x < y and x ≥ y are both false.
    const isTotal = ofDiscrete(x) || type === "TOTALORDER" || direction === "EQ" || direction === "NE";
    return isTotal && b.emit("compare", [x, y], { direction: NEGATED[direction], type });
  }),
  rule(
    "implied-comparison",
    op(["and", "or"], COMPARE.as("p"), COMPARE.as("q")),
    ({ root, p, q }) => implies(p, q) && (root.opcode === "and" ? p : q),
  ),

  rule("extremum-of-self", op(["minimum", "maximum"], "x", "x"), ({ x }) => x),
  // An infinity is the same in every precision.
  rule(
    "maximum-with-least",
    op("maximum", "x", filled(isLeast).as("c")),
    ({ x, c }) => isNeutralFor(c, x) && x,
    ANY_PRECISION,
  ),
  rule(
    "minimum-with-greatest",
    op("minimum", "x", filled(isGreatest).as("c")),
    ({ x, c }) => isNeutralFor(c, x) && x,
    ANY_PRECISION,
  ),
  rule(
    "extremum-twice",
    op(["minimum", "maximum"], op(["minimum", "maximum"], "x", "y").as("inner"), "x").where(ofReals),
    ({ root, inner }) => root.opcode === inner.opcode && inner,
  ),
  rule(
    "extremum-by-bounds",
    op(["minimum", "maximum"], "x", "y").where(ofDiscrete),
    ({ root, x, y }) => isAtMost(x, y) && (root.opcode === "minimum" ? x : y),
  ),
  rule("maximum-of-non-negative", op("maximum", PLUS_ZERO, such(isNonNegative).as("x")), ({ x }) => x),
  rule(
    "minimum-of-maximum",
    op("minimum", op("maximum", "x", KNOWN.as("low")).where(usedOnce), KNOWN.as("high")).where(ofReals),
    ({ low, x, high }, b) => b.emit("clamp", [low, x, high]),
  ),
  rule(
    "maximum-of-minimum",
    op("maximum", op("minimum", "x", KNOWN.as("high")).where(usedOnce), KNOWN.as("low")).where(ofReals),
    ({ low, x, high }, b) => numberOf(low) < numberOf(high) && b.emit("clamp", [low, x, high]),
  ),
  rule(
    "maximum-of-clamp",
    op("maximum", op("clamp", "low", "x", "high").as("inner"), "low"),
    ({ inner, low, high }) => ofReals(inner) && numberOf(low) < numberOf(high) && inner,
  ),
  rule(
    "minimum-of-clamp",
    op("minimum", op("clamp", "low", "x", "high").as("inner"), "high").where(ofReals),
    ({ inner }) => inner,
  ),
  rule(
    "clamp-twice",
    op("clamp", "low", op("clamp", "low", "x", "high").as("inner"), "high").where(ofReals),
    ({ inner }) => inner,
  ),
  rule("clamp-to-whole-range", op("clamp", filled(isLeast), "x", filled(isGreatest)), ({ x }) => x),
  rule("clamp-by-bounds", op("clamp", "low", "x", "high").where(ofIntegers), ({ root, low, x, high }, b) => {
    if (isAtMost(high, low)) return hasFullSize(high, root) ? high : b.broadcast(high, root.dims);
    return isAtMost(low, x) && isAtMost(x, high) && x;
  }),
];

function isNeutralFor(extreme: Instruction, x: Instruction): boolean {
  return extreme.type === x.type || Math.abs(numberOf(extreme)) === Infinity;
}

export const order: Topic = { exact, inexact: [] };
