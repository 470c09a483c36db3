// Bitwise logic and selection.
import { op, rule, sameList, type Instruction } from "../../../toolkit/index.js";
import { ofDiscrete, ofPreds, usedOnce, type Topic } from "./match.js";
import { filled, isAllOnes, isUniform, ONE, PLUS_ZERO, sameValue, ZERO } from "./uniform.js";

const ALL_ONES = filled(isAllOnes);
const choosesPerElement = ({ operands, dims }: Instruction<"select">): boolean => sameList(operands[0].dims, dims);
const choosesPreds = (select: Instruction<"select">): boolean => ofPreds(select) && choosesPerElement(select);

const areSame = (x: Instruction, y: Instruction): boolean =>
  x === y || (isUniform(x) && isUniform(y) && sameValue(x, y));

const exact = [
  rule("double-not", op("not", op("not", "x")), ({ x }) => x),
  rule("and-or-self", op(["and", "or"], "x", "x"), ({ x }) => x),
  rule("and-ones", op("and", "x", ALL_ONES), ({ x }) => x),
  rule("and-zero", op("and", "x", ZERO.as("zero")), ({ zero }) => zero),
  rule("or-ones", op("or", "x", ALL_ONES.as("ones")), ({ ones }) => ones),
  rule("or-xor-zero", op(["or", "xor"], "x", ZERO), ({ x }) => x),
  rule("xor-ones", op("xor", "x", ALL_ONES), ({ x }, b) => b.not(x)),
  rule("xor-self", op("xor", "x", "x"), ({ root }, b) => b.splat(root.shape, 0)),
  rule("xor-twice", op("xor", op("xor", "x", "y"), "y"), ({ x }) => x),
  rule("and-complement", op("and", "x", op("not", "x")), ({ root }, b) => b.splat(root.shape, 0)),
  rule("or-complement", op("or", "x", op("not", "x")), ({ root }, b) => b.splat(root.shape, -1)),
  // x & (x & y) = x & y, and x & (x | y) = x.
  rule("absorb", op(["and", "or"], op(["and", "or"], "x", "y").as("inner"), "x"), ({ root, inner, x }) =>
    root.opcode === inner.opcode ? inner : x,
  ),
  rule(
    "de-morgan",
    op(["and", "or"], op("not", "x").where(usedOnce), op("not", "y").where(usedOnce)),
    ({ root, x, y }, b) => b.not(b.emit(root.opcode === "and" ? "or" : "and", [x, y])),
  ),

  rule("select-true", op("select", ONE, "x", "y"), ({ x }) => x),
  rule("select-false", op("select", ZERO, "x", "y"), ({ y }) => y),
  rule(
    "select-same",
    op("select", "p", "x", "y").where(({ operands }) => areSame(operands[1], operands[2])),
    ({ x }) => x,
  ),
  rule("select-not", op("select", op("not", "p"), "x", "y"), ({ p, x, y }, b) => b.emit("select", [p, y, x])),
  rule("select-again-if-true", op("select", "p", op("select", "p", "x", "unreached"), "y"), ({ p, x, y }, b) =>
    b.emit("select", [p, x, y]),
  ),
  rule("select-again-if-false", op("select", "p", "x", op("select", "p", "unreached", "y")), ({ p, x, y }, b) =>
    b.emit("select", [p, x, y]),
  ),
  rule("select-is-and", op("select", "p", "x", ZERO).where(choosesPreds), ({ p, x }, b) => b.and(p, x)),
  rule("select-is-or", op("select", "p", ONE, "y").where(choosesPreds), ({ p, y }, b) => b.or(p, y)),
  rule("select-is-not", op("select", "p", ZERO, ONE).where(choosesPreds), ({ p }, b) => b.not(p)),
  rule("select-is-convert", op("select", "p", ONE, PLUS_ZERO).where(choosesPerElement), ({ root, p }, b) =>
    b.convert(p, root.type),
  ),
  // Where the two are equal, either will do.
  rule(
    "select-if-equal",
    op("select", op("compare", "a", "b").as("test"), "x", "y").where(ofDiscrete),
    ({ test, a, b, x, y }) => {
      const { direction } = test.attrs;
      const comparesChoices = (a === x && b === y) || (a === y && b === x);
      if (!comparesChoices) return false;
      if (direction === "EQ") return y;
      return direction === "NE" && x;
    },
  ),
];

const irregular = [
  // Index 1 is the true branch, which comes first under a pred.
  rule(
    "branch-on-pred",
    op("conditional", op(["convert", "not"], "p").as("selector"), "a", "b"),
    ({ root, selector, p, a, b }) => {
      const branch_computations = root.attrs.branch_computations.toReversed();
      const swaps = selector.opcode === "not" ? ofPreds(selector) : !ofPreds(selector);
      if (!ofPreds(p) || !swaps) return false;
      const heir = root.parent.clone(root, { operands: [p, b, a], attrs: { branch_computations } });
      return { result: heir, heir };
    },
  ),
];

export const logic: Topic = { exact, inexact: [], irregular };
