// Transforms, linear algebra and batch normalization.
import { flag, int, ints, maybe, oneOf, required, type Values } from "../attributes.js";
import { componentType } from "../element-type.js";
import { ensure } from "../error.js";
import { at, product, sameList } from "../lists.js";
import { arrayShape, extent, printShape, tupleShape, type ArrayShape, type Shape } from "../shape.js";
import { ensureDimensions, ensureKind, ensureSameType, ensureShape } from "./constraints.js";
import { defineOp } from "./define.js";
import { aligned, newFactors, type ArrayFactors, type FactorKind, type Factors } from "./factors.js";

function ensureSquare(a: ArrayShape): void {
  ensureKind(a, ["float", "complex"]);
  ensure(a.dims.length >= 2 && a.dims.at(-1) === a.dims.at(-2), () => `${printShape(a)} is not a square matrix`);
}

const batchNormAttrs = { epsilon: required("float"), feature_index: int };

/** Checks operands that hold one value per feature, and gives their shape. */
function perFeature(input: ArrayShape, featureIndex: number, vectors: readonly ArrayShape[]): ArrayShape {
  ensureKind(input, ["float"]);
  ensureDimensions([featureIndex], input.dims.length, "feature_index");
  const expected = arrayShape(input.type, [at(input.dims, featureIndex)]);
  for (const vector of vectors) ensureShape(vector, expected, "each per-feature operand");
  return expected;
}

/** The last `count` dimensions are worked on together, and the others are a batch. */
const batched = (operands: readonly Shape[], results: readonly Shape[], count: number): Factors =>
  aligned(operands, results, (d) => (d < at(operands, 0).dims.length - count ? "parallel" : "whole"));

/** Each array has the input's dimensions, or one value for each feature. */
const batchNormFactors =
  (otherKind: FactorKind) =>
  (
    operands: readonly Shape[],
    { feature_index }: Values<typeof batchNormAttrs>,
    results: readonly Shape[],
  ): Factors => {
    const input = newFactors(at(operands, 0), (d) => (d === feature_index ? "parallel" : otherKind));
    const factorsOf = ({ dims }: Shape): ArrayFactors => (dims.length === 1 ? [at(input, feature_index)] : input);
    return { operands: operands.map(factorsOf), results: results.map(factorsOf) };
  };

export const numericOps = {
  fft: defineOp({
    operands: ["input"],
    attrs: { fft_type: oneOf("FFT", "IFFT", "RFFT", "IRFFT"), fft_length: ints },
    infer([input], { fft_type, fft_length }) {
      const rank = fft_length.length;
      ensure(rank >= 1 && rank <= Math.min(3, input.dims.length), () => `fft_length has an unusable rank of ${rank}`);
      ensureKind(input, [fft_type === "RFFT" ? "float" : "complex"]);
      if (fft_type === "FFT" || fft_type === "IFFT") return input;
      const length = at(fft_length, rank - 1);
      const halved = length === 0 ? 0 : Math.floor(length / 2) + 1;
      const expected = fft_type === "RFFT" ? fft_length : fft_length.with(-1, halved);
      ensure(
        sameList(input.dims.slice(-rank), expected),
        () => `${fft_type} needs the dimensions of ${printShape(input)} to end in [${expected.join()}]`,
      );
      if (fft_type === "IRFFT") return arrayShape(componentType(input.type), input.dims.with(-1, length));
      ensure(input.type === "f32" || input.type === "f64", () => `RFFT takes f32 or f64, not ${input.type}`);
      return arrayShape(input.type === "f32" ? "c64" : "c128", input.dims.with(-1, halved));
    },
    factors: (operands, { fft_length }, results) => batched(operands, results, fft_length.length),
    flops: ([input], { fft_length }) => Math.round(5 * extent(input) * Math.log2(Math.max(product(fft_length), 1))),
  }),

  cholesky: defineOp({
    operands: ["a"],
    attrs: { lower: flag },
    infer([a]) {
      ensureSquare(a);
      return a;
    },
    factors: (operands, _, results) => batched(operands, results, 2),
    flops: ([a]) => Math.round((extent(a) * (a.dims.at(-1) ?? 0)) / 3),
  }),

  "triangular-solve": defineOp({
    operands: ["a", "b"],
    attrs: {
      left_side: flag,
      lower: flag,
      unit_diagonal: flag,
      transpose_a: maybe(oneOf("NO_TRANSPOSE", "TRANSPOSE", "ADJOINT")),
    },
    infer([a, b], { left_side, transpose_a }) {
      // XLA reads and prints a solve without it, and only then refuses it.
      ensure(transpose_a !== undefined, () => "needs transpose_a, such as transpose_a=NO_TRANSPOSE");
      ensureSquare(a);
      ensureSameType(a, b);
      ensure(
        a.dims.length === b.dims.length &&
          sameList(a.dims.slice(0, -2), b.dims.slice(0, -2)) &&
          a.dims.at(-1) === b.dims.at(left_side ? -2 : -1),
        () => `${printShape(a)} cannot solve ${printShape(b)} from the ${left_side ? "left" : "right"}`,
      );
      return b;
    },
    factors: (operands, _, results) => batched(operands, results, 2),
    flops: ([a, b]) => extent(b) * (a.dims.at(-1) ?? 0),
  }),

  "batch-norm-inference": defineOp({
    operands: ["input", "scale", "offset", "mean", "variance"],
    attrs: batchNormAttrs,
    infer([input, ...vectors], { feature_index }) {
      perFeature(input, feature_index, vectors);
      return input;
    },
    factors: batchNormFactors("parallel"),
    flops: ([input]) => 4 * extent(input),
  }),

  "batch-norm-training": defineOp({
    operands: ["input", "scale", "offset"],
    attrs: batchNormAttrs,
    infer([input, ...vectors], { feature_index }) {
      const vector = perFeature(input, feature_index, vectors);
      return tupleShape([input, vector, vector]);
    },
    factors: batchNormFactors("whole"),
    flops: ([input]) => 7 * extent(input),
  }),

  "batch-norm-grad": defineOp({
    operands: ["input", "scale", "mean", "variance", "gradient"],
    attrs: batchNormAttrs,
    infer([input, scale, mean, variance, gradient], { feature_index }) {
      const vector = perFeature(input, feature_index, [scale, mean, variance]);
      ensureShape(gradient, input, "the gradient");
      return tupleShape([input, vector, vector]);
    },
    factors: batchNormFactors("whole"),
    flops: ([input]) => 9 * extent(input),
  }),
};
