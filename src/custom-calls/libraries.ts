import { approximateTopK } from "./approximate-top-k.js";
import { cubTargets } from "./cub.js";
import { cublasTargets } from "./cublas.js";
import { attention } from "./cudnn/attention.js";
import { convolutionGraph } from "./cudnn/convolution-graph.js";
import { convolutionTargets } from "./cudnn/convolution.js";
import { norm } from "./cudnn/norm.js";
import { jaxGpuTargets } from "./jax-gpu.js";
import { oneDnnTargets } from "./onednn.js";

/** The vendors' kernels that are plain HLO in disguise. XLA calls ROCm's libraries by the names of CUDA's. */
export const libraryTargets = [
  ...cublasTargets,
  ...convolutionTargets,
  convolutionGraph,
  norm,
  attention,
  ...cubTargets,
  ...jaxGpuTargets,
  ...oneDnnTargets,
  ...approximateTopK,
];
