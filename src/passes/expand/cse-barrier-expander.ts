import { defineExpander, op } from "../../toolkit/index.js";

export const cseBarrierExpander = defineExpander({
  name: "cse_barrier_expander",
  summary: "Replace each opt-barrier by its operand.",
  pattern: op("opt-barrier", "x"),
  emits: [],
  expand: ({ x }) => x,
});
