import {
  anyOp,
  atBounds,
  Builder,
  defineExpander,
  isFloat,
  sizesOf,
  withSizes,
  type Instruction,
} from "../../toolkit/index.js";

export const topkDecomposer = defineExpander({
  name: "topk-decomposer",
  summary: "Turn each topk into a stable sort and two slices.",
  pattern: anyOp("topk"),
  emits: ["sort", "iota", "compare", "slice"],
  dissolvesFusions: true,
  expand: ({ root }, b) => expandTopk(b, root),
});

function expandTopk(b: Builder, { operands: [input], attrs: { k, largest } }: Instruction<"topk">): Instruction[] {
  const axis = input.dims.length - 1;
  const sizes = sizesOf(b, input);
  const positions = withSizes(b, b.iota("s32", input.dims, axis), sizes);
  const sorted = b.sort([input, positions], axis, (c, x, y) =>
    c.emit("compare", [x, y], { direction: largest ? "GT" : "LT", type: isFloat(x.type) ? "TOTALORDER" : undefined }),
  );
  return [0, 1].map((index) => {
    const best = b.sliceInDim(atBounds(b, b.getTupleElement(sorted, index)), 0, k, axis);
    return withSizes(b, best, sizes.with(axis, k));
  });
}
