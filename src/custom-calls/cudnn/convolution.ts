// The window and the labels of each of these calls are those of the forward convolution.
import { UNIT_WINDOW, type Builder } from "../../builder/builder.js";
import type { DimLabels, WindowDimension } from "../../ir/attributes.js";
import type { CustomCallTarget } from "../../ir/custom-call.js";
import { isInteger, workingType, type ElementType } from "../../ir/element-type.js";
import { ensure, fail } from "../../ir/error.js";
import { operandShapes, type Instruction } from "../../ir/instruction.js";
import { at, pick, range, sameList } from "../../ir/lists.js";
import { windowedDims } from "../../ir/ops/constraints.js";
import { arrayShape, asArray, printShape, type ArrayShape, type Shape } from "../../ir/shape.js";
import { defineCustomCall } from "../define.js";
import { JsonSettings } from "../json-settings.js";
import {
  elu,
  factorsOf,
  geluByErf,
  identity,
  relu,
  relu6,
  saturated,
  scaled,
  sigmoid,
  tanh,
  type Activation,
} from "../layers.js";
import { ensureArrayOperands, ensureDims, refuse, resultOf, withScratch, type Call } from "../library-calls.js";

const ACTIVATION_MODES = [
  "kNone",
  "kSigmoid",
  "kRelu",
  "kRelu6",
  "kReluX",
  "kTanh",
  "kBandPass",
  "kElu",
  "kLeakyRelu",
  "kGeluExact",
] as const;

/** What the fused calls do to the sums. */
interface Epilogue {
  readonly scale: number;
  readonly sideScale: number;
  readonly activation: Activation;
  readonly graph: string;
}

export interface Convolution extends Epilogue {
  readonly window: readonly WindowDimension[];
  readonly labels: DimLabels;
  readonly groups: number;
  readonly precisions: readonly string[];
  /** The result, in the type that its products are added up in. */
  readonly sums: ArrayShape;
}

function readActivation(settings: JsonSettings): Activation {
  const mode = settings.choice("activation_mode", ACTIVATION_MODES);
  const slope = settings.float("leakyrelu_alpha");
  if (mode === "kReluX" || mode === "kBandPass") refuse(`the bound of its activation ${mode} is not in the module`);
  const activations: Record<typeof mode, Activation> = {
    kNone: identity,
    kSigmoid: sigmoid,
    kRelu: relu,
    kRelu6: relu6,
    kTanh: tanh,
    kElu: elu,
    kLeakyRelu: (b, x) => b.select(b.gt(x, 0), x, b.mul(x, slope)),
    kGeluExact: geluByErf,
  };
  return activations[mode];
}

const floatType = (type: ElementType): ElementType => (isInteger(type) ? "f32" : type);

function sumsOf(instr: Call): ArrayShape {
  const lhs = asArray(at(operandShapes(instr), 0)).type;
  const rhs = asArray(at(operandShapes(instr), 1)).type;
  const type = isInteger(lhs) && isInteger(rhs) ? "s32" : workingType(floatType(lhs), floatType(rhs));
  return arrayShape(type, resultOf(instr).dims);
}

export function readConvolution(instr: Call): Convolution {
  const { window = [], dim_labels, feature_group_count, batch_group_count, operand_precision } = instr.attrs;
  ensure(operandShapes(instr).length >= 2, () => "it needs two arrays to convolve");
  const labels = dim_labels ?? fail("it needs dim_labels");
  const spatialRank = labels.inputSpatial.length;
  ensure(window.length === spatialRank, () => `its window must have ${spatialRank} dimensions, as dim_labels has`);
  ensure(feature_group_count > 0 && batch_group_count === 1, () => "it can only have groups of features");
  return JsonSettings.read(instr, "cudnn_conv_backend_config", (settings) => {
    settings.ignore("algorithm", "tensor_ops_enabled");
    const isVectorized = resultOf(instr).dims.length === spatialRank + 3;
    if (isVectorized || settings.boolean("reordered_int8_nchw_vect")) refuse("its features are packed in vectors");
    return {
      window,
      labels,
      groups: feature_group_count,
      precisions: operand_precision.slice(0, 2),
      sums: sumsOf(instr),
      scale: settings.float("conv_result_scale", 1),
      sideScale: settings.float("side_input_scale"),
      activation: readActivation(settings),
      graph: settings.string("serialized_graph"),
    };
  });
}

/** What follows a convolution of integers is computed in floats. */
export const asFloat = (b: Builder, x: Instruction): Instruction => b.convert(x, floatType(x.type));

/** Reverses the spatial dimensions of a kernel along which the window's `reversed` is as given. */
function flipped(b: Builder, kernel: Instruction, { window, labels }: Convolution, reversed: boolean): Instruction {
  const dimensions = labels.kernelSpatial.filter((_, i) => at(window, i).reversed === reversed);
  return dimensions.length > 0 ? b.reverse(kernel, dimensions) : kernel;
}

export function forward(b: Builder, operands: readonly Instruction[], convolution: Convolution): Instruction {
  const { window, labels, groups, precisions, sums } = convolution;
  const [input, kernel] = factorsOf(b, operands, sums.type);
  const attrs = {
    window: window.map((each) => ({ ...each, reversed: false })),
    dim_labels: labels,
    feature_group_count: groups,
    operand_precision: precisions,
  };
  return b.emit("convolution", [input, flipped(b, kernel, convolution, true)], attrs, sums);
}

/** A gradient's padding is worked out from these shapes, so a wrong one would otherwise go unnoticed. */
function ensureForwardFits(input: Shape, kernel: Shape, output: Shape, { window, labels, groups }: Convolution): void {
  if (window.some(({ baseDilation }) => baseDilation !== 1)) refuse("it is the gradient of a dilated input");
  const sizes = window.map(({ size }) => size);
  ensure(
    [input, kernel, output].every(({ dims }) => dims.length === window.length + 2) &&
      sameList(pick(kernel.dims, labels.kernelSpatial), sizes) &&
      sameList(pick(output.dims, labels.outputSpatial), windowedDims(pick(input.dims, labels.inputSpatial), window)) &&
      at(kernel.dims, labels.kernelOutput) % groups === 0,
    () => `its window does not convolve ${printShape(input)} and ${printShape(kernel)} into ${printShape(output)}`,
  );
}

/** From [groups × outputs, inputs, …] to [outputs, groups × inputs, …]. */
function regrouped(b: Builder, kernel: Instruction, groups: number): Instruction {
  if (groups === 1) return kernel;
  const outputs = at(kernel.dims, 0) / groups;
  const inputs = at(kernel.dims, 1);
  const spatial = kernel.dims.slice(2);
  const split = b.reshape(kernel, [groups, outputs, inputs, ...spatial]);
  const swapped = b.transpose(split, [1, 0, ...range(2, split.dims.length)]);
  return b.reshape(swapped, [outputs, groups * inputs, ...spatial]);
}

function inputGradient(b: Builder, operands: readonly Instruction[], convolution: Convolution): Instruction {
  const { window, labels, groups, precisions, sums } = convolution;
  const [gradient, kernel] = factorsOf(b, operands, sums.type);
  ensureForwardFits(sums, kernel.shape, gradient.shape, convolution);
  const order = [labels.kernelOutput, labels.kernelInput, ...labels.kernelSpatial];
  const weights = regrouped(b, b.transpose(flipped(b, kernel, convolution, false), order), groups);
  const attrs = {
    window: window.map(({ size, stride, padLow, windowDilation }, i) => {
      const spread = (at(gradient.dims, at(labels.outputSpatial, i)) - 1) * stride + 1;
      return {
        ...UNIT_WINDOW,
        size,
        windowDilation,
        baseDilation: stride,
        padLow: (size - 1) * windowDilation - padLow,
        padHigh: at(sums.dims, at(labels.inputSpatial, i)) + padLow - spread,
      };
    }),
    dim_labels: {
      inputBatch: labels.outputBatch,
      inputFeature: labels.outputFeature,
      inputSpatial: labels.outputSpatial,
      kernelInput: 0,
      kernelOutput: 1,
      kernelSpatial: range(2, order.length),
      outputBatch: labels.inputBatch,
      outputFeature: labels.inputFeature,
      outputSpatial: labels.inputSpatial,
    },
    feature_group_count: groups,
    operand_precision: precisions,
  };
  return b.emit("convolution", [gradient, weights], attrs, sums);
}

/** The gradient slides over the input as a kernel, and the batch is what they sum over. */
function kernelGradient(b: Builder, operands: readonly Instruction[], convolution: Convolution): Instruction {
  const { window, labels, groups, precisions, sums } = convolution;
  const [input, gradient] = factorsOf(b, operands, sums.type);
  ensureForwardFits(input.shape, sums, gradient.shape, convolution);
  const attrs = {
    window: window.map(({ size, stride, padLow, windowDilation }, i) => {
      const steps = at(gradient.dims, at(labels.outputSpatial, i));
      const reach = (size - 1) * windowDilation + (steps - 1) * stride + 1;
      const padHigh = reach - padLow - at(input.dims, at(labels.inputSpatial, i));
      return { ...UNIT_WINDOW, size: steps, stride: windowDilation, windowDilation: stride, padLow, padHigh };
    }),
    dim_labels: {
      inputBatch: labels.inputFeature,
      inputFeature: labels.inputBatch,
      inputSpatial: labels.inputSpatial,
      kernelInput: labels.outputBatch,
      kernelOutput: labels.outputFeature,
      kernelSpatial: labels.outputSpatial,
      outputBatch: labels.kernelInput,
      outputFeature: labels.kernelOutput,
      outputSpatial: labels.kernelSpatial,
    },
    batch_group_count: groups,
    operand_precision: precisions,
  };
  const result = b.emit("convolution", [input, gradient], attrs, sums);
  return flipped(b, result, convolution, true);
}

/** activation(scale · convolution + sideScale · side input + bias) */
function withBiasAndActivation(b: Builder, operands: readonly Instruction[], convolution: Convolution): Instruction {
  const { labels, scale, sideScale, activation } = convolution;
  let sum = scaled(b, asFloat(b, forward(b, operands, convolution)), scale);
  if (sideScale !== 0) {
    ensureDims(at(operands, 3), sum.dims, "the side input");
    sum = b.add(sum, scaled(b, b.convert(at(operands, 3), sum.type), sideScale));
  }
  ensureDims(at(operands, 2), [at(sum.dims, labels.outputFeature)], "the bias");
  return activation(b, b.add(sum, b.convert(at(operands, 2), sum.type), [labels.outputFeature]));
}

export const storedResult = (b: Builder, x: Instruction, instr: Call): Instruction =>
  saturated(b, x, resultOf(instr).type);

type Unfused = (b: Builder, operands: readonly Instruction[], convolution: Convolution) => Instruction;

const defineUnfused = (name: string, compute: Unfused): CustomCallTarget =>
  defineCustomCall({
    targets: [name],
    config: readConvolution,
    check(instr, { scale, sideScale, activation }) {
      ensureArrayOperands(instr, 2);
      ensure(
        scale === 1 && sideScale === 0 && activation === identity,
        () => "only __cudnn$convBiasActivationForward takes a scale or an activation",
      );
    },
    expand: (operands, convolution, b, instr) =>
      withScratch(b, instr, [storedResult(b, compute(b, operands, convolution), instr)]),
  });

export const convolutionTargets = [
  defineUnfused("__cudnn$convForward", forward),
  defineUnfused("__cudnn$convBackwardInput", inputGradient),
  defineUnfused("__cudnn$convBackwardFilter", kernelGradient),
  defineCustomCall({
    targets: ["__cudnn$convBiasActivationForward"],
    config: readConvolution,
    // A side input whose scale is 0 is not read.
    check: (instr, { sideScale }) =>
      ensureArrayOperands(instr, sideScale !== 0 || operandShapes(instr).length > 3 ? 4 : 3),
    expand: (operands, convolution, b, instr) =>
      withScratch(b, instr, [storedResult(b, withBiasAndActivation(b, operands, convolution), instr)]),
  }),
];
