import {
  definePass,
  ensure,
  expandedSizes,
  isControlFlow,
  option,
  ownsCallee,
  unshareCallees,
  type Instruction,
} from "../../toolkit/index.js";

const needsOwnCallees = (site: Instruction): boolean => isControlFlow(site) || ownsCallee(site);

export const flattenCallGraph = definePass({
  name: "flatten-call-graph",
  summary: "Give each call, loop and branch a computation of its own. Reducers and comparators stay shared.",
  options: { growth: option.count("the most instructions that the copies may add", 4_000_000) },
  run(module, { growth }) {
    const added = expandedSizes(module, needsOwnCallees)(module.entry) - module.instructionCount;
    ensure(
      added <= growth,
      () => `flatten-call-graph would add more than growth=${growth} instructions`,
      "unsupported",
    );
    unshareCallees(module, needsOwnCallees);
  },
});
