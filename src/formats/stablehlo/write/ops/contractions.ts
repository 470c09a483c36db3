// Dots, convolutions, and the other ops of linear algebra.
import type { DimLabels, WindowDimension } from "../../../../ir/attributes.js";
import { isFloat, typeInfo } from "../../../../ir/element-type.js";
import { ensure, fail } from "../../../../ir/error.js";
import type { Instruction } from "../../../../ir/instruction.js";
import { range } from "../../../../ir/lists.js";
import type { contractionOps } from "../../../../ir/ops/contractions.js";
import type { Opcode } from "../../../../ir/ops/index.js";
import type { numericOps } from "../../../../ir/ops/numerics.js";
import { floatText } from "../constants.js";
import { commonType, scaledDot } from "../expansions/precision.js";
import { raggedDot } from "../expansions/ragged-dot.js";
import { briefType, type Site, type Writers } from "../site.js";
import { i64, list } from "../syntax.js";
import { namesOf, type Leaf, type Value } from "../values.js";
import { converted } from "./reductions.js";

type Contraction = Instruction<"dot" | "convolution">;

/** Its inputs, with the two factors in one type. Two floats of a byte may differ in a dot, as JAX writes them. */
function factors({ opcode, operands: [lhs, rhs], type }: Contraction, site: Site): readonly Leaf[] {
  const areFloats = isFloat(lhs.type) && isFloat(rhs.type);
  const areBytes = areFloats && typeInfo[lhs.type].bits === 8 && typeInfo[rhs.type].bits === 8;
  if (lhs.type === rhs.type || (areBytes && opcode === "dot")) return site.inputs;
  const common = areFloats ? commonType([lhs.type, rhs.type]) : type;
  return site.inputs.map((input) => converted(site, input, common));
}

/** One for each factor, or none. */
function precisions({ attrs: { operand_precision: given } }: Contraction): string[] {
  ensure(!given.includes("packed_nibble"), () => "StableHLO has no precision packed_nibble");
  return given.length === 0 ? [] : range(2).map((i) => (given[i] ?? "default").toUpperCase());
}

function precisionConfig(instr: Contraction): string | undefined {
  const algorithm = instr.attrs.algorithm ?? "unset";
  ensure(algorithm === "unset", () => `StableHLO has an algorithm only for a dot, so it cannot hold ${algorithm}`);
  const names = precisions(instr);
  return names.length > 0 ? list(names.map((name) => `#stablehlo<precision ${name}>`)) : undefined;
}

const ALGORITHM = /^dot_(any_f8|b?f16|t?f32|f64)_\1_(b?f16|f32|f64)(?:_x(\d+)|(_fast_accum))?$/;

function algorithmOf(name: string): string {
  const [, factor, sum, passes = "1", isFast] = ALGORITHM.exec(name) ?? fail(`StableHLO has no algorithm ${name}`);
  // Any float of a byte stands for them all.
  const type = factor === "any_f8" ? "f8E4M3FN" : factor;
  return (
    `<lhs_precision_type = ${type}, rhs_precision_type = ${type}, accumulation_type = ${sum}, ` +
    `lhs_component_count = 1, rhs_component_count = 1, num_primitive_operations = ${passes}, ` +
    `allow_imprecise_accumulation = ${isFast !== undefined}>`
  );
}

function dot(instr: Instruction<"dot">, site: Site): Value {
  const { attrs } = instr;
  const inputs = factors(instr, site);
  const parts = [namesOf(inputs)];
  if (attrs.lhs_batch_dims.length > 0) {
    parts.push(`batching_dims = ${list(attrs.lhs_batch_dims)} x ${list(attrs.rhs_batch_dims)}`);
  }
  parts.push(`contracting_dims = ${list(attrs.lhs_contracting_dims)} x ${list(attrs.rhs_contracting_dims)}`);
  // An algorithm says all about precision, and StableHLO takes nothing else beside it.
  if (attrs.algorithm && attrs.algorithm !== "unset") {
    parts.push("precision = [DEFAULT, DEFAULT]", `algorithm = ${algorithmOf(attrs.algorithm)}`);
  } else if (attrs.operand_precision.length > 0) parts.push(`precision = ${list(precisions(instr))}`);
  return site.pretty(`stablehlo.dot_general ${parts.join(", ")}`, { inputs });
}

/** `[b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f]` */
function dimensionNumbers(labels: DimLabels): string {
  const side = (letters: Readonly<Record<number, string>>, spatial: readonly number[]): string =>
    list(range(spatial.length + 2).map((d) => letters[d] ?? spatial.indexOf(d)));
  const input = side({ [labels.inputBatch]: "b", [labels.inputFeature]: "f" }, labels.inputSpatial);
  const kernel = side({ [labels.kernelInput]: "i", [labels.kernelOutput]: "o" }, labels.kernelSpatial);
  const output = side({ [labels.outputBatch]: "b", [labels.outputFeature]: "f" }, labels.outputSpatial);
  return `${input}x${kernel}->${output}`;
}

function windowOf(window: readonly WindowDimension[]): string {
  if (window.length === 0) return "{}";
  const fields = [
    `stride = ${list(window.map(({ stride }) => stride))}`,
    `pad = ${list(window.map(({ padLow, padHigh }) => list([padLow, padHigh])))}`,
    `lhs_dilate = ${list(window.map(({ baseDilation }) => baseDilation))}`,
    `rhs_dilate = ${list(window.map(({ windowDilation }) => windowDilation))}`,
    `reverse = ${list(window.map(({ reversed }) => reversed))}`,
  ];
  return `{${fields.join(", ")}}`;
}

function convolution(instr: Instruction<"convolution">, site: Site): Value {
  const { attrs } = instr;
  ensure(!attrs.sparsity_config, () => "StableHLO has no sparse convolution");
  const inputs = factors(instr, site);
  const attributes = {
    batch_group_count: i64(attrs.batch_group_count),
    feature_group_count: i64(attrs.feature_group_count),
    precision_config: precisionConfig(instr),
  };
  const geometry = `dim_numbers = ${dimensionNumbers(attrs.dim_labels)}, window = ${windowOf(attrs.window)}`;
  return site.pretty(`stablehlo.convolution(${namesOf(inputs)}) ${geometry}`, { inputs, attributes });
}

function batchNorm({ opcode, attrs }: Instruction<Extract<Opcode, `batch-norm-${string}`>>, site: Site): Value {
  const properties = {
    epsilon: `${floatText("f32", Math.fround(attrs.epsilon))} : f32`,
    feature_index: i64(attrs.feature_index),
  };
  return site.generic(`stablehlo.${opcode.replaceAll("-", "_")}`, properties);
}

export const contractionWriters: Writers<keyof typeof contractionOps | keyof typeof numericOps> = {
  dot,
  "scaled-dot": (instr, site) => site.expand(scaledDot(instr)),
  "ragged-dot": (instr, site) => site.expand(raggedDot(instr)),
  convolution,

  fft: ({ attrs }, site) =>
    site.pretty(`stablehlo.fft ${site.names}, type = ${attrs.fft_type}, length = ${list(attrs.fft_length)}`),

  cholesky: ({ attrs }, site) =>
    site.pretty(`stablehlo.cholesky ${site.names}, lower = ${attrs.lower}`, undefined, briefType),

  "triangular-solve": ({ attrs }, site) =>
    site.generic("stablehlo.triangular_solve", {
      left_side: String(attrs.left_side),
      lower: String(attrs.lower),
      transpose_a: `#stablehlo<transpose ${attrs.transpose_a ?? "NO_TRANSPOSE"}>`,
      unit_diagonal: String(attrs.unit_diagonal),
    }),

  "batch-norm-inference": batchNorm,
  "batch-norm-training": batchNorm,
  "batch-norm-grad": batchNorm,
};
