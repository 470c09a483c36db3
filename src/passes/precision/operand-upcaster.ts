import {
  anyOp,
  applyRules,
  Builder,
  definePass,
  operandsOf,
  rule,
  typeInfo,
  widerType,
  type ElementType,
  type Instruction,
  type Replacement,
} from "../../toolkit/index.js";

const rules = [rule("upcast-factors", anyOp("dot", "ragged-dot", "convolution"), ({ root }, b) => upcast(root, b))];

export const operandUpcaster = definePass({
  name: "operand_upcaster",
  summary: "Convert the operands of a dot or a convolution to its result's type, where that is wider.",
  rules,
  run: (module) => applyRules(module, rules),
});

/** f16 is not narrower than bf16 in this sense: it would lose digits. */
const isNarrower = (type: ElementType, than: ElementType): boolean =>
  type !== than &&
  widerType(than, type) === than &&
  (typeInfo[type].mantissaBits === 0 ||
    (typeInfo[type].mantissaBits <= typeInfo[than].mantissaBits && typeInfo[type].bits < typeInfo[than].bits));

function upcast(product: Instruction, b: Builder): Replacement {
  const { type } = product;
  const unlike = operandsOf(product)
    .slice(0, 2)
    .filter((factor) => factor.type !== type);
  if (unlike.length === 0 || !unlike.every((factor) => isNarrower(factor.type, type))) return;
  const operands = operandsOf(product).map((operand, i) => (i < 2 ? b.convert(operand, type) : operand));
  return product.parent.clone(product, { operands });
}
