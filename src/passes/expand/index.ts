import type { AnyPassFactory } from "../../toolkit/index.js";
import { batchnormExpander } from "./batchnorm-expander.js";
import { comparisonExpander } from "./comparison-expander.js";
import { dotDecomposer } from "./dot-decomposer.js";
import { gatherExpander } from "./gather-expander.js";
import { logisticExpander } from "./logistic-expander.js";
import { rngBitGeneratorExpander } from "./rng-bit-generator-expander.js";
import { rngExpander } from "./rng-expander.js";
import { scatterExpander } from "./scatter-expander.js";
import { selectAndScatterExpander } from "./select-and-scatter-expander.js";
import { stochasticConvertDecomposer } from "./stochastic-convert-decomposer.js";
import { topkDecomposer } from "./topk-decomposer.js";

export const expandPasses: readonly AnyPassFactory[] = [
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
];
