import { anyOp, definePass, editMatches, inlineCall, MAX_GROWTH, option } from "../../toolkit/index.js";

export const callInliner = definePass({
  name: "call-inliner",
  summary: "Replace each call by the instructions of what it calls.",
  options: {
    force: option.flag("also inline calls that are marked to stay, or that carry settings for a backend"),
    growth: option.count("the most instructions that the copies of one computation may add", MAX_GROWTH),
  },
  lowers: { removes: anyOp("call"), emits: [] },
  run(module, { force, growth }) {
    editMatches(module, anyOp("call"), ({ root }) => inlineCall(root), { from: "callers", force, growth });
  },
});
