import { anyOp, at, defineExpander, operandsOf, range, type Instruction } from "../../toolkit/index.js";

const hasStartVector = (instr: Instruction): boolean => {
  const starts = operandsOf(instr).slice(instr.opcode === "dynamic-slice" ? 1 : 2);
  return starts[0]?.dims.length === 1;
};

export const dynamicIndexSplitter = defineExpander({
  name: "dynamic-index-splitter",
  summary: "Give each dynamic-slice and dynamic-update-slice a scalar for each start, in place of one vector.",
  pattern: anyOp("dynamic-slice", "dynamic-update-slice").where(hasStartVector),
  emits: ["dynamic-slice", "dynamic-update-slice", "slice", "reshape"],
  expand({ root }, b) {
    const arrays = operandsOf(root).slice(0, -1);
    if (root.dims.length === 0) return at(arrays, arrays.length - 1);
    const vector = at(operandsOf(root), arrays.length);
    const starts = range(root.dims.length).map((d) => b.reshape(b.sliceInDim(vector, d, d + 1), []));
    return b.graph.clone(root, { operands: [...arrays, ...starts] });
  },
});
