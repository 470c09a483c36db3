import type { Emit } from "../../ir/computation.js";
import type { Replacement } from "../../ir/replacement.js";
import { typeInfo, widerType, type ElementType } from "../../ir/element-type.js";
import { convertTo } from "../../ir/emit.js";
import { operandsOf, type Instruction } from "../../ir/instruction.js";
import { definePass } from "../../rewrite/pass.js";
import { anyOp } from "../../rewrite/pattern.js";
import { applyRules, rule } from "../../rewrite/rule.js";
import { sweep } from "../simplify/sweep.js";

const rules = [
  rule("upcast-factors", anyOp("dot", "ragged-dot", "convolution"), ({ root }, emit) => upcast(root, emit)),
];

export const operandUpcaster = definePass({
  name: "operand_upcaster",
  summary: "Convert the operands of a dot or a convolution to its result's type, where that is wider.",
  rules,
  run: (module) => sweep(module, rules, (graph) => applyRules(graph, rules)),
});

/** f16 is not narrower than bf16 in this sense: it would lose digits. */
const isNarrower = (type: ElementType, than: ElementType): boolean =>
  type !== than &&
  widerType(than, type) === than &&
  (typeInfo[type].mantissaBits === 0 ||
    (typeInfo[type].mantissaBits <= typeInfo[than].mantissaBits && typeInfo[type].bits < typeInfo[than].bits));

function upcast(product: Instruction, emit: Emit): Replacement {
  const { type } = product;
  const unlike = operandsOf(product)
    .slice(0, 2)
    .filter((factor) => factor.type !== type);
  if (unlike.length === 0 || !unlike.every((factor) => isNarrower(factor.type, type))) return;
  const operands = operandsOf(product).map((operand, i) => (i < 2 ? convertTo(emit, operand, type) : operand));
  return product.parent.clone(product, { operands });
}
