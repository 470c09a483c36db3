import {
  anyOp,
  applyRules,
  asArray,
  at,
  definePass,
  holdsEveryValue,
  opcodesWith,
  operandsOf,
  rule,
  withType,
  type ElementType,
  type Instruction,
  type Replacement,
} from "../../toolkit/index.js";
import { isPlain } from "../simplify/algsimp/match.js";
import { isBareConvert, isPacked, takesAnyFactors } from "./match.js";

/** Many products may share one chain of moves, and each gets a copy of it. */
const MAX_MOVES = 8;

const anyProduct = anyOp(...opcodesWith("contraction")).where(takesAnyFactors);
const rules = [rule("fold-factor-upcasts", anyProduct, ({ root }) => fold(root))];

export const convertOperandFolding = definePass({
  name: "convert_operand_folding",
  summary: "Feed a dot or a convolution its operands as they were before a convert that loses nothing.",
  rules,
  run: (module) => applyRules(module, rules),
});

const holds = (type: ElementType, other: ElementType): boolean => type === other || holdsEveryValue(type, other);

function fold(product: Instruction): Replacement {
  const factors = operandsOf(product);
  // A product widens its factors to its result's type, which must therefore lose nothing either.
  if (!factors.every((factor) => holds(product.type, factor.type))) return;
  const operands = factors.map((factor) => beforeUpcast(factor) ?? factor);
  // XLA imports a convolution only if one factor's type holds the other's.
  const holdsAll = ({ type }: Instruction): boolean => operands.every((other) => holds(type, other.type));
  if (product.opcode === "convolution" && !operands.some(holdsAll)) return;
  return operands.some((operand, i) => operand !== factors[i]) && product.parent.clone(product, { operands });
}

/** move(… move(upcast x)) without the upcast. */
function beforeUpcast(factor: Instruction): Instruction | undefined {
  const moves: Instruction[] = [];
  let source = factor;
  while (moves.length < MAX_MOVES && source.hasTrait("picks-from-first") && isPlain(source)) {
    moves.push(source);
    source = at(operandsOf(source), 0);
  }
  if (!isBareConvert(source)) return;
  const [x] = source.operands;
  if (!holds(source.type, x.type) || isPacked(x.type)) return;
  const redo = (input: Instruction, move: Instruction): Instruction =>
    move.parent.clone(move, {
      operands: operandsOf(move).with(0, input),
      shape: withType(asArray(move.shape), x.type),
    });
  return moves.reduceRight(redo, x);
}
