import { broadcastTo, constant, splat } from "../../ir/emit.js";
import type { Instruction } from "../../ir/instruction.js";
import { at, product } from "../../ir/lists.js";
import { zeroLiteral } from "../../ir/literal.js";
import { elementsOf, isArray, isDynamic } from "../../ir/shape.js";
import { definePass } from "../../rewrite/pass.js";
import { rule } from "../../rewrite/rule.js";
import { anyOp, op, such } from "./algsimp/match.js";
import { sweepRules } from "./sweep.js";

/** An empty constant still prints a pair of braces for each of its rows. */
const MOST_ROWS = 1024;

const isEmpty = (instr: Instruction): boolean => instr.dims.includes(0);
const isPure = (instr: Instruction): boolean => !instr.hasSideEffect;
const EMPTY = such(isEmpty);

export const emptyRules = [
  rule("empty-result", EMPTY, ({ root }, emit) => {
    if (root.opcode === "constant" || root.opcode === "parameter" || root.hasTrait("async") || root.hasTrait("barrier"))
      return false;
    const rows = product(root.dims.slice(0, root.dims.indexOf(0)));
    return rows <= MOST_ROWS && isPure(root) && !isDynamic(root.shape) && constant(emit, zeroLiteral(root.shape));
  }),
  rule("pad-of-empty", op("pad", EMPTY, "fill"), ({ root, fill }, emit) => broadcastTo(emit, fill, root.dims)),
  rule("reduce-of-empty", anyOp("reduce", "reduce-window").where(isPure), ({ root }, emit) => {
    if (!isEmpty(at(root.operands, 0))) return false;
    const results = elementsOf(root.shape).map(({ dims }, i, { length }) =>
      broadcastTo(emit, at(root.operands, length + i), dims),
    );
    return isArray(root.shape) ? results[0] : emit("tuple", results);
  }),
  rule(
    "contraction-of-empty",
    anyOp("dot", "convolution"),
    ({ root }, emit) => root.operands.some(isEmpty) && splat(emit, root.shape, 0),
  ),
  rule("write-nothing", anyOp("dynamic-update-slice"), ({ root }) => isEmpty(root.operands[1]) && root.operands[0]),
  rule(
    "scatter-nothing",
    op("scatter", "x", "indices", EMPTY).where(isPure),
    ({ root, x }) => isArray(root.shape) && x,
  ),
];

export const zeroSizedHloElimination = definePass({
  name: "zero_sized_hlo_elimination",
  summary: "Replace arrays that have no elements by constants, and simplify what reads them.",
  rules: emptyRules,
  run: (module, settings) => sweepRules(module, settings, emptyRules),
});
