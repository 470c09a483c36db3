// Bringing the constants of a sum or a product together.
import {
  anyOp,
  at,
  Builder,
  componentType,
  literalIn,
  op,
  range,
  rule,
  sameList,
  sourceOf,
  typeInfo,
  uniformValue,
  valuesOf,
  type ElementType,
  type Instruction,
  type Rule,
} from "../../../toolkit/index.js";
import { ofFloats, ofRounded } from "./match.js";
import { isConstant, numberOf, roundedTo } from "./uniform.js";

/** An operation and its inverse. */
export const SUMS = { join: "add", undo: "subtract" } as const;
export const PRODUCTS = { join: "multiply", undo: "divide" } as const;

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

function joinTerms(b: Builder, { join, undo }: Group, first: Term, second: Term): Term {
  if (first.isInverse === second.isInverse) {
    return { value: b.emit(join, [first.value, second.value]), isInverse: first.isInverse };
  }
  const direct = first.isInverse ? second : first;
  const inverse = first.isInverse ? first : second;
  return { value: b.emit(undo, [direct.value, inverse.value]), isInverse: false };
}

/** Constants that would take more comparisons than this stay apart. */
const MOST_PAIRS = 2 ** 20;

/** Whether `test` holds of every two elements that meet in an elementwise op on two constants, or their broadcasts. */
function everyPair(c: Instruction, d: Instruction, test: (x: number, y: number) => boolean): boolean {
  if (uniformValue(c) !== undefined && uniformValue(d) !== undefined) return test(numberOf(c), numberOf(d));
  const left = literalIn(sourceOf(c));
  const right = literalIn(sourceOf(d));
  if (!left || !right || !ofFloats(c)) return false;
  const placeOf = (x: Instruction): readonly number[] =>
    x.opcode === "broadcast" ? x.attrs.dimensions : range(x.dims.length);
  const isAligned = sameList(placeOf(c), placeOf(d));
  if (left.data.length * (isAligned ? 1 : right.data.length) > MOST_PAIRS) return false;
  const xs = valuesOf(left).map(Number);
  const ys = valuesOf(right).map(Number);
  return xs.every((x, i) => (isAligned ? test(x, at(ys, i)) : ys.every((y) => test(x, y))));
}

/**
 * The smaller must keep most of its digits in the sum, or an epsilon would be absorbed. And adding a large number
 * to take it away again is a way to round: `(x + 2²³) - 2²³` to integers, `(x + 2¹⁵) - 2¹⁵` to 256ths.
 */
function addSafely(type: ElementType, x: number, y: number): boolean {
  const { mantissaBits } = typeInfo[type];
  const isFirstSmaller = Math.abs(x) < Math.abs(y);
  const small = isFirstSmaller ? x : y;
  const large = isFirstSmaller ? y : x;
  if (Math.abs(large) >= 2 ** (x * y < 0 ? mantissaBits / 2 : mantissaBits - 1)) return false;
  const lost = roundedTo(type, large + small) - large - small;
  return Math.abs(lost) <= Math.abs(small) * 2 ** (-0.75 * mantissaBits);
}

/** Whether the type holds this product to its full precision, without overflow or underflow. */
function holdsProduct(type: ElementType, exact: number): boolean {
  const error = Math.abs(roundedTo(type, exact) - exact);
  return Math.abs(exact) >= 2 ** -1022 && error <= Math.abs(exact) * 2 ** -typeInfo[type].mantissaBits;
}

/** Whether two constant terms may be combined before they meet the rest. Integers always may. */
export function joinsSafely(group: Group, c: Term, d: Term): boolean {
  if (!ofRounded(c.value)) return true;
  const type = componentType(c.value.type);
  const isSameWay = c.isInverse === d.isInverse;
  return everyPair(c.value, d.value, (x, y) => {
    if (group === SUMS) return addSafely(type, x, isSameWay ? y : -y);
    return isSameWay ? holdsProduct(type, x * y) : holdsProduct(type, x / y) && holdsProduct(type, y / x);
  });
}

/** (x ∘ c) ∘ d = x ∘ (c ∘ d), with any of the three inverted. */
export function gatherConstants(name: string, group: Group, holds: (instr: Instruction) => boolean): Rule {
  const { join, undo } = group;
  const term = anyOp(join, undo, "constant", "broadcast");
  const isNested = ({ operands }: Step): boolean => operands.some(isConstant) && operands.some((x) => isIn(group, x));
  return rule(name, op([join, undo], term, term).where(isNested).where(holds), ({ root }, b) => {
    const [whole, d] = termsOf(root, group) ?? [];
    if (!whole || !d || !isIn(group, whole.value)) return false;
    const inner = termsOf(whole.value, group) ?? [];
    const [x, c] = inner.map(({ value, isInverse }) => ({ value, isInverse: isInverse !== whole.isInverse }));
    if (!x || !c) return false;
    const inverseOfD = group === SUMS ? -numberOf(d.value) : 1 / numberOf(d.value);
    const cancels = numberOf(c.value) === (c.isInverse === d.isInverse ? inverseOfD : numberOf(d.value));
    if (!(whole.value.hasOneUse || cancels) || !joinsSafely(group, c, d)) return false;
    const result = joinTerms(b, group, x, joinTerms(b, group, c, d));
    return !result.isInverse && result.value;
  });
}
