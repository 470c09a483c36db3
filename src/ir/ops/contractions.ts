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
  type WindowDimension,
  type DimLabels,
} from "../attributes.js";
import { widerType, type ElementType } from "../element-type.js";
import { ensure } from "../error.js";
import { at, gcd, isPermutation, omit, pick, product, sameList } from "../lists.js";
import { arrayShape, asArray, extent, printShape, type ArrayShape, type Shape } from "../shape.js";
import { ensureDimensions, ensureKind, windowedDims } from "./constraints.js";
import { defineOp } from "./define.js";
import { along, newFactors, wholeFactors, type Factor, type FactorKind, type Factors } from "./factors.js";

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

function dotFactors([lhs, rhs]: readonly [Shape, Shape], attrs: Values<typeof dotDimensions>): Factors {
  const lhsBound = [...attrs.lhs_batch_dims, ...attrs.lhs_contracting_dims];
  const rhsBound = [...attrs.rhs_batch_dims, ...attrs.rhs_contracting_dims];
  const left = newFactors(lhs, along(attrs.lhs_contracting_dims, "reduced"));
  const right = newFactors(rhs).map((own, d) =>
    rhsBound.includes(d) ? at(left, at(lhsBound, rhsBound.indexOf(d))) : own,
  );
  const result = [...pick(left, attrs.lhs_batch_dims), ...omit(left, lhsBound), ...omit(right, rhsBound)];
  return { operands: [left, right], results: [result] };
}

const dotFlops = (operands: readonly Shape[], attrs: Values<typeof dotDimensions>, result: Shape): number =>
  2 * extent(result) * extent({ dims: pick(at(operands, 0).dims, attrs.lhs_contracting_dims) });

/** The pairs of an output position and a kernel position that meet an element of the input, not padding or a hole. */
function realTaps(inputSize: number, outputSize: number, window: WindowDimension): number {
  const { stride, padLow, baseDilation, windowDilation } = window;
  const period = baseDilation / gcd(baseDilation, stride);
  let taps = 0;
  for (let k = 0; k < window.size; k++) {
    const shift = k * windowDilation - padLow;
    const last = Math.min(outputSize - 1, Math.floor(((inputSize - 1) * baseDilation - shift) / stride));
    let first = Math.max(0, Math.ceil(-shift / stride));
    const searchEnd = Math.min(first + period - 1, last);
    while (first <= searchEnd && (first * stride + shift) % baseDilation !== 0) first++;
    if (first <= searchEnd) taps += Math.floor((last - first) / period) + 1;
  }
  return taps;
}

const namesEachOnce = (labels: DimLabels, rank: number): boolean =>
  isPermutation([labels.inputBatch, labels.inputFeature, ...labels.inputSpatial], rank) &&
  isPermutation([labels.kernelInput, labels.kernelOutput, ...labels.kernelSpatial], rank) &&
  isPermutation([labels.outputBatch, labels.outputFeature, ...labels.outputSpatial], rank);

export const contractionOps = {
  dot: defineOp({
    operands: ["lhs", "rhs"],
    traits: ["contraction"],
    attrs: { ...dotDimensions, ...precisionAttrs },
    infer: ([lhs, rhs], attrs, declared) => arrayShape(resultType(lhs, rhs, declared), dotDims(lhs, rhs, attrs)),
    factors: dotFactors,
    flops: dotFlops,
  }),

  "scaled-dot": defineOp({
    operands: ["lhs", "rhs", "lhsScale", "rhsScale"],
    traits: ["contraction"],
    attrs: { ...dotDimensions, ...precisionAttrs },
    infer: ([lhs, rhs], attrs, declared) => arrayShape(resultType(lhs, rhs, declared), dotDims(lhs, rhs, attrs)),
    flops: dotFlops,
  }),

  "ragged-dot": defineOp({
    operands: ["lhs", "rhs", "groupSizes"],
    traits: ["contraction"],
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
    flops([lhs, rhs], { rhs_batch_dims, rhs_contracting_dims, rhs_group_dims }) {
      // Each element of the left side belongs to one group, and meets only that group's columns.
      const columns = omit(rhs.dims, [...rhs_batch_dims, ...rhs_contracting_dims, ...rhs_group_dims]);
      return 2 * extent(lhs) * extent({ dims: columns });
    },
  }),

  convolution: defineOp({
    operands: ["input", "kernel"],
    traits: ["contraction"],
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
      ensure(namesEachOnce(labels, rank), () => "dim_labels must name each dimension of its three arrays once");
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
    factors([input, kernel], { dim_labels: labels, feature_group_count, batch_group_count }, results) {
      const groups = feature_group_count * batch_group_count;
      const part = (kind: FactorKind, size: number): Factor[] => (size === 1 ? [] : [{ kind, size }]);
      const group = part("parallel", groups);
      const batch = part("parallel", at(input.dims, labels.inputBatch) / batch_group_count);
      const inputs = part("reduced", at(kernel.dims, labels.kernelInput));
      const outputs = [...group, ...part("parallel", at(kernel.dims, labels.kernelOutput) / groups)];
      const ofInput = newFactors(input, () => "shifted")
        .with(labels.inputBatch, batch_group_count > 1 ? [...group, ...batch] : batch)
        .with(labels.inputFeature, feature_group_count > 1 ? [...group, ...inputs] : inputs);
      const ofKernel = wholeFactors(kernel).with(labels.kernelInput, inputs).with(labels.kernelOutput, outputs);
      const ofResult = at(results, 0).dims.map((_, d) => {
        if (d === labels.outputBatch) return batch;
        return d === labels.outputFeature
          ? outputs
          : at(ofInput, at(labels.inputSpatial, labels.outputSpatial.indexOf(d)));
      });
      return { operands: [ofInput, ofKernel], results: [ofResult] };
    },
    flops([input, kernel], { window, dim_labels: labels }, { dims }) {
      const inputSizes = pick(input.dims, labels.inputSpatial);
      const outputSizes = pick(dims, labels.outputSpatial);
      const taps = window.map((each, d) => realTaps(at(inputSizes, d), at(outputSizes, d), each));
      const channels = [
        at(dims, labels.outputBatch),
        at(dims, labels.outputFeature),
        at(kernel.dims, labels.kernelInput),
      ];
      return 2 * extent({ dims: channels }) * product(taps);
    },
  }),
};
