import {
  anyOp,
  applyRules,
  asArray,
  definePass,
  isComplex,
  isFloat,
  isInteger,
  opcodesWith,
  operandsOf,
  rule,
  widerType,
  withType,
  type Builder,
  type ElementType,
  type Instruction,
  type Replacement,
} from "../../toolkit/index.js";
import { isNarrower, isProduct } from "./match.js";

const anyProduct = anyOp(...opcodesWith("contraction")).where(isProduct);
const rules = [rule("cast-narrow-result", anyProduct, ({ root }, b) => cast(root, b))];

export const resultCaster = definePass({
  name: "result_caster",
  summary:
    "Compute a dot or a convolution in its operands' type where its result's is narrower, and convert afterwards.",
  // A float result is rounded twice.
  exact: false,
  rules,
  run: (module) => applyRules(module, rules),
});

/** Across kinds it matters whether the factors or their sum are converted: 0.5 · 2 would be 0 or 1. */
const areOfOneKind = (a: ElementType, b: ElementType): boolean =>
  [isFloat, isInteger, isComplex].some((isOfKind) => isOfKind(a) && isOfKind(b));

function cast(product: Instruction, b: Builder): Replacement {
  const type = operandsOf(product)
    .map((factor) => factor.type)
    .reduce(widerType);
  if (!isNarrower(product.type, type) || !areOfOneKind(product.type, type)) return;
  const heir = b.graph.clone(product, { shape: withType(asArray(product.shape), type) });
  return { result: b.convert(heir, product.type), heir };
}
