// Sums, products and quotients.
import type { Emit } from "../../../ir/computation.js";
import { componentType, typeInfo } from "../../../ir/element-type.js";
import { splat } from "../../../ir/emit.js";
import type { Instruction } from "../../../ir/instruction.js";
import { scalarAt, scalarLiteral } from "../../../ir/literal.js";
import { rule, type Rule } from "../../../rewrite/rule.js";
import { boundsOf, isNonNegative } from "./bounds.js";
import { anyOp, ofFloats, ofIntegers, ofReals, ofRounded, op, such, usedOnce, type Topic } from "./match.js";
import { all, CONSTANT, filled, isConstant, MINUS_ZERO, numberOf, ONE, PLUS_ZERO, UNIFORM, ZERO } from "./uniform.js";

const MINUS_ONE = all(-1);
const POWER_OF_TWO = filled((c) => Number.isInteger(Math.log2(Math.abs(numberOf(c)))));

/** An operation, its inverse, and the two on doubles. */
const SUMS = { join: "add", undo: "subtract", of: (a: number, b: number) => a + b, invert: (a: number) => -a } as const;
const PRODUCTS = {
  join: "multiply",
  undo: "divide",
  of: (a: number, b: number) => a * b,
  invert: (a: number) => 1 / a,
} as const;
type Group = typeof SUMS | typeof PRODUCTS;

type Step = Instruction<Group["join" | "undo"]>;
const isIn = (group: Group, instr: Instruction): instr is Step =>
  instr.opcode === group.join || instr.opcode === group.undo;

/** A value, or its inverse in a group. */
interface Term {
  readonly value: Instruction;
  readonly isInverse: boolean;
}

/** `x + c`, `x - c` or `c - x` as its two terms, the constant last. Likewise for products. */
function termsOf(instr: Step, group: Group): [Term, Term] | undefined {
  const [lhs, rhs] = instr.operands;
  if (isConstant(lhs) === isConstant(rhs) || (instr.opcode === "divide" && !ofRounded(instr))) return undefined;
  const left = { value: lhs, isInverse: false };
  const right = { value: rhs, isInverse: instr.opcode === group.undo };
  return isConstant(rhs) ? [left, right] : [right, left];
}

function joinTerms(emit: Emit, group: Group, a: Term, b: Term): Term {
  if (a.isInverse === b.isInverse) return { value: emit(group.join, [a.value, b.value]), isInverse: a.isInverse };
  return { value: emit(group.undo, a.isInverse ? [b.value, a.value] : [a.value, b.value]), isInverse: false };
}

/**
 * Float constants stay apart if together they overflow or underflow, or if one is so large that adding it is a way
 * to round: `(x + 2²³) - 2²³`.
 */
function joinsSafely(group: Group, a: Term, b: Term): boolean {
  const [x = NaN, y = NaN] = [a, b].map(({ value }) => numberOf(value));
  if (!ofRounded(a.value) || Number.isNaN(x) || Number.isNaN(y)) return true;
  const type = componentType(a.value.type);
  const { mantissaBits } = typeInfo[type];
  if (group === SUMS && Math.max(Math.abs(x), Math.abs(y)) >= 2 ** (mantissaBits - 1)) return false;
  const joined = group.of(x, a.isInverse === b.isInverse ? y : group.invert(y));
  return [joined, a.isInverse === b.isInverse ? joined : group.invert(joined)].every((exact) => {
    const error = Math.abs(Number(scalarAt(scalarLiteral(type, exact), 0)) - exact);
    return error <= Math.abs(exact) * 2 ** -mantissaBits && (group === SUMS || exact !== 0);
  });
}

/** (x ∘ c) ∘ d = x ∘ (c ∘ d), with any of the three inverted. */
function gatherConstants(name: string, group: Group, holds: (instr: Instruction) => boolean): Rule {
  const { join, undo } = group;
  const term = anyOp(join, undo, "constant", "broadcast");
  return rule(name, op([join, undo], term, term).where(holds), ({ root }, emit) => {
    const [whole, d] = termsOf(root, group) ?? [];
    if (!whole || !isIn(group, whole.value)) return false;
    const [x, c] =
      termsOf(whole.value, group)?.map((each) => ({ ...each, isInverse: each.isInverse !== whole.isInverse })) ?? [];
    if (!x || !c || !d || !joinsSafely(group, c, d)) return false;
    const cancels =
      numberOf(c.value) === (c.isInverse === d.isInverse ? group.invert(numberOf(d.value)) : numberOf(d.value));
    if (!whole.value.hasOneUse && !cancels) return false;
    const result = joinTerms(emit, group, x, joinTerms(emit, group, c, d));
    return !result.isInverse && result.value;
  });
}

/** The laws of a ring. Integers obey them exactly, even as they wrap; floats only nearly. */
const ringLaws = (domain: string, holds: (instr: Instruction) => boolean): Rule[] => [
  rule(`${domain}-add-zero`, op("add", "x", ZERO).where(holds), ({ x }) => x),
  rule(`${domain}-subtract-from-zero`, op("subtract", ZERO, "x").where(holds), ({ x }, emit) => emit("negate", [x])),
  gatherConstants(`${domain}-gather-addends`, SUMS, holds),
  gatherConstants(`${domain}-gather-factors`, PRODUCTS, holds),
  rule(
    `${domain}-multiply-scaled`,
    op(
      "multiply",
      op("multiply", "x", CONSTANT.as("c")).where(usedOnce),
      op("multiply", "y", CONSTANT.as("d")).where(usedOnce),
    ).where(holds),
    ({ x, y, c, d }, emit) =>
      !isConstant(x) &&
      !isConstant(y) &&
      joinsSafely(PRODUCTS, { value: c, isInverse: false }, { value: d, isInverse: false }) &&
      emit("multiply", [emit("multiply", [x, y]), emit("multiply", [c, d])]),
  ),
  rule(
    `${domain}-gather-scalar-factors`,
    op("multiply", op("multiply", "x", UNIFORM.as("a")).where(usedOnce), UNIFORM.as("b")).where(holds),
    ({ x, a, b }, emit) =>
      x.dims.length > 0 &&
      x.opcode !== "broadcast" &&
      !isConstant(x) &&
      isConstant(a) !== isConstant(b) &&
      emit("multiply", [x, emit("multiply", [a, b])]),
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
  rule("add-negated", op("add", "x", op("negate", "y").where(usedOnce)), ({ x, y }, emit) => emit("subtract", [x, y])),
  rule("subtract-negated", op("subtract", "x", op("negate", "y").where(usedOnce)), ({ x, y }, emit) =>
    emit("add", [x, y]),
  ),
  rule("multiply-negated", op("multiply", op("negate", "x"), op("negate", "y")).where(ofReals), ({ x, y }, emit) =>
    emit("multiply", [x, y]),
  ),
  rule("divide-negated", op("divide", op("negate", "x"), op("negate", "y")).where(ofFloats), ({ x, y }, emit) =>
    emit("divide", [x, y]),
  ),
  rule("add-minus-zero", op("add", "x", MINUS_ZERO).where(ofFloats), ({ x }) => x),
  rule("subtract-zero", op("subtract", "x", PLUS_ZERO), ({ x }) => x),
  rule("multiply-by-one", op("multiply", "x", ONE).where(ofReals), ({ x }) => x),
  rule("divide-by-one", op("divide", "x", ONE).where(ofReals), ({ x }) => x),
  rule("scale-by-minus-one", op(["multiply", "divide"], "x", MINUS_ONE).where(ofReals), ({ x }, emit) =>
    emit("negate", [x]),
  ),

  rule("abs-of-non-negative", op("abs", such(isNonNegative).as("x")), ({ x }) => x),
  rule("abs-of-abs", op("abs", op("abs", "x").as("inner")), ({ inner }) => inner),
  rule("abs-of-negated", op("abs", op("negate", "x")), ({ x }, emit) => emit("abs", [x])),
  rule(
    "square-of-abs",
    op("multiply", op("abs", "x"), op("abs", "x")),
    ({ x }, emit) => ofReals(x) && emit("multiply", [x, x]),
  ),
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
  rule("subtract-self", op("subtract", "x", "x").where(ofIntegers), ({ root }, emit) => splat(emit, root.shape, 0)),
  rule("add-then-subtract", op("subtract", op("add", "x", "y"), "y").where(ofIntegers), ({ x }) => x),
  rule("subtract-then-add", op("add", op("subtract", "x", "y"), "y").where(ofIntegers), ({ x }) => x),
  rule(
    "integer-common-factor",
    op("add", op("multiply", "x", "c").where(usedOnce), op("multiply", "y", "c").where(usedOnce)).where(ofIntegers),
    ({ x, y, c }, emit) => emit("multiply", [emit("add", [x, y]), c]),
  ),
  rule("shift-by-zero", op(["shift-left", "shift-right-arithmetic", "shift-right-logical"], "x", ZERO), ({ x }) => x),
  rule("remainder-by-one", op("remainder", "x", ONE).where(ofIntegers), ({ root }, emit) => splat(emit, root.shape, 0)),
  rule("remainder-twice", op("remainder", op("remainder", "x", "n").as("inner"), "n"), ({ inner }) => inner),
  rule("remainder-of-smaller", op("remainder", "x", "n").where(ofIntegers), ({ x, n }) => isBelow(x, n) && x),
  rule(
    "quotient-of-smaller",
    op("divide", "x", "n").where(ofIntegers),
    ({ root, x, n }, emit) => isBelow(x, n) && splat(emit, root.shape, 0),
  ),
  rule(
    "remainder-of-shifted",
    op("remainder", op("add", "x", "n").as("sum"), "n").where(ofIntegers),
    // A sum that may wrap has no lower bound above zero.
    ({ x, n, sum }, emit) =>
      isNonNegative(x) && boundsOf(n)[0] > 0n && boundsOf(sum)[0] > 0n && emit("remainder", [x, n]),
  ),
];

const inexact = [
  ...ringLaws("float", ofRounded),
  rule("subtract-minus-zero", op("subtract", "x", MINUS_ZERO), ({ x }) => x),
  rule("scale-complex-by-one", op(["multiply", "divide"], "x", ONE), ({ x }) => x),
  rule(
    "multiply-by-reciprocal",
    op("multiply", "x", op("divide", ONE, "y").where(usedOnce)).where(ofFloats),
    ({ x, y }, emit) => emit("divide", [x, y]),
  ),
  rule("divide-by-reciprocal", op("divide", "x", op("divide", ONE, "y")).where(ofFloats), ({ x, y }, emit) =>
    emit("multiply", [x, y]),
  ),
  rule(
    "float-common-factor",
    op(
      "add",
      op("multiply", "x", POWER_OF_TWO.as("c")).where(usedOnce),
      op("multiply", "y", "c").where(usedOnce),
    ).where(ofFloats),
    ({ x, y, c }, emit) => emit("multiply", [emit("add", [x, y]), c]),
  ),
];

export const arithmetic: Topic = { exact, inexact };
