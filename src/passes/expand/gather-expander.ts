import {
  anyOp,
  at,
  atBounds,
  Builder,
  defineExpander,
  elementCount,
  gatherIndexing,
  invert,
  omit,
  pick,
  sizesOf,
  withSizes,
  type Instruction,
} from "../../toolkit/index.js";
import { countedLoop, LOOP_OPS } from "./loop.js";
import { batchFirst, cornerOf, listWindows, rowStart } from "./windows.js";

export const gatherExpander = defineExpander({
  name: "gather_expander",
  summary: "Turn each gather into a loop of dynamic slices.",
  pattern: anyOp("gather"),
  emits: [...LOOP_OPS, "broadcast", "reshape", "transpose", "slice", "iota", "minimum"],
  dissolvesFusions: true,
  expand: ({ root }, b) => expandGather(b, root),
});

function expandGather(b: Builder, gather: Instruction<"gather">): Instruction {
  const { operands, attrs, dims } = gather;
  const [input, indices] = operands;
  const dropped = [...attrs.collapsed_slice_dims, ...attrs.operand_batching_dims];
  // Slices are stacked with the batch dimensions first; this is where each dimension of the stack belongs.
  const fromStack = invert(batchFirst(gather, attrs.offset_dims));
  const offsetSizes = sizesOf(b, input).map((size, d) => {
    const wanted = at(attrs.slice_sizes, d);
    return typeof size === "number" || wanted === input.dims[d] ? size : b.min(size, wanted);
  });
  const sizes = [...omit(sizesOf(b, indices), [attrs.index_vector_dim]), ...omit(offsetSizes, dropped)];
  const isEmpty = elementCount(gather.shape) === 0 || elementCount(input.shape) === 0;
  const result = isEmpty
    ? b.broadcast(b.scalar(input.type, 0), dims)
    : b.transpose(stackSlices(b, gather, dropped), fromStack);
  return withSizes(b, result, pick(sizes, fromStack));
}

function stackSlices(b: Builder, { operands, attrs }: Instruction<"gather">, dropped: readonly number[]): Instruction {
  const [input, indices] = operands;
  const sliceDims = attrs.slice_sizes.map((size, d) => (dropped.includes(d) ? 1 : size));
  const offsetDims = omit(sliceDims, dropped);
  const windows = listWindows(b, input, indices, gatherIndexing(attrs));
  const { dimensions, count, type } = windows;
  // A dynamic slice clamps its start as gather does, but knows only the bound of a dynamic dimension.
  const starts = pick(sizesOf(b, input), dimensions).map((size, k) => {
    const start = at(windows.starts, k);
    return typeof size === "number"
      ? start
      : b.min(start, b.convert(b.sub(size, at(sliceDims, at(dimensions, k))), type));
  });
  const source = atBounds(b, input);
  const empty = b.broadcast(b.scalar(input.type, 0), [count, ...offsetDims]);
  const stacked = countedLoop(b, windows, [empty], [source, ...starts], (c, i, state, outer) => {
    const corner = cornerOf(c, { dimensions, starts: starts.map(outer) }, sliceDims.length, i);
    const row = c.reshape(c.dynamicSlice(outer(source), corner, sliceDims), [1, ...offsetDims]);
    return [count === 1 ? row : c.dynamicUpdateSlice(at(state, 0), row, rowStart(row, i))];
  });
  return b.reshape(at(stacked, 0), [...windows.batchDims, ...offsetDims]);
}
