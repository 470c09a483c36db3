// Layer normalization. The first dimension counts the samples, and the others are normalized together.
import type { Builder } from "../../builder/builder.js";
import { workingType } from "../../ir/element-type.js";
import type { Instruction } from "../../ir/instruction.js";
import { at, range } from "../../ir/lists.js";
import { defineCustomCall } from "../define.js";
import { JsonSettings } from "../json-settings.js";
import { layerNorm, meanOver, sumOver } from "../layers.js";
import { ensureArrayOperands, ensureDims, resultCount, resultOf, withScratch } from "../library-calls.js";

/** Of the input, the scale and the bias. */
function gradients(b: Builder, operands: readonly Instruction[]): Instruction[] {
  const { sub, mul } = b;
  const x = at(operands, 0);
  const features = range(1, x.dims.length);
  const samples = [at(x.dims, 0)];
  const scale = b.reshape(at(operands, 1), x.dims.slice(1));
  const gradient = at(operands, 2);
  const mean = b.reshape(at(operands, 3), samples);
  const inverseDeviation = b.reshape(at(operands, 4), samples);
  ensureDims(gradient, x.dims, "the gradient");

  const normalized = mul(sub(x, mean, [0]), inverseDeviation, [0]);
  const ofNormalized = mul(gradient, scale, features);
  const centered = sub(ofNormalized, meanOver(b, ofNormalized, features), [0]);
  const projection = mul(normalized, meanOver(b, mul(ofNormalized, normalized), features), [0]);
  return [
    mul(sub(centered, projection), inverseDeviation, [0]),
    sumOver(b, mul(gradient, normalized), [0]),
    sumOver(b, gradient, [0]),
  ];
}

function normalize(b: Builder, operands: readonly Instruction[], epsilon: number): Instruction[] {
  const x = at(operands, 0);
  const features = range(1, x.dims.length);
  const { output, mean, inverseDeviation } = layerNorm(b, [x, at(operands, 1), at(operands, 2)], features, epsilon);
  return [output, mean, inverseDeviation];
}

export const norm = defineCustomCall({
  targets: ["__cudnn$norm"],
  config: (instr) =>
    JsonSettings.read(instr, "cudnn_norm_backend_config", (settings) => {
      settings.ignore("algorithm");
      const kind = settings.choice("kind", ["LAYER_FWD_INFER", "LAYER_FWD_TRAIN", "LAYER_BWD"]);
      return { isBackward: kind === "LAYER_BWD", epsilon: settings.float("epsilon") };
    }),
  check: (instr, { isBackward }) => ensureArrayOperands(instr, isBackward ? 5 : 3),
  expand(operands, { isBackward, epsilon }, b, instr) {
    const type = workingType(at(operands, 0).type);
    const widened = operands.map((operand) => b.convert(operand, type));
    const all = isBackward ? gradients(b, widened) : normalize(b, widened, epsilon);
    // Older releases have no kind, and only the results tell training from inference.
    const perFeatureOrSample = all
      .slice(1, resultCount(instr))
      .map((value, i) => b.reshape(value, resultOf(instr, i + 1).dims));
    return withScratch(b, instr, [at(all, 0), ...perFeatureOrSample]);
  },
});
