import { applyRules, definePass, op, option, rule, type Rule } from "hlo-opt";

const rules: Rule[] = [
  rule("merge-transposes", op("transpose", op("transpose", "x").as("inner")), ({ x, inner, root }, emit) =>
    emit("transpose", [x], { dimensions: root.attrs.dimensions.map((d) => inner.attrs.dimensions[d] ?? d) }),
  ),
];

export const myPass = definePass({
  name: "my-pass",
  summary: "Merges transposes.",
  options: { everywhere: option.flag("not only in the entry computation") },
  rules,
  run(module, { everywhere }) {
    for (const graph of everywhere ? module.computations : [module.entry]) applyRules(graph, rules);
  },
});
