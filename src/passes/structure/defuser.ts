import type { Computation } from "../../ir/computation.js";
import type { Instruction } from "../../ir/instruction.js";
import { definePass } from "../../rewrite/pass.js";
import { isAsyncWrapper, rewriteCallSites } from "../control/call-sites.js";
import { canInline, inlineAt } from "../control/splice.js";

export const defuser = definePass({
  name: "defuser",
  summary: "Replace each fusion by the instructions inside it.",
  run(module) {
    for (const graph of module.computations) if (isAsyncWrapper(graph)) callInstead(graph);
    rewriteCallSites(module, "fusion", defuse, Infinity);
  },
});

function defuse(site: Instruction<"fusion">): Instruction[] | undefined {
  const { calls } = site.attrs;
  const args = site.operands.slice(0, calls.parameters.length);
  if (!canInline(site, calls, args)) return;
  // Operands beyond the parameters only order the fusion.
  for (const earlier of site.operands.slice(args.length)) site.parent.order(earlier, site);
  return inlineAt(site, calls, args);
}

/** An async op wraps a single instruction, so there a fusion becomes a call. */
function callInstead(wrapper: Computation): void {
  const { root } = wrapper;
  if (root.opcode !== "fusion" || !canInline(root, root.attrs.calls, root.operands)) return;
  wrapper.replace(root, (emit) => {
    const call = emit("call", root.operands, { to_apply: root.attrs.calls }, root.shape);
    return { result: call, heir: call };
  });
}
