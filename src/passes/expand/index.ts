import type { AnyPassFactory } from "../../toolkit/index.js";
import { batchedGatherScatterNormalizer } from "./batched-gather-scatter-normalizer.js";
import { batchnormExpander } from "./batchnorm-expander.js";
import { bitcastDtypesExpander } from "./bitcast-dtypes-expander.js";
import { broadcastCanonicalizer } from "./broadcast-canonicalizer.js";
import { comparisonExpander } from "./comparison-expander.js";
import { convolutionGroupConverter } from "./convolution-group-converter.js";
import { cseBarrierExpander } from "./cse-barrier-expander.js";
import { dotDecomposer } from "./dot-decomposer.js";
import { dynamicIndexSplitter } from "./dynamic-index-splitter.js";
import { gatherExpander } from "./gather-expander.js";
import { gatherSimplifier } from "./gather-simplifier.js";
import { legalize } from "./legalize/index.js";
import { choleskyExpander } from "./linalg/cholesky-expander.js";
import { eighExpander } from "./linalg/eigh-expander.js";
import { qrExpander } from "./linalg/qr-expander.js";
import { triangularSolveExpander } from "./linalg/triangular-solve-expander.js";
import { logisticExpander } from "./logistic-expander.js";
import { reduceDecomposer } from "./reduce-decomposer.js";
import { reduceWindowExpander } from "./reduce-window-expander.js";
import { reduceWindowRewriter } from "./reduce-window-rewriter.js";
import { reshapeDecomposer } from "./reshape-decomposer.js";
import { rngBitGeneratorExpander } from "./rng-bit-generator-expander.js";
import { rngExpander } from "./rng-expander.js";
import { scatterExpander } from "./scatter-expander.js";
import { scatterSimplifier } from "./scatter-simplifier.js";
import { selectAndScatterExpander } from "./select-and-scatter-expander.js";
import { stableSortExpander } from "./stable-sort-expander.js";
import { stochasticConvertDecomposer } from "./stochastic-convert-decomposer.js";
import { topkDecomposer } from "./topk-decomposer.js";
import { treeReductionRewriter } from "./tree-reduction-rewriter.js";

export const expandPasses: readonly AnyPassFactory[] = [
  legalize,
  batchnormExpander,
  rngExpander,
  rngBitGeneratorExpander,
  logisticExpander,
  comparisonExpander,
  dotDecomposer,
  gatherExpander,
  scatterExpander,
  selectAndScatterExpander,
  topkDecomposer,
  stochasticConvertDecomposer,
  choleskyExpander,
  triangularSolveExpander,
  qrExpander,
  eighExpander,
  reduceWindowExpander,
  cseBarrierExpander,
  convolutionGroupConverter,
  gatherSimplifier,
  scatterSimplifier,
  batchedGatherScatterNormalizer,
  stableSortExpander,
  bitcastDtypesExpander,
  broadcastCanonicalizer,
  dynamicIndexSplitter,
  reduceDecomposer,
  reshapeDecomposer,
  treeReductionRewriter,
  reduceWindowRewriter,
];
