// cuBLAS and cuBLASLt, or rocBLAS and hipBLASLt.
import { spellBitcast } from "../builder/bitcasts.js";
import type { Builder } from "../builder/builder.js";
import { componentType, isComplex, typeInfo, workingType } from "../ir/element-type.js";
import { ensure } from "../ir/error.js";
import type { Instruction } from "../ir/instruction.js";
import { at, pick, range } from "../ir/lists.js";
import { arrayShape, asArray, minorToMajor, printShape, type ArrayShape } from "../ir/shape.js";
import { defineCustomCall } from "./define.js";
import { JsonSettings, readDotDimensions, type DotDimensions } from "./json-settings.js";
import {
  amax,
  factorsOf,
  geluByTanh,
  identity,
  plusStretched,
  relu,
  saturated,
  scaled,
  silu,
  type Activation,
} from "./layers.js";
import { ensureArrayOperands, ensureDims, refuse, resultOf, withScratch, type Call } from "./library-calls.js";

const EPILOGUES = [
  "DEFAULT",
  "BIAS",
  "RELU",
  "BIAS_RELU",
  "GELU",
  "GELU_AUX",
  "BIAS_GELU",
  "BIAS_GELU_AUX",
  "SILU",
  "BIAS_SILU",
] as const;
const HINTS = [
  "selected_algorithm",
  "autotune_workspace_size",
  "batch_size",
  "lhs_stride",
  "rhs_stride",
  "grad_x",
  "grad_y",
];
/** `scale_mode` counts no scales, one for each operand, and then one for each block. */
const TENSOR_SCALING = 1;

/** activation(alpha · lhs · rhs + beta · matrix + bias) */
interface Gemm {
  readonly dimensions: DotDimensions;
  readonly precisions: readonly string[];
  readonly alpha: number;
  readonly imaginaryAlpha: number;
  readonly beta: number;
  readonly hasBias: boolean;
  readonly activation: Activation;
  /** Whether it also returns what goes into the activation. */
  readonly hasAuxiliary: boolean;
  readonly hasAmax: boolean;
}

function readPrecisions(settings: JsonSettings): string[] {
  const asked = settings.choices("operand_precision", ["DEFAULT", "HIGH", "HIGHEST"]);
  // No named algorithm is more exact than this.
  if (settings.isSet("algorithm")) return ["highest", "highest"];
  return asked.every((name) => name === "DEFAULT") ? [] : asked.map((name) => name.toLowerCase());
}

function activationOf(epilogue: string): Activation {
  if (epilogue.includes("RELU")) return relu;
  if (epilogue.includes("GELU")) return geluByTanh;
  return epilogue.includes("SILU") ? silu : identity;
}

const readGemm = (instr: Call): Gemm =>
  JsonSettings.read(instr, "gemm_backend_config", (settings) => {
    settings.ignore(...HINTS);
    if (settings.integer("scale_mode") > TENSOR_SCALING) refuse("it scales its operands block by block");
    const epilogue = settings.choice("epilogue", EPILOGUES);
    return {
      dimensions: readDotDimensions(settings, "dot_dimension_numbers"),
      precisions: readPrecisions(settings.message("precision_config")),
      alpha: settings.float("alpha_real"),
      imaginaryAlpha: settings.float("alpha_imag"),
      beta: settings.float("beta"),
      hasBias: epilogue.startsWith("BIAS"),
      activation: activationOf(epilogue),
      hasAuxiliary: epilogue.endsWith("AUX"),
      hasAmax: settings.boolean("damax_output"),
    };
  });

const matrixCount = ({ beta }: Gemm): number => (beta === 0 ? 2 : 3);

/** XLA drops a broadcast over the batch, and then lists the batch dimensions of the other operand alone. */
function batchedDot(b: Builder, operands: readonly Instruction[], gemm: Gemm, shape: ArrayShape): Instruction {
  const { dimensions, precisions } = gemm;
  const { lhs_batch_dims, rhs_batch_dims } = dimensions;
  const [lhs, rhs] = factorsOf(b, operands, shape.type);
  const batch = shape.dims.slice(0, Math.max(lhs_batch_dims.length, rhs_batch_dims.length));
  const missingLeft = lhs_batch_dims.length > 0 ? [] : batch;
  const missingRight = rhs_batch_dims.length > 0 ? [] : batch;
  const attrs = {
    lhs_batch_dims: [...range(missingLeft.length), ...lhs_batch_dims],
    lhs_contracting_dims: dimensions.lhs_contracting_dims.map((d) => d + missingLeft.length),
    rhs_batch_dims: [...range(missingRight.length), ...rhs_batch_dims],
    rhs_contracting_dims: dimensions.rhs_contracting_dims.map((d) => d + missingRight.length),
    operand_precision: precisions,
  };
  return b.emit("dot", [b.broadcast(lhs, missingLeft), b.broadcast(rhs, missingRight)], attrs, shape);
}

function timesAlpha(b: Builder, x: Instruction, { alpha, imaginaryAlpha }: Gemm): Instruction {
  if (imaginaryAlpha === 0) return scaled(b, x, alpha);
  ensure(isComplex(x.type), () => `a product in ${x.type} cannot have an imaginary alpha`);
  const part = componentType(x.type);
  return b.mul(x, b.emit("complex", [b.scalar(part, alpha), b.scalar(part, imaginaryAlpha)]));
}

/**
 * The bias lies along what is most minor in the result's layout, so a column-major result has one for each row.
 * It is too short where XLA has padded the matrices, and slices the padding off the result.
 */
function alignedBias(b: Builder, bias: Instruction, result: ArrayShape): Instruction {
  const own = asArray(bias.shape);
  const along = minorToMajor(result).slice(0, own.dims.length);
  const sizes = pick(own.dims, minorToMajor(own));
  ensure(
    along.length === sizes.length && along.every((d, i) => at(sizes, i) <= at(result.dims, d)),
    () => `the bias ${printShape(own)} does not fit the most minor dimension of the result, ${printShape(result)}`,
  );
  const dims = result.dims.map((_, d) => sizes[along.indexOf(d)] ?? 1);
  const aligned = spellBitcast(b, bias, own, arrayShape(own.type, dims, result.layout));
  const padding = result.dims.map((size, d) => ({ high: along.includes(d) ? size - at(dims, d) : 0 }));
  return padding.some(({ high }) => high > 0) ? b.pad(aligned, 0, padding) : aligned;
}

/** The scalars that products of 8-bit floats take. */
interface Scales {
  readonly product: readonly Instruction[];
  readonly result: Instruction | undefined;
}

function expandGemm(
  b: Builder,
  operands: readonly Instruction[],
  gemm: Gemm,
  instr: Call,
  scales?: Scales,
): readonly Instruction[] {
  const result = resultOf(instr);
  const type = workingType(result.type, at(operands, 0).type, at(operands, 1).type);
  const widened = (x: Instruction): Instruction => b.convert(x, type);
  let sum = timesAlpha(b, batchedDot(b, operands, gemm, arrayShape(type, result.dims)), gemm);
  if (scales) sum = b.mul(sum, b.mul(widened(at(scales.product, 0)), widened(at(scales.product, 1))));
  if (gemm.beta !== 0) {
    ensureDims(at(operands, 2), result.dims, "the matrix that is added");
    sum = b.add(sum, scaled(b, widened(at(operands, 2)), gemm.beta));
  }
  if (gemm.hasBias) sum = plusStretched(b, sum, alignedBias(b, at(operands, matrixCount(gemm)), result));
  const activated = gemm.activation(b, sum);
  const rescaled = scales?.result ? b.mul(activated, widened(scales.result)) : activated;
  return withScratch(b, instr, [
    saturated(b, rescaled, result.type),
    ...(gemm.hasAuxiliary ? [sum] : []),
    ...(gemm.hasAmax ? [amax(b, activated)] : []),
  ]);
}

/**
 * The scales of the two factors come first, and that of the result last, before or after the bias.
 * Older releases put one between them for the added matrix, which counts only for a type that XLA never gives it.
 */
function expandScaledGemm(
  operands: readonly Instruction[],
  gemm: Gemm,
  b: Builder,
  instr: Call,
): readonly Instruction[] {
  const rest = operands.slice(matrixCount(gemm));
  const scalars = rest.filter(({ dims }) => dims.length === 0);
  const biases = rest.filter(({ dims }) => dims.length > 0);
  ensure(
    scalars.length >= 2 && scalars.length <= 4 && biases.length === Number(gemm.hasBias),
    () => `after its matrices it needs 2 to 4 scalar scales, and ${gemm.hasBias ? "a" : "no"} bias`,
  );
  const isNarrow = typeInfo[resultOf(instr).type].bits === 8;
  const scales = { product: scalars.slice(0, 2), result: isNarrow ? scalars.slice(2).at(-1) : undefined };
  return expandGemm(b, [...operands.slice(0, matrixCount(gemm)), ...biases], gemm, instr, scales);
}

export const cublasTargets = [
  defineCustomCall({
    targets: ["__cublas$gemm", "__cublas$lt$matmul"],
    traits: ["reads-layouts"],
    config: readGemm,
    check: (instr, gemm) => ensureArrayOperands(instr, matrixCount(gemm) + Number(gemm.hasBias)),
    expand: (operands, gemm, b, instr) => expandGemm(b, operands, gemm, instr),
  }),
  defineCustomCall({
    targets: ["__cublas$lt$matmul$f8"],
    traits: ["reads-layouts"],
    config: readGemm,
    expand: expandScaledGemm,
  }),
  defineCustomCall({
    targets: ["__cublas$triangularSolve"],
    config: (instr) =>
      JsonSettings.read(instr, undefined, (settings) => {
        const transpose = settings.choice("transpose_a", ["TRANSPOSE_INVALID", "NO_TRANSPOSE", "TRANSPOSE", "ADJOINT"]);
        ensure(transpose !== "TRANSPOSE_INVALID", () => 'its backend config lacks "transpose_a"');
        return {
          left_side: settings.boolean("left_side"),
          lower: settings.boolean("lower"),
          unit_diagonal: settings.boolean("unit_diagonal"),
          transpose_a: transpose,
        };
      }),
    check: (instr) => ensureArrayOperands(instr, 2),
    expand: (operands, options, b, instr) =>
      withScratch(b, instr, [b.emit("triangular-solve", [at(operands, 0), at(operands, 1)], options)]),
  }),
];
