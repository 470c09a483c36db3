// A plugin with one wrong rule, for trying out --check and reduce.
import { applyRules, definePass, op, rule } from "hlo-opt";

const rules = [
  rule("double-negate", op("negate", op("negate", "x")), ({ x }) => x),
  // Wrong: exp(x - y) is exp(x) / exp(y).
  rule("split-exp", op("exponential", op("subtract", "x", "y")), ({ x, y }, emit) =>
    emit("subtract", [emit("exponential", [x]), emit("exponential", [y])]),
  ),
];

export default definePass({
  name: "tidy",
  summary: "Simplify, not always rightly.",
  exact: () => false,
  run(module) {
    for (const computation of module.computations) applyRules(computation, rules);
  },
});
