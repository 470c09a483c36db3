import { anyOp, applyRules, definePass, op, rule, sameShape, type Instruction } from "../../toolkit/index.js";

/** The tuple that `element` is element `index` of. */
const sourceOf = (element: Instruction | undefined, index: number): Instruction | undefined =>
  element?.opcode === "get-tuple-element" && element.attrs.index === index && !element.hasControlEdges
    ? element.operands[0]
    : undefined;

/** What a chain of reads takes out of nested tuples. A read in the middle may have stayed for its sharding. */
function nestedElement(outermost: Instruction): Instruction | undefined {
  const path: number[] = [];
  let value: Instruction | undefined = outermost;
  for (; value.opcode === "get-tuple-element"; value = value.operands[0]) {
    if (value !== outermost && value.hasControlEdges) return undefined;
    path.push(value.attrs.index);
  }
  for (const index of path.toReversed()) {
    value = value?.opcode === "tuple" && !value.hasControlEdges ? value.operands[index] : undefined;
  }
  return value;
}

export const tupleRules = [
  rule("element-of-tuple", op("get-tuple-element", anyOp("tuple").as("tuple")), ({ root, tuple }) => {
    const element = tuple.operands[root.attrs.index];
    return element && sameShape(element.shape, root.shape) && element;
  }),
  rule("element-of-nested-tuple", op("get-tuple-element", anyOp("get-tuple-element")), ({ root }) => {
    const element = nestedElement(root);
    return element && sameShape(element.shape, root.shape) && element;
  }),
  rule("tuple-of-elements", anyOp("tuple"), ({ root }) => {
    const source = sourceOf(root.operands[0], 0);
    const isWhole = root.operands.every((element, index) => sourceOf(element, index) === source);
    return source && isWhole && !source.hasTrait("async") && sameShape(source.shape, root.shape) && source;
  }),
];

export const tupleSimplifier = definePass({
  name: "tuple-simplifier",
  summary: "Bypass tuples that are built only to be taken apart, or taken apart only to be built again.",
  rules: tupleRules,
  run: (module, settings) => applyRules(module, tupleRules, { memo: settings }),
});
