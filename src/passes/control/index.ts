import type { AnyPassFactory } from "../../toolkit/index.js";
import { callInliner } from "./call-inliner.js";
import { computationDeduplicator } from "./computation-deduplicator.js";
import { conditionalCanonicalizer } from "./conditional-canonicalizer.js";
import { conditionalToSelect } from "./conditional-to-select.js";
import { conditionalToWhile } from "./conditional-to-while.js";
import { flattenCallGraph } from "./flatten-call-graph.js";
import { hloModuleDce } from "./hlo-module-dce.js";
import { mapInline } from "./map-inline.js";
import { simplifyConditional } from "./simplify-conditional.js";
import { simplifyWhileLoops } from "./simplify-while-loops.js";
import { whileLoopConstantSinking } from "./while-loop-constant-sinking.js";
import { whileLoopInvariantCodeMotion } from "./while-loop-invariant-code-motion.js";
import { whileLoopTripCountAnnotator } from "./while-loop-trip-count-annotator.js";
import { whileLoopUnroller } from "./while-loop-unroller.js";

export const controlPasses: readonly AnyPassFactory[] = [
  callInliner,
  computationDeduplicator,
  simplifyWhileLoops,
  simplifyConditional,
  whileLoopConstantSinking,
  mapInline,
  conditionalCanonicalizer,
  flattenCallGraph,
  whileLoopInvariantCodeMotion,
  whileLoopTripCountAnnotator,
  conditionalToWhile,
  whileLoopUnroller,
  hloModuleDce,
  conditionalToSelect,
];
