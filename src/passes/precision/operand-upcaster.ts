import {
  anyOp,
  applyRules,
  Builder,
  definePass,
  operandsOf,
  rule,
  type Instruction,
  type Replacement,
} from "../../toolkit/index.js";
import { isNarrower } from "./match.js";

const rules = [rule("upcast-factors", anyOp("dot", "ragged-dot", "convolution"), ({ root }, b) => upcast(root, b))];

export const operandUpcaster = definePass({
  name: "operand_upcaster",
  summary: "Convert the operands of a dot or a convolution to its result's type, where that is wider.",
  rules,
  run: (module) => applyRules(module, rules),
});

function upcast(product: Instruction, b: Builder): Replacement {
  const { type } = product;
  const unlike = operandsOf(product)
    .slice(0, 2)
    .filter((factor) => factor.type !== type);
  if (unlike.length === 0 || !unlike.every((factor) => isNarrower(factor.type, type))) return;
  const operands = operandsOf(product).map((operand, i) => (i < 2 ? b.convert(operand, type) : operand));
  return product.parent.clone(product, { operands });
}
