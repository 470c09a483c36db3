import type { Builder } from "../../builder/builder.js";
import { isFloat } from "../../ir/element-type.js";
import type { Instruction } from "../../ir/instruction.js";
import { definePass } from "../../rewrite/pass.js";
import { anyOp } from "../../rewrite/pattern.js";
import { atBounds, sizesOf, withSizes } from "./dynamic-sizes.js";
import { expandEach } from "./expansion.js";

export const topkDecomposer = definePass({
  name: "topk-decomposer",
  summary: "Turn each topk into a stable sort and two slices.",
  run: (module) => expandEach(module, anyOp("topk"), expandTopk, { dissolvesFusions: true }),
});

function expandTopk(b: Builder, { operands: [input], attrs: { k, largest } }: Instruction<"topk">): Instruction[] {
  const [axis, sizes] = [input.dims.length - 1, sizesOf(b, input)];
  const positions = withSizes(b, b.iota("s32", input.dims, axis), sizes);
  const sorted = b.sort([input, positions], axis, (c, x, y) =>
    c.emit("compare", [x, y], { direction: largest ? "GT" : "LT", type: isFloat(x.type) ? "TOTALORDER" : undefined }),
  );
  return [0, 1].map((index) => {
    const best = b.sliceInDim(atBounds(b, b.getTupleElement(sorted, index)), 0, k, axis);
    return withSizes(b, best, sizes.with(axis, k));
  });
}
