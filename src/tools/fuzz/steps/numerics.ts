// Steps for transforms, linear algebra and batch normalization.
import { isComplex } from "../../../ir/element-type.js";
import type { Instruction } from "../../../ir/instruction.js";
import { at } from "../../../ir/lists.js";
import type { Attrs } from "../../../ir/ops/index.js";
import type { Grower, Step } from "../grower.js";
import { asFloat } from "./elementwise.js";
import { axesOf } from "./movement.js";

interface Normalization {
  readonly x: Instruction;
  readonly attrs: Attrs<"batch-norm-training">;
  /** Takes the next operand. */
  readonly vector: () => Instruction;
  readonly variance: () => Instruction;
}

const batchNorm =
  (make: (g: Grower, parts: Normalization) => Instruction): Step =>
  (g, given) => {
    const x = asFloat(g, given);
    const attrs = { epsilon: 0.5, feature_index: g.dice.oneOf(axesOf(x)) };
    const vector = (): Instruction => g.operand(x.type, [at(x.dims, attrs.feature_index)]);
    return !x.dims.includes(0) && make(g, { x, attrs, vector, variance: () => g.emit.abs(vector()) });
  };

/** A square matrix whose diagonal dominates, so that it can be factored and solved with. */
export function dominant(g: Grower, x: Instruction, side: number): Instruction {
  const { emit } = g;
  const dims = [...x.dims.slice(0, -2), side, side];
  const isDiagonal = emit.eq(emit.iota("s32", dims, dims.length - 2), emit.iota("s32", dims, dims.length - 1));
  return emit.select(isDiagonal, side + 1, emit.tanh(g.like(x.type, dims)));
}

export const numericSteps = {
  fft: (g, x) => {
    const fft_length = x.dims.slice(-g.dice.between(1, 3));
    const fft_type = isComplex(x.type) ? g.dice.oneOf(["FFT", "IFFT"] as const) : "RFFT";
    return g.emit("fft", [x], { fft_type, fft_length });
  },
  cholesky: (g, x) => g.emit("cholesky", [dominant(g, x, x.dims.at(-1) ?? 1)], { lower: g.dice.chance(0.5) }),
  "triangular-solve": (g, x) => {
    const left_side = g.dice.chance(0.5);
    return g.emit("triangular-solve", [dominant(g, x, x.dims.at(left_side ? -2 : -1) ?? 1), x], {
      left_side,
      lower: g.dice.chance(0.5),
      unit_diagonal: g.dice.chance(0.2),
      transpose_a: g.dice.oneOf(["NO_TRANSPOSE", "TRANSPOSE", "ADJOINT"] as const),
    });
  },
  "batch-norm-training": batchNorm((g, { x, attrs, vector }) =>
    g.emit("batch-norm-training", [x, vector(), vector()], attrs),
  ),
  "batch-norm-inference": batchNorm((g, { x, attrs, vector, variance }) =>
    g.emit("batch-norm-inference", [x, vector(), vector(), vector(), variance()], attrs),
  ),
  "batch-norm-grad": batchNorm((g, { x, attrs, vector, variance }) =>
    g.emit("batch-norm-grad", [x, vector(), vector(), variance(), g.twin(x)], attrs),
  ),
} satisfies Record<string, Step>;
