import type { Computation } from "../../ir/computation.js";
import { definePass } from "../../rewrite/pass.js";
import { isAsyncWrapper, rewriteCallSites } from "../control/call-sites.js";
import { canInline, inlineAt } from "../control/splice.js";

export const defuser = definePass({
  name: "defuser",
  summary: "Replace each fusion by the instructions inside it.",
  run(module) {
    for (const graph of module.computations)
      if (graph.root.opcode === "fusion" && isAsyncWrapper(graph)) callInstead(graph);
    rewriteCallSites(module, (site) => {
      if (site.opcode !== "fusion" || !canInline(site, site.attrs.calls, site.operands)) return;
      return inlineAt(site, site.attrs.calls, site.operands);
    });
  },
});

/** An async op wraps a single instruction, so there a fusion becomes a call. */
function callInstead(wrapper: Computation): void {
  const { root } = wrapper;
  if (root.opcode !== "fusion") return;
  wrapper.replace(root, (emit) => {
    const call = emit("call", root.operands, { to_apply: root.attrs.calls }, root.shape);
    return { result: call, heir: call };
  });
}
