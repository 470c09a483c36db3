import {
  anyOp,
  at,
  defineExpander,
  elementCount,
  isIdentity,
  omit,
  pick,
  range,
  scatterIndexing,
  type Builder,
  type Instruction,
} from "../../toolkit/index.js";
import { canUnbatch, unbatched } from "./batched-gather-scatter-normalizer.js";
import { canReform, withSettingsOf } from "./forms.js";
import { batchFirst, indexRows, isRowByRow } from "./windows.js";

const isSimple = ({ operands, attrs }: Instruction<"scatter">): boolean =>
  isRowByRow(at(operands, operands.length >> 1), scatterIndexing(attrs)) &&
  isIdentity(attrs.scatter_dims_to_operand_dims);

export const scatterSimplifier = defineExpander({
  name: "scatter_simplifier",
  summary: "Give each scatter a matrix of indices into its leading dimensions, and a stack of whole windows.",
  // Without batching dimensions a scatter may count as a long sum, which is rounded less often.
  exact: false,
  pattern: anyOp("scatter").where(
    (scatter) => !isSimple(scatter) && canUnbatch(scatterIndexing(scatter.attrs)) && canReform(scatter),
  ),
  emits: ["scatter", "transpose", "reshape", "broadcast", "iota", "concatenate", "slice"],
  expand: ({ root }, b) => simplify(b, root),
});

function simplify(b: Builder, scatter: Instruction<"scatter">): Instruction | Instruction[] {
  const { operands, attrs } = scatter;
  const arity = operands.length >> 1;
  const inputs = operands.slice(0, arity);
  const updates = operands.slice(arity + 1);
  const input = at(inputs, 0);
  const update = at(updates, 0);
  if (elementCount(input.shape) === 0 || elementCount(update.shape) === 0) return inputs;

  const { indices, indexMap, collapsed } = unbatched(b, at(operands, arity), scatterIndexing(attrs));
  const rows = inOrder(b, indexRows(b, indices, attrs.index_vector_dim), indexMap);
  const spanned = omit(range(input.dims.length), collapsed);
  const spans = pick(update.dims, attrs.update_window_dims);
  const stackDims = [at(rows.dims, 0), ...input.dims.map((_, d) => spans[spanned.indexOf(d)] ?? 1)];
  const order = batchFirst(update, attrs.update_window_dims);
  const stacks = updates.map((each) => b.reshape(b.transpose(each, order), stackDims));
  const simple = b.emit("scatter", [...inputs, rows, ...stacks], {
    update_window_dims: range(1, stackDims.length),
    inserted_window_dims: [],
    scatter_dims_to_operand_dims: range(at(rows.dims, 1)),
    index_vector_dim: 1,
    indices_are_sorted: attrs.indices_are_sorted && isIdentity(indexMap) && attrs.input_batching_dims.length === 0,
    unique_indices: attrs.unique_indices,
    to_apply: attrs.to_apply,
  });
  return withSettingsOf(scatter, simple);
}

/** Puts the start in dimension `d` in column `d`. That is cheaper than to transpose the inputs and the results. */
function inOrder(b: Builder, rows: Instruction, indexMap: readonly number[]): Instruction {
  if (isIdentity(indexMap)) return rows;
  const columns = range(Math.max(...indexMap) + 1).map((d) => {
    const k = indexMap.indexOf(d);
    return k < 0 ? b.broadcast(b.scalar(rows.type, 0), rows.dims.with(1, 1)) : b.sliceInDim(rows, k, k + 1, 1);
  });
  return b.concatenate(columns, 1);
}
