import {
  anyOp,
  at,
  defineExpander,
  elementCount,
  gatherIndexing,
  invert,
  pick,
  range,
  type Builder,
  type Instruction,
} from "../../toolkit/index.js";
import { canUnbatch, unbatched } from "./batched-gather-scatter-normalizer.js";
import { canReform, withSettingsOf } from "./forms.js";
import { batchFirst, indexRows, isRowByRow } from "./windows.js";

const isSimple = ({ operands, attrs }: Instruction<"gather">): boolean =>
  operands[0].dims.length > 0 && isRowByRow(operands[1], gatherIndexing(attrs));

export const gatherSimplifier = defineExpander({
  name: "gather_simplifier",
  summary: "Give each gather a matrix of indices, and a result that stacks whole slices along its first dimension.",
  pattern: anyOp("gather").where(
    (gather) => !isSimple(gather) && canUnbatch(gatherIndexing(gather.attrs)) && canReform(gather),
  ),
  emits: ["gather", "transpose", "reshape", "broadcast", "iota", "concatenate"],
  expand: ({ root }, b) => simplify(b, root),
});

function simplify(b: Builder, gather: Instruction<"gather">): Instruction {
  const { operands, attrs, dims } = gather;
  const [input] = operands;
  if (elementCount(gather.shape) === 0 || elementCount(input.shape) === 0) return b.zeros(gather.shape);
  if (input.dims.length === 0) return b.broadcast(input, dims);
  const { indices, indexMap, collapsed } = unbatched(b, operands[1], gatherIndexing(attrs));
  const stack = b.emit("gather", [input, indexRows(b, indices, attrs.index_vector_dim)], {
    offset_dims: range(1, input.dims.length + 1),
    collapsed_slice_dims: [],
    start_index_map: indexMap,
    index_vector_dim: 1,
    slice_sizes: input.dims.map((_, d) => (collapsed.includes(d) ? 1 : at(attrs.slice_sizes, d))),
    indices_are_sorted: attrs.indices_are_sorted && attrs.operand_batching_dims.length === 0,
  });
  const order = batchFirst(gather, attrs.offset_dims);
  return b.transpose(b.reshape(withSettingsOf(gather, stack), pick(dims, order)), invert(order));
}
