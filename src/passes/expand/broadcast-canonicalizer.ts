import { anyOp, defineExpander, isAscending, sorted } from "../../toolkit/index.js";
import { canReform } from "./forms.js";

export const broadcastCanonicalizer = defineExpander({
  name: "broadcast_canonicalizer",
  summary: "Put the dimensions of each broadcast in order, by a transpose of its operand.",
  pattern: anyOp("broadcast").where((broadcast) => !isAscending(broadcast.attrs.dimensions) && canReform(broadcast)),
  emits: ["broadcast", "transpose"],
  expand({ root }, b) {
    const dimensions = sorted(root.attrs.dimensions);
    const order = dimensions.map((d) => root.attrs.dimensions.indexOf(d));
    return b.graph.clone(root, { operands: [b.transpose(root.operands[0], order)], attrs: { dimensions } });
  },
});
