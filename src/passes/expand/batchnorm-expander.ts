import {
  anyOp,
  Builder,
  defineExpander,
  omit,
  operandsOf,
  product,
  range,
  sizesOf,
  workingType,
  type Instruction,
} from "../../toolkit/index.js";

const batchNorm = anyOp("batch-norm-inference", "batch-norm-training", "batch-norm-grad");

export const batchnormExpander = defineExpander({
  name: "batchnorm_expander",
  summary: "Turn batch-norm-inference, -training and -grad into arithmetic and reductions.",
  exact: false,
  pattern: batchNorm,
  emits: ["add", "subtract", "multiply", "divide", "rsqrt", "reduce", "broadcast"],
  expand: ({ root }, b) => expandBatchNorm(b, root),
});

function expandBatchNorm(
  b: Builder,
  instr: Instruction<`batch-norm-${"inference" | "training" | "grad"}`>,
): Instruction[] {
  const { add, sub, mul, div, rsqrt } = b;
  const type = workingType(...operandsOf(instr).map((operand) => operand.type));
  const widen = (operand: Instruction): Instruction => b.convert(operand, type);
  const x = widen(instr.operands[0]);
  const scale = widen(instr.operands[1]);
  const feature = [instr.attrs.feature_index];
  const others = omit(range(x.dims.length), feature);

  const sizes = omit(sizesOf(b, x), feature);
  const fixedSizes = sizes.filter((size) => typeof size === "number");
  const dynamicSizes = sizes.filter((size) => typeof size === "object");
  const count = dynamicSizes.reduce((total, size) => mul(total, widen(size)), b.scalar(type, product(fixedSizes)));
  const sumOf = (terms: Instruction): Instruction => b.reduce(terms, 0, others, (c, p, q) => c.add(p, q));
  const meanOf = (terms: Instruction): Instruction => div(sumOf(terms), count);
  // XLA keeps epsilon as an f32 whatever the type.
  const inverseDeviation = (variance: Instruction): Instruction =>
    rsqrt(add(variance, Math.fround(instr.attrs.epsilon)));
  const normalize = (centred: Instruction, variance: Instruction, offset: Instruction): Instruction =>
    add(mul(centred, mul(scale, inverseDeviation(variance)), feature), widen(offset), feature);

  switch (instr.opcode) {
    case "batch-norm-inference": {
      const [, , offset, mean, variance] = instr.operands;
      return [normalize(sub(x, widen(mean), feature), widen(variance), offset)];
    }
    case "batch-norm-training": {
      // Centring first avoids the cancellation in E[x²] - E[x]². Centring again removes the mean's own rounding
      // error, which is all that a feature of equal values would otherwise show.
      const mean = meanOf(x);
      const nearlyCentred = sub(x, mean, feature);
      const centred = sub(nearlyCentred, meanOf(nearlyCentred), feature);
      const variance = meanOf(mul(centred, centred));
      return [normalize(centred, variance, instr.operands[2]), mean, variance];
    }
    case "batch-norm-grad": {
      const [, , mean, variance, given] = instr.operands;
      const gradient = widen(given);
      const inverse = inverseDeviation(widen(variance));
      const standard = mul(sub(x, widen(mean), feature), inverse, feature);
      const ofScale = sumOf(mul(gradient, standard));
      const ofOffset = sumOf(gradient);
      const throughStatistics = add(mul(standard, div(ofScale, count), feature), div(ofOffset, count), feature);
      return [mul(sub(gradient, throughStatistics), mul(scale, inverse), feature), ofScale, ofOffset];
    }
  }
}
