import {
  anyOp,
  canInline,
  definePass,
  editMatches,
  fusionToCall,
  inlineAt,
  isAsyncWrapper,
  orderedArguments,
  type Instruction,
} from "../../toolkit/index.js";

export const defuser = definePass({
  name: "defuser",
  summary: "Replace each fusion by the instructions inside it.",
  lowers: { removes: anyOp("fusion"), emits: [] },
  run(module) {
    editMatches(module, anyOp("fusion"), ({ root }) => defuse(root), {
      from: "callers",
      reach: "all",
      growth: Infinity,
    });
  },
});

function defuse(fusion: Instruction<"fusion">): Instruction[] | void {
  const { calls } = fusion.attrs;
  if (!canInline(fusion, calls, fusion.operands.slice(0, calls.parameters.length))) return;
  // An async op wraps a single instruction, so there a fusion becomes a call.
  return isAsyncWrapper(fusion.parent) ? fusionToCall(fusion) : inlineAt(fusion, calls, orderedArguments(fusion));
}
