// oneDNN, which XLA:CPU calls on x86 and Arm.
import { UNIT_WINDOW, type Builder } from "../builder/builder.js";
import type { DimLabels, WindowDimension } from "../ir/attributes.js";
import { workingType } from "../ir/element-type.js";
import { ensure } from "../ir/error.js";
import { operandShapes, type Instruction } from "../ir/instruction.js";
import { at, invert, isPermutation, omit, pick, range } from "../ir/lists.js";
import { arrayShape, printShape, type ArrayShape } from "../ir/shape.js";
import { defineCustomCall } from "./define.js";
import { JsonSettings } from "./json-settings.js";
import {
  elu,
  factorsOf,
  geluByErf,
  geluByTanh,
  layerNorm,
  maxOver,
  plusStretched,
  relu,
  relu6,
  scaled,
  sigmoid,
  silu,
  sumOver,
  tanh,
  type Activation,
} from "./layers.js";
import { ensureArrayOperands, refuse, resultOf, withScratch, type Call } from "./library-calls.js";

const POST_OPS = [
  "UNDEFINED",
  "BIAS",
  "RELU",
  "TANH",
  "GELU_ERF",
  "GELU_TANH",
  "BINARY_ADD",
  "LINEAR",
  "ELU",
  "RELU6",
  "SIGMOID",
  "SUM",
  "SWISH",
] as const;
const ACTIVATIONS = {
  RELU: relu,
  TANH: tanh,
  GELU_ERF: geluByErf,
  GELU_TANH: geluByTanh,
  ELU: elu,
  RELU6: relu6,
  SIGMOID: sigmoid,
  SWISH: silu,
};

/** Each of these adds the call's next operand. */
type Addition = "BIAS" | "BINARY_ADD" | "SUM";
type PostOp = Addition | Activation;

/** Some floats are stored as the integer that has their bits. */
const floatOfBits = (bits: number): number => at(new Float32Array(Int32Array.of(bits).buffer), 0);

/** Older releases keep these fields in the config itself, and not in messages of their own. */
function readPostOps(settings: JsonSettings): PostOp[] {
  for (const options of [settings, settings.message("optimization_config")]) {
    options.ignore("user_scratchpad", "bias_broadcast");
    if (options.boolean("weights_prepacked")) refuse("its weights are packed in a layout of oneDNN's own");
  }
  const fusions = settings.has("fusions") ? settings.message("fusions") : settings;
  const factors = [...fusions.floats("alpha"), ...fusions.integers("alpha_typecast").map(floatOfBits)];
  return [...fusions.choices("ops", POST_OPS), ...fusions.choices("fused_ops", POST_OPS)].map((name): PostOp => {
    ensure(name !== "UNDEFINED", () => "one of its fused ops is undefined");
    if (name === "BIAS" || name === "BINARY_ADD" || name === "SUM") return name;
    if (name !== "LINEAR") return ACTIVATIONS[name];
    const factor = factors.shift();
    ensure(factor !== undefined, () => 'its backend config lacks an "alpha" for each LINEAR');
    return (b, x) => scaled(b, x, factor);
  });
}

const checkOperands = (instr: Call, postOps: readonly PostOp[]): void =>
  ensureArrayOperands(instr, 2 + postOps.filter((postOp) => typeof postOp === "string").length);

/** `align` gives an addend the order of dimensions that `x` has. One of lower rank then lies along the last of them. */
function applyPostOps(
  b: Builder,
  x: Instruction,
  postOps: readonly PostOp[],
  addends: readonly Instruction[],
  align: (addend: Instruction, addition: Addition) => Instruction,
): Instruction {
  let next = 0;
  return postOps.reduce((value, postOp) => {
    if (typeof postOp !== "string") return postOp(b, value);
    const addend = align(at(addends, next++), postOp);
    const ones = range(value.dims.length - addend.dims.length).map(() => 1);
    return plusStretched(b, value, b.reshape(addend, [...ones, ...addend.dims]));
  }, x);
}

const widened = (b: Builder, x: Instruction): Instruction => b.convert(x, workingType(x.type));

interface Matmul {
  /** The transposes that make the two factors and their product out of the operands and the result. */
  readonly lhsOrder: readonly number[];
  readonly rhsOrder: readonly number[];
  readonly resultOrder: readonly number[];
  readonly transposesLhs: boolean;
  readonly transposesRhs: boolean;
  readonly postOps: readonly PostOp[];
}

/** The config counts these dimensions from 1. */
function readOrder(settings: JsonSettings, key: string, rank: number): number[] {
  const given = settings.message(key).message("tensor").integers("dimensions");
  const order = given.length > 0 ? given.map((d) => d - 1) : range(rank);
  ensure(isPermutation(order, rank), () => `the dimensions of "${key}" must be the numbers from 1 to ${rank}`);
  return order;
}

const readMatmul = (instr: Call): Matmul =>
  JsonSettings.read(instr, "onednn_matmul_config", (settings) => {
    const rank = resultOf(instr).dims.length;
    ensure(rank >= 2, () => `${printShape(resultOf(instr))} is not a matrix`);
    return {
      lhsOrder: readOrder(settings, "lhs", rank),
      rhsOrder: readOrder(settings, "rhs", rank),
      resultOrder: readOrder(settings, "result", rank),
      transposesLhs: settings.boolean("transpose_a"),
      transposesRhs: settings.boolean("transpose_b"),
      postOps: readPostOps(settings),
    };
  });

function multiply(
  b: Builder,
  operands: readonly Instruction[],
  matmul: Matmul,
  { type, dims }: ArrayShape,
): Instruction {
  const { lhsOrder, rhsOrder, resultOrder, transposesLhs, transposesRhs, postOps } = matmul;
  const batch = range(resultOrder.length - 2);
  const sums = arrayShape(workingType(type), pick(dims, resultOrder));
  const [lhs, rhs] = factorsOf(b, operands, sums.type);
  const attrs = {
    lhs_batch_dims: batch,
    rhs_batch_dims: batch,
    lhs_contracting_dims: [batch.length + (transposesLhs ? 0 : 1)],
    rhs_contracting_dims: [batch.length + (transposesRhs ? 1 : 0)],
  };
  const product = b.emit("dot", [b.transpose(lhs, lhsOrder), b.transpose(rhs, rhsOrder)], attrs, sums);
  // A SUM's operand shares its memory with the result.
  const result = applyPostOps(b, product, postOps, operands.slice(2), (addend, addition) =>
    addition === "SUM" ? b.transpose(addend, resultOrder) : addend,
  );
  return b.transpose(result, invert(resultOrder));
}

interface Convolution {
  readonly window: readonly WindowDimension[];
  readonly labels: DimLabels;
  readonly groups: number;
  readonly postOps: readonly PostOp[];
}

const readConvolution = (instr: Call): Convolution =>
  JsonSettings.read(instr, "onednn_conv_config", (settings) => {
    const postOps = readPostOps(settings);
    const input = settings.message("input").message("data");
    const kernel = settings.message("kernel").message("filter");
    const output = settings.message("output").message("data");
    const window = settings.message("window");
    settings.ignore("dims");
    kernel.ignore("shape");
    const inputBatch = input.integer("batch_dim");
    const inputFeature = input.integer("feature_dim");
    const inputDims = [inputBatch, inputFeature, ...input.integers("spatial_dims")];
    // Older releases add 1 to each number in a list.
    const excess = isPermutation(inputDims, inputDims.length) ? 0 : 1;
    const list = (message: JsonSettings, key: string): number[] => {
      const numbers = message.integers(key).map((number) => number - excess);
      ensure(numbers.length === inputDims.length - 2, () => `"${key}" must have a number for each spatial dimension`);
      return numbers;
    };
    const labels = {
      inputBatch,
      inputFeature,
      inputSpatial: list(input, "spatial_dims"),
      kernelInput: kernel.integer("input_feature_dim"),
      kernelOutput: kernel.integer("output_feature_dim"),
      kernelSpatial: list(kernel, "spatial_dims"),
      outputBatch: output.integer("batch_dim"),
      outputFeature: output.integer("feature_dim"),
      outputSpatial: list(output, "spatial_dims"),
    };
    const dimensions = labels.kernelSpatial.map((d, i) => ({
      ...UNIT_WINDOW,
      size: at(at(operandShapes(instr), 1).dims, d),
      stride: at(list(window, "strides"), i),
      padLow: at(list(window, "pad_left"), i),
      padHigh: at(list(window, "pad_right"), i),
      windowDilation: at(list(window, "window_dilations"), i),
    }));
    return { window: dimensions, labels, groups: Math.max(1, settings.integer("feature_groups")), postOps };
  });

function convolve(
  b: Builder,
  operands: readonly Instruction[],
  convolution: Convolution,
  { type, dims }: ArrayShape,
): Instruction {
  const { window, labels, groups, postOps } = convolution;
  const attrs = { window, dim_labels: labels, feature_group_count: groups };
  const sums = arrayShape(workingType(type), dims);
  const result = b.emit("convolution", factorsOf(b, operands, sums.type), attrs, sums);
  return applyPostOps(b, result, postOps, operands.slice(2), (addend) =>
    addend.dims.length === 1 ? b.broadcastInDim(addend, result.dims, [labels.outputFeature]) : addend,
  );
}

export const oneDnnTargets = [
  defineCustomCall({
    targets: ["__onednn$matmul"],
    config: readMatmul,
    check: (instr, { postOps }) => checkOperands(instr, postOps),
    expand: (operands, matmul, b, instr) => withScratch(b, instr, [multiply(b, operands, matmul, resultOf(instr))]),
  }),
  defineCustomCall({
    targets: ["__onednn$convolution"],
    config: readConvolution,
    check: (instr, { postOps }) => checkOperands(instr, postOps),
    expand: (operands, convolution, b, instr) =>
      withScratch(b, instr, [convolve(b, operands, convolution, resultOf(instr))]),
  }),
  defineCustomCall({
    targets: ["__onednn$layernorm"],
    config: (instr) =>
      JsonSettings.read(instr, "onednn_layer_norm_config", (settings) => {
        // XLA scales and shifts whatever these say.
        settings.ignore("rescale", "fused_ops");
        return floatOfBits(settings.integer("epsilon_typecast"));
      }),
    check: (instr) => ensureArrayOperands(instr, 3),
    expand(operands, epsilon, b) {
      const x = widened(b, at(operands, 0));
      return layerNorm(b, [x, at(operands, 1), at(operands, 2)], [x.dims.length - 1], epsilon).output;
    },
  }),
  defineCustomCall({
    targets: ["__onednn$softmax"],
    config: (instr) =>
      JsonSettings.read(instr, "onednn_softmax_config", (settings) =>
        // Older releases have no config, and take the last dimension.
        instr.backendConfig ? settings.integer("softmax_axis") : resultOf(instr).dims.length - 1,
      ),
    check: (instr) => ensureArrayOperands(instr, 1),
    expand(operands, axis, b) {
      const x = widened(b, at(operands, 0));
      const kept = omit(range(x.dims.length), [axis]);
      const weights = b.exp(b.sub(x, maxOver(b, x, [axis]), kept));
      return b.div(weights, sumOver(b, weights, [axis]), kept);
    },
  }),
];
