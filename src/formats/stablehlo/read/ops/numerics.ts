import type { Lowering, Lowerings } from "../site.js";

const batchNorm =
  (opcode: "batch-norm-inference" | "batch-norm-training" | "batch-norm-grad"): Lowering =>
  (site) =>
    site.emit(opcode, {
      epsilon: Math.fround(site.attributes.need("epsilon").float()),
      feature_index: site.attributes.need("feature_index").integer(),
    });

export const numericOps: Lowerings = {
  batch_norm_inference: batchNorm("batch-norm-inference"),
  batch_norm_training: batchNorm("batch-norm-training"),
  batch_norm_grad: batchNorm("batch-norm-grad"),
  cholesky: (site) => site.emit("cholesky", { lower: site.attributes.flag("lower") }),
  fft: (site) =>
    site.emit("fft", {
      fft_type: site.attributes.need("fft_type").word(["FFT", "IFFT", "RFFT", "IRFFT"]),
      fft_length: site.attributes.need("fft_length").integers(),
    }),
  triangular_solve(site) {
    const { attributes } = site;
    return site.emit("triangular-solve", {
      left_side: attributes.flag("left_side"),
      lower: attributes.flag("lower"),
      unit_diagonal: attributes.flag("unit_diagonal"),
      transpose_a: attributes.need("transpose_a").word(["NO_TRANSPOSE", "TRANSPOSE", "ADJOINT"]),
    });
  },
};
