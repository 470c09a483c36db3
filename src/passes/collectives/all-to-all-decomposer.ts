import { anyOp, at, definePass, expandMatches, isDynamic, range, type Instruction } from "../../toolkit/index.js";
import { groupSize, isMovable } from "./kinds.js";

export const allToAllDecomposer = definePass({
  name: "all_to_all_decomposer",
  summary: "Write an all-to-all that splits an array as slices, an all-to-all of a tuple, and a concatenation.",
  run(module) {
    const partsOf = ({ attrs }: Instruction<"all-to-all">): number => groupSize(attrs, module) ?? 0;
    const pattern = anyOp("all-to-all").where(
      (instr) => isMovable(instr) && !isDynamic(instr.shape) && partsOf(instr) > 0,
    );
    expandMatches(module, pattern, ({ root }, b) => {
      const axis = at(root.attrs.dimensions, 0);
      const ranks = range(partsOf(root));
      const size = at(root.dims, axis) / ranks.length;
      const [first = root.operands[0], ...rest] = ranks.map((rank) =>
        b.sliceInDim(root.operands[0], rank * size, (rank + 1) * size, axis),
      );
      const exchanged = b.emit("all-to-all", [first, ...rest], { ...root.attrs, dimensions: [] });
      b.graph.annotate(exchanged, { frontend_attributes: root.frontendAttributes, backend_config: root.backendConfig });
      const received = ranks.map((rank) => b.getTupleElement(exchanged, rank));
      return b.concatenate(received, axis);
    });
  },
});
