// The random modules that give each pass something to do.
import { randomModule } from "../../src/testing/index.js";

const GRIDS = [
  { replicaCount: 4, partitionCount: 1 },
  { replicaCount: 2, partitionCount: 2 },
  { replicaCount: 1, partitionCount: 4 },
];
const PAIRS = [
  { replicaCount: 2, partitionCount: 1 },
  { replicaCount: 1, partitionCount: 2 },
];

/** Text leaves the wrapped op without a name, and the one that it gets when read may be taken from another. */
export const WRAPPERS = ["async-start", "async-update", "async-done"];

const favouring = (...names) => ({ favouring: names });
const onDevices = (...names) => ({ favouring: names, grids: GRIDS, steps: 12 });
const onMatrices = (name) => ({ favouring: [name], types: ["f32", "f32", "f64", "c64"], steps: 12 });
const inBf16 = (...names) => ({ favouring: names, types: ["bf16", "bf16", "bf16", "f32"], steps: 12 });

/** By the name of a pass. One that is not here must find enough in any module. */
const INGREDIENTS = {
  "tuple-simplifier": favouring("tuple"),
  "reshape-mover": favouring("betweenReshapes"),
  "transpose-folding": favouring("transposedContraction"),
  "dot-merger": favouring("dotsOfOneOperand"),
  dot_dimension_merger: favouring("batchedDot"),
  "batch-dot-simplification": favouring("batchedDot"),
  "slice-sinker": favouring("opOnParts"),
  "simplify-sorts": favouring("sort"),
  zero_sized_hlo_elimination: favouring("emptied"),
  cse: { ...favouring("binary"), types: ["f32", "s32"], sizes: [2] },
  constant_folding: favouring("onConstants"),

  "call-inliner": favouring("call"),
  "computation-deduplicator": favouring("reduce", "map"),
  "simplify-while-loops": favouring("while"),
  "simplify-conditional": favouring("conditional"),
  "while-loop-constant-sinking": favouring("longLoop"),
  "map-inline": favouring("map"),
  "flatten-call-graph": favouring("sharedCall"),
  "while-loop-invariant-code-motion": favouring("longLoop"),
  "while-loop-trip-count-annotator": favouring("while"),
  while_loop_unroller: favouring("while", "longLoop"),
  "hlo-module-dce": favouring("while", "longLoop"),
  "conditional-to-select": favouring("branchingMap"),

  element_type_converter: inBf16("binary"),
  "float-normalization-bf16": inBf16("binary", "reduce"),
  "simplify-fp-conversions": inBf16("floatDetour"),
  "bf16-mixed-precision-removal": inBf16("mixedPrecision"),
  operand_upcaster: favouring("wideningDot"),
  convert_operand_folding: favouring("dotOfWidened"),
  result_caster: { ...favouring("narrowingDot"), types: ["f32", "bf16", "s32", "s8"] },
  "bfloat16-propagation": { ...favouring("narrowedAfterMove"), types: ["f32", "bf16"], steps: 24 },
  "change-op-data-type": { ...favouring("binary"), types: ["f16", "f32"] },
  "convert-mover": favouring("movedAfterWidening", "narrowedAfterMove"),
  "bfloat16-fold": inBf16("betweenBf16"),

  batchnorm_expander: favouring("batch-norm-training", "batch-norm-inference", "batch-norm-grad"),
  // Its numbers are not the interpreter's, so no result may show them. `boundedDraws` shows their range and spread.
  "rng-expander": { ...favouring("boundedDraws"), without: ["rng"] },
  "rng-bit-generator-expander": { ...favouring("rng-bit-generator"), steps: 8 },
  "logistic-expander": favouring("logistic"),
  "comparison-expander": favouring("totalOrderCompare"),
  dot_decomposer: favouring("dot"),
  gather_expander: favouring("gather"),
  scatter_expander: favouring("scatter"),
  select_and_scatter_expander: favouring("select-and-scatter"),
  "topk-decomposer": favouring("topk"),
  stochastic_convert_decomposer: favouring("stochastic-convert"),
  legalize: { ...favouring("topk", "logistic", "opt-barrier"), types: ["f32", "s32"] },
  cholesky_expander: onMatrices("cholesky"),
  triangular_solve_expander: onMatrices("triangular-solve"),
  qr_expander: onMatrices("qr"),
  eigh_expander: onMatrices("eigenvalues"),
  "reduce-window-expander": favouring("reduce-window", "reduce-window", "cumulative"),
  cse_barrier_expander: favouring("opt-barrier"),
  "convolution-group-converter": { ...favouring("groupedConvolution"), sizes: [2, 3, 4, 4, 6] },
  gather_simplifier: favouring("gather", "batchedGather"),
  scatter_simplifier: favouring("scatter", "batchedScatter"),
  batched_gather_scatter_normalizer: favouring("batchedGather", "batchedScatter"),
  "stable-sort-expander": favouring("sort"),
  bitcast_dtypes_expander: favouring("otherWidth", "bitcast-convert"),
  broadcast_canonicalizer: favouring("shuffledBroadcast"),
  "dynamic-index-splitter": favouring("vectorOfStarts"),
  "reduce-decomposer": { ...favouring("reduceOfLayout"), sizes: [2, 3], steps: 60 },
  "reshape-decomposer": { ...favouring("reshapeOfLayout"), sizes: [2, 3, 4], steps: 40 },
  tree_reduction_rewriter: favouring("longReduce"),
  "reduce-window-rewriter": favouring("cumulative"),
  "conditional-canonicalizer": favouring("conditional", "bareConditional"),
  // The check compares a new loop only if some trial enters it, so there are few.
  "conditional-to-while": { only: ["conditional", "bareConditional", "binary", "binary", "unary"], steps: 4 },
  "hlo-trivial-scheduler": { scheduled: false },
  "root-instruction-sinker": { ...favouring("call", "conditional", "outfeed"), scheduled: true },

  defuser: favouring("fusion"),
  despecializer: favouring("fusion"),
  // Without their edges, side effects have no one right order.
  "control-dep-remover": { ...favouring("controlEdge"), effects: false },
  "sharding-remover": favouring("shardingMarker"),
  // test/passes/spmd has the tests under all kinds of sharding.
  "sharding-propagation": { ...favouring("shardingMarker"), grids: [undefined] },
  "spmd-partitioning": { ...favouring("shardingMarker"), grids: [undefined] },
  "hlo-descheduler": { ...favouring("outfeed"), scheduled: true },

  "collective-broadcast-tree": onDevices("collective-broadcast"),
  "all-reduce-hierarchical": onDevices("all-reduce"),
  "all-reduce-combiner": onDevices("allReducePair"),
  "all-gather-combiner": onDevices("allGatherPair"),
  "reduce-scatter-combiner": onDevices("reduceScatterPair"),
  "all-gather-cse": { ...onDevices("allGatherPair"), steps: 20 },
  "all-reduce-reassociate": onDevices("combinedAllReduces"),
  "reduce-scatter-reassociate": onDevices("combinedReduceScatters"),
  "reduce-scatter-creator": onDevices("shardOfAllReduce"),
  "all-reduce-folder": { ...onDevices("allReduceTwice"), grids: GRIDS.slice(1) },
  "while-loop-all-reduce-code-motion": onDevices("accumulatedAllReduce"),
  all_to_all_decomposer: onDevices("all-to-all"),
  "collectives-schedule-linearizer": onDevices("all-reduce", "all-gather-start", "accumulatedAllReduce"),
  "all-reduce-simplifier": onDevices("allReduceOfConstant", "all-reduce", "all-gather"),
  "async-collective-creator": onDevices(
    "all-reduce",
    "all-gather",
    "reduce-scatter",
    "all-to-all",
    "collective-permute",
  ),
  "convert-async-collectives-to-sync": onDevices("all-reduce-start", "all-gather-start", "collective-permute-start"),
  // It refuses a type that no supported one holds.
  "collective-type-legalizer": {
    ...onDevices("narrowAllReduce"),
    types: ["f32", "s32", "u8", "pred"],
    without: ["rng-bit-generator", "replica-id", "partition-id"],
  },
};

export const passesWithIngredients = Object.keys(INGREDIENTS);

/** Every fourth module of any pass runs on several devices, so that each pass meets collectives. */
export function randomModuleFor({ name, isExact }, seed) {
  const { grids = seed % 4 === 3 ? PAIRS : [undefined], ...ingredients } = INGREDIENTS[name] ?? {};
  const grid = grids[(seed >> 2) % grids.length];
  const without = [...WRAPPERS, ...(ingredients.without ?? [])];
  return randomModule(seed, { smooth: !isExact, steps: 20, grid, ...ingredients, without });
}
