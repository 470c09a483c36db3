// Dots and convolutions.
import {
  defaulted,
  int,
  ints,
  maybe,
  oneOf,
  optional,
  optionalInts,
  optionalWindow,
  required,
  type Values,
} from "../attributes.js";
import { widerType, type ElementType } from "../element-type.js";
import { ensure } from "../error.js";
import { at, omit, pick, sameList } from "../lists.js";
import { arrayShape, asArray, printShape, type ArrayShape, type Shape } from "../shape.js";
import { ensureDimensions, ensureKind, windowedDims } from "./constraints.js";
import { defineOp } from "./define.js";

const dotDimensions = {
  lhs_batch_dims: optionalInts,
  lhs_contracting_dims: defaulted(ints, []),
  rhs_batch_dims: optionalInts,
  rhs_contracting_dims: defaulted(ints, []),
};
export const precisionAttrs = {
  operand_precision: optional(required("precisions"), []),
  algorithm: maybe(required("word")),
};

const resultType = (lhs: ArrayShape, rhs: ArrayShape, declared: Shape | undefined): ElementType =>
  declared ? asArray(declared).type : widerType(lhs.type, rhs.type);

/** Batch sizes, then the free sizes of `lhs`, then those of `rhs` less `rhsGroups`. */
function dotDims(
  lhs: ArrayShape,
  rhs: ArrayShape,
  attrs: Values<typeof dotDimensions>,
  rhsGroups: readonly number[] = [],
): number[] {
  const lhsBound = [...attrs.lhs_batch_dims, ...attrs.lhs_contracting_dims];
  const rhsBound = [...attrs.rhs_batch_dims, ...attrs.rhs_contracting_dims];
  ensureDimensions(lhsBound, lhs.dims.length, "lhs batch and contracting dims");
  ensureDimensions([...rhsBound, ...rhsGroups], rhs.dims.length, "rhs batch and contracting dims");
  ensure(
    attrs.lhs_batch_dims.length === attrs.rhs_batch_dims.length &&
      sameList(pick(lhs.dims, lhsBound), pick(rhs.dims, rhsBound)),
    () => `the batch and contracting dimensions of ${printShape(lhs)} and ${printShape(rhs)} differ`,
  );
  return [
    ...pick(lhs.dims, attrs.lhs_batch_dims),
    ...omit(lhs.dims, lhsBound),
    ...omit(rhs.dims, [...rhsBound, ...rhsGroups]),
  ];
}

export const contractionOps = {
  dot: defineOp({
    operands: ["lhs", "rhs"],
    attrs: { ...dotDimensions, ...precisionAttrs },
    infer: ([lhs, rhs], attrs, declared) => arrayShape(resultType(lhs, rhs, declared), dotDims(lhs, rhs, attrs)),
  }),

  "scaled-dot": defineOp({
    operands: ["lhs", "rhs", "lhsScale", "rhsScale"],
    attrs: { ...dotDimensions, ...precisionAttrs },
    infer: ([lhs, rhs], attrs, declared) => arrayShape(resultType(lhs, rhs, declared), dotDims(lhs, rhs, attrs)),
  }),

  "ragged-dot": defineOp({
    operands: ["lhs", "rhs", "groupSizes"],
    attrs: { ...dotDimensions, lhs_ragged_dims: optionalInts, rhs_group_dims: optionalInts, ...precisionAttrs },
    infer([lhs, rhs, groupSizes], attrs, declared) {
      const { lhs_ragged_dims, rhs_group_dims } = attrs;
      ensure(lhs_ragged_dims.length === 1, () => "lhs_ragged_dims must name one dimension");
      ensureDimensions(lhs_ragged_dims, lhs.dims.length, "lhs_ragged_dims");
      ensureKind(groupSizes, ["signed", "unsigned"], "the group sizes");
      const groups = at(groupSizes.dims, groupSizes.dims.length - 1);
      const isContracting = attrs.lhs_contracting_dims.includes(at(lhs_ragged_dims, 0));
      const isFree = !isContracting && !attrs.lhs_batch_dims.includes(at(lhs_ragged_dims, 0));
      const dims = dotDims(lhs, rhs, attrs, rhs_group_dims);
      ensure(
        sameList(pick(rhs.dims, rhs_group_dims), isFree ? [groups] : []),
        () => `rhs_group_dims must name ${isFree ? `one dimension of size ${groups}` : "no dimension"}`,
      );
      return arrayShape(resultType(lhs, rhs, declared), isContracting ? [groups, ...dims] : dims);
    },
  }),

  convolution: defineOp({
    operands: ["input", "kernel"],
    attrs: {
      window: optionalWindow,
      dim_labels: required("dimLabels"),
      feature_group_count: optional(int, 1),
      batch_group_count: optional(int, 1),
      convolution_kind: maybe(oneOf("fprop", "dgrad", "wgrad")),
      ...precisionAttrs,
      sparsity_config: maybe(required("sparsity")),
    },
    infer([input, kernel], attrs, declared) {
      const { window, dim_labels: labels, feature_group_count: featureGroups, batch_group_count: batchGroups } = attrs;
      const rank = labels.inputSpatial.length + 2;
      ensure(
        input.dims.length === rank && kernel.dims.length === rank,
        () => `dim_labels is for rank ${rank}, not for ${printShape(input)} and ${printShape(kernel)}`,
      );
      const batch = at(input.dims, labels.inputBatch);
      const features = at(input.dims, labels.inputFeature);
      const kernelInputs = at(kernel.dims, labels.kernelInput);
      const outputs = at(kernel.dims, labels.kernelOutput);
      ensure(Math.min(featureGroups, batchGroups) === 1, () => "one group count must be 1, and neither less");
      ensure(
        features === kernelInputs * featureGroups,
        () => `the input has ${features} features, but the kernel takes ${featureGroups} × ${kernelInputs}`,
      );
      ensure(
        batch % batchGroups === 0 && outputs % (featureGroups * batchGroups) === 0,
        () => `the group count does not divide the batch of ${batch} or the ${outputs} output features`,
      );
      const spatial = windowedDims(pick(input.dims, labels.inputSpatial), window);
      ensure(
        sameList(
          window.map(({ size }) => size),
          pick(kernel.dims, labels.kernelSpatial),
        ),
        () => `the window's size is not that of the kernel, ${printShape(kernel)}`,
      );
      const dims = input.dims.with(labels.outputBatch, batch / batchGroups).with(labels.outputFeature, outputs);
      labels.outputSpatial.forEach((d, i) => (dims[d] = at(spatial, i)));
      return arrayShape(resultType(input, kernel, declared), dims);
    },
  }),
};
