import { defineExpander, op, spellStochasticConvert } from "../../toolkit/index.js";

export const stochasticConvertDecomposer = defineExpander({
  name: "stochastic_convert_decomposer",
  summary: "Turn each stochastic-convert into arithmetic that compares the random bits with the fraction to be lost.",
  pattern: op("stochastic-convert", "x", "random"),
  emits: [
    "add",
    "subtract",
    "multiply",
    "divide",
    "maximum",
    "abs",
    "sign",
    "floor",
    "is-finite",
    "and",
    "compare",
    "select",
    "bitcast-convert",
    "broadcast",
  ],
  expand: ({ root, x, random }, b) => spellStochasticConvert(b, x, random, root.type),
});
