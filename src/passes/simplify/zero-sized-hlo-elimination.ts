import {
  anyOp,
  applyRules,
  at,
  definePass,
  elementsOf,
  isArray,
  isDynamic,
  op,
  product,
  rule,
  zeroLiteral,
  type Instruction,
} from "../../toolkit/index.js";
import { onRegular, such } from "./algsimp/match.js";

/** An empty constant still prints a pair of braces for each of its rows. */
const MOST_ROWS = 1024;

const isEmpty = (instr: Instruction): boolean => instr.dims.includes(0);
const startsEmpty = (instr: Instruction): boolean => isEmpty(at(instr.operands, 0));
const EMPTY = such(isEmpty);

export const emptyRules = onRegular([
  rule(
    "empty-result",
    EMPTY,
    ({ root }, b) => {
      if (root.hasTrait("resident") || root.hasTrait("async") || root.hasTrait("barrier")) return false;
      const rows = product(root.dims.slice(0, root.dims.indexOf(0)));
      return rows <= MOST_ROWS && !root.hasSideEffect && !isDynamic(root.shape) && b.constant(zeroLiteral(root.shape));
    },
    { mixedPrecision: true },
  ),
  rule("pad-of-empty", op("pad", EMPTY, "fill"), ({ root, fill }, b) => b.broadcast(fill, root.dims)),
  rule("reduce-of-empty", anyOp("reduce", "reduce-window").where(startsEmpty), ({ root }, b) => {
    const results = elementsOf(root.shape).map(({ dims }, i, { length }) =>
      b.broadcast(at(root.operands, length + i), dims),
    );
    return isArray(root.shape) ? results[0] : b.tuple(results);
  }),
  rule(
    "contraction-of-empty",
    anyOp("dot", "convolution").where(({ operands }) => operands.some(isEmpty)),
    ({ root }, b) => b.splat(root.shape, 0),
  ),
  rule("write-nothing", anyOp("dynamic-update-slice"), ({ root }) => isEmpty(root.operands[1]) && root.operands[0]),
  rule("scatter-nothing", op("scatter", "x", "indices", EMPTY), ({ root, x }) => isArray(root.shape) && x),
]);

export const zeroSizedHloElimination = definePass({
  name: "zero_sized_hlo_elimination",
  summary: "Replace arrays that have no elements by constants, and simplify what reads them.",
  rules: emptyRules,
  run: (module, settings) => applyRules(module, emptyRules, { memo: settings }),
});
