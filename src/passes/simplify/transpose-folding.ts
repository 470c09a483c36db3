import {
  anyOp,
  applyRules,
  at,
  definePass,
  invert,
  isAscending,
  isPermutation,
  op,
  pick,
  range,
  rule,
  sameList,
} from "../../toolkit/index.js";
import { isPlain, onRegular, usedOnce } from "./algsimp/match.js";
import { dotOf, freeDimensions, sideOf, type Side } from "./dots.js";

/** The side before its transpose, if its free dimensions were in the same order there. */
function untransposed(side: Side): Side | undefined {
  const { value, batch, contracting } = side;
  if (value.opcode !== "transpose" || !isPlain(value)) return undefined;
  const { dimensions } = value.attrs;
  if (!isAscending(pick(dimensions, freeDimensions(side)))) return undefined;
  return { value: value.operands[0], batch: pick(dimensions, batch), contracting: pick(dimensions, contracting) };
}

export const dotTransposeRules = [
  rule(
    "dot-of-transpose",
    anyOp("dot").where(({ operands }) => operands.some(({ opcode }) => opcode === "transpose")),
    ({ root }) => {
      const lhs = sideOf(root, 0);
      const rhs = sideOf(root, 1);
      const left = untransposed(lhs);
      const right = untransposed(rhs);
      return (left ?? right) && dotOf(root, left ?? lhs, right ?? rhs);
    },
  ),
  // (AB)ᵀ = BᵀAᵀ, and the batch dimensions may come in any order.
  rule("transpose-of-dot", op("transpose", anyOp("dot").where(usedOnce).as("dot")), ({ root, dot }) => {
    const batches = dot.attrs.lhs_batch_dims.length;
    const batchOrder = root.attrs.dimensions.slice(0, batches);
    const freeOrder = root.attrs.dimensions.slice(batches);
    if (!isPermutation(batchOrder, batches)) return false;
    const reordered = (side: Side): Side => ({ ...side, batch: pick(side.batch, batchOrder) });
    const lhs = reordered(sideOf(dot, 0));
    const rhs = reordered(sideOf(dot, 1));
    if (isAscending(freeOrder)) return dotOf(dot, lhs, rhs, root);
    const seam = batches + freeDimensions(lhs).length;
    const swaps = sameList(freeOrder, [...range(seam, dot.dims.length), ...range(batches, seam)]);
    return swaps && dotOf(dot, rhs, lhs, root, dot.attrs.operand_precision.toReversed());
  }),
];

const rules = onRegular([
  ...dotTransposeRules,
  rule(
    "convolution-of-transposed-input",
    op("convolution", op("transpose", "x").as("inner"), "kernel"),
    ({ root, inner, x, kernel }) => {
      const labels = root.attrs.dim_labels;
      const { dimensions } = inner.attrs;
      const dim_labels = {
        ...labels,
        inputBatch: at(dimensions, labels.inputBatch),
        inputFeature: at(dimensions, labels.inputFeature),
        inputSpatial: pick(dimensions, labels.inputSpatial),
      };
      return root.parent.clone(root, { operands: [x, kernel], attrs: { dim_labels } });
    },
  ),
  rule(
    "convolution-of-transposed-kernel",
    op("convolution", "x", op("transpose", "kernel").as("inner")),
    ({ root, inner, x, kernel }) => {
      const labels = root.attrs.dim_labels;
      const { dimensions } = inner.attrs;
      const dim_labels = {
        ...labels,
        kernelInput: at(dimensions, labels.kernelInput),
        kernelOutput: at(dimensions, labels.kernelOutput),
        kernelSpatial: pick(dimensions, labels.kernelSpatial),
      };
      return !root.attrs.sparsity_config && root.parent.clone(root, { operands: [x, kernel], attrs: { dim_labels } });
    },
  ),
  rule(
    "transpose-of-convolution",
    op("transpose", anyOp("convolution").where(usedOnce).as("inner")),
    ({ root, inner }) => {
      const labels = inner.attrs.dim_labels;
      const places = invert(root.attrs.dimensions);
      const dim_labels = {
        ...labels,
        outputBatch: at(places, labels.outputBatch),
        outputFeature: at(places, labels.outputFeature),
        outputSpatial: pick(places, labels.outputSpatial),
      };
      const { sharding, origin } = inner;
      return !sharding && !origin && root.parent.clone(inner, { attrs: { dim_labels }, shape: root.shape });
    },
  ),
]);

export const transposeFolding = definePass({
  name: "transpose-folding",
  summary: "Fold transposes into the dimension numbers of dots and convolutions.",
  rules,
  run: (module, settings) => applyRules(module, rules, { memo: settings }),
});
