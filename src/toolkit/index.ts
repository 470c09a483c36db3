// `hlo-opt/toolkit`: what a pass is written with. The built-in passes import nothing else.

// Declaring passes and rules
export {
  definePass,
  type AnyPassFactory,
  type Lowering,
  type Pass,
  type PassContext,
  type PassFactory,
} from "../rewrite/pass.js";
export { option, type Option } from "../rewrite/options.js";
export { repeating } from "../rewrite/pipeline.js";
export { anyOp, op, type Pattern } from "../rewrite/pattern.js";
export { rule, type Rule } from "../rewrite/rule.js";
export { defineExpander, expandMatches } from "../rewrite/expander.js";
export { defineCustomCall } from "../custom-calls/define.js";
export type { CustomCallTarget } from "../ir/custom-call.js";
export { hasTargetTrait, targetOf, usableExpansion } from "../custom-calls/index.js";
export { manualRegionsOf, type ManualRegions } from "../custom-calls/manual-regions.js";
export { padToStatic, sliceToDynamic } from "../custom-calls/xla.js";
export { HloError, ensure, fail, plural, resultOrFault, suggestion } from "../ir/error.js";

// Editing
export { applyRules } from "../rewrite/worklist.js";
export { MAX_GROWTH, editComputations, editMatches } from "../rewrite/driver.js";
export { canInline, hidesLayout, inlineAt, inlineCall, splice, type Inline } from "../rewrite/splice.js";
export { type Replacement } from "../ir/replacement.js";
export { Builder, builderOf } from "../builder/builder.js";
export { spellBitcast } from "../builder/bitcasts.js";
export { spellStochasticConvert } from "../builder/stochastic-convert.js";
export { atBounds, masksOf, sizesOf, withSizes, type Size } from "../builder/dynamic-sizes.js";
export { threefry2x32 } from "../builder/threefry.js";
export { cloneModule, copyComputation, copyInstructions } from "../ir/copy.js";
export {
  embeddedComputations,
  expandedSizes,
  fusionToCall,
  orderedArguments,
  outline,
  tidyCallGraph,
  unshareCallees,
  withOwnCallees,
} from "../rewrite/call-graph.js";
export { dropDeadParameters, dropDeadResults, keepParameters } from "../rewrite/signatures.js";
export {
  canUnwrap,
  elementOf,
  elementsRead,
  isNeeded,
  isPlainResult,
  isSeparable,
  isSeparableWithReaders,
  isUsedWhole,
  knownElement,
  narrowResults,
  narrowTuple,
  readByElement,
  readersOf,
  subtuple,
  type Reader,
} from "../rewrite/tuples.js";
export {
  canChangeSignature,
  isAsyncWrapper,
  isCollectiveReducer,
  isControlFlow,
  isEditable,
  mixesPrecision,
  mustStay,
  ownsCallee,
  shapeTest,
} from "../rewrite/guards.js";

// The graph
export { allInstructions, calleesFirst, WHOLE_SIGNATURE, type Header, type Module } from "../ir/module.js";
export { type Changes, type Computation } from "../ir/computation.js";
export { operandShapes, operandsOf, predecessorsOf, runsCallees, type Instruction } from "../ir/instruction.js";
export { dependencyOrder } from "../ir/traversal.js";
export { printInstruction } from "../ir/print/instruction.js";
export { OPCODES, opcodesWith, type Attrs, type Opcode } from "../ir/ops/index.js";
export {
  type PaddingDimension,
  type ReplicaGroups,
  type SliceDimension,
  type WindowDimension,
} from "../ir/attributes.js";
export { gatherIndexing, scatterIndexing, type Indexing } from "../ir/ops/indexing.js";
export { printSignature } from "../ir/ops/constraints.js";
export { combinationsOf, combinerOf, extremesOf, identityOf, isIdempotent, type Combiner } from "../ir/reducers.js";
export {
  deviceCount,
  deviceGroups,
  groupMode,
  idCount,
  idGroups,
  type DeviceGrid,
  type GroupAttrs,
  type Groups,
} from "../ir/groups.js";

// Annotations
export { Metadata, describeSource, type SourcePosition } from "../ir/annotations/metadata.js";
export { type StackFrame } from "../ir/annotations/stack-frame.js";
export { FrontendAttributes } from "../ir/annotations/frontend-attributes.js";
export { BackendConfig, isJsonObject, type Json, type JsonObject } from "../ir/annotations/backend-config.js";
export { DeviceAxes, type Axes, type AxisUse, type Split } from "../ir/sharding/device-axes.js";
export { type Axis, type Mesh } from "../ir/sharding/mesh.js";
export {
  printPlacement,
  tilesOfMesh,
  type MeshPlacement,
  type Placement,
  type TiledPlacement,
} from "../ir/sharding/placement.js";
export { parseSharding } from "../ir/sharding/read.js";
export {
  arraySharding,
  leafShardings,
  sameSharding,
  shardingKey,
  shardingOfTree,
  shardingTree,
  type ArraySharding,
  type Sharding,
} from "../ir/sharding/sharding.js";
export {
  isSharded,
  isShardyKey,
  shardyAttributesOf,
  shardyMeshesOf,
  type ShardySharding,
} from "../ir/sharding/shardy.js";

// Analyses
export { dependsOn, depthsIn } from "../analysis/reachability.js";
export { independentBatches, type Mergeable } from "../analysis/batches.js";
export { leanestOrder, peakMemory, type MemoryProfile, type Peak } from "../analysis/memory/peak.js";
export { formatBytes } from "../ir/units.js";
export { PriorityQueue } from "../ir/priority-queue.js";
export { annotatedTripCount, knownScalar, provenTripCount, tripCount } from "../analysis/trip-count.js";
export { Workload } from "../analysis/workload.js";
export { isPartitioned } from "../analysis/partitioned.js";
export { factorsOf } from "../analysis/factors.js";
export { newFactors, type ArrayFactors, type Factor, type Factors } from "../ir/ops/factors.js";
export { Equivalence, InternTable, hashOperands } from "../analysis/equivalence.js";
export { speculationTest } from "../analysis/speculation.js";
export { Topology, splitByHost } from "../analysis/topology.js";
export { isIdentityOf, literalIn, sourceOf, uniformLiteral, uniformValue } from "../rewrite/constants.js";
export { evaluateConstant } from "../interp/constant.js";

// Types, shapes and values
export {
  ELEMENT_TYPES,
  componentType,
  hasWholeNumbers,
  holdsEveryValue,
  integerRange,
  integerType,
  isComplex,
  isFloat,
  isInteger,
  isSigned,
  isUnsigned,
  partsOf,
  typeInfo,
  widerType,
  workingType,
  type ElementType,
} from "../ir/element-type.js";
export {
  arrayShape,
  arraysIn,
  asArray,
  asTuple,
  byteSize,
  deviceBytes,
  elementCount,
  elementsOf,
  identicalShape,
  isArray,
  isDynamic,
  isScalar,
  leavesOf,
  mapArrays,
  minorToMajor,
  oneOrTuple,
  printShape,
  sameShape,
  sameShapeUpToPrecision,
  subshape,
  tupleShape,
  withType,
  type ArrayShape,
  type Shape,
} from "../ir/shape.js";
export { ShapeTree, literalTree } from "../ir/shape-tree.js";
export { layoutDetails, type Layout } from "../ir/layout.js";
export {
  arrayLiteral,
  bytesOf,
  literalOf,
  sameLiteral,
  scalarAt,
  scalarLiteral,
  valuesOf,
  zeroLiteral,
  type ArrayLiteral,
  type Literal,
  type Scalar,
} from "../ir/literal.js";

// Lists of dimensions
export { memoized, remembered } from "../ir/remembered.js";
export {
  at,
  gcd,
  dependenciesFirst,
  groupBy,
  invert,
  isAscending,
  isIdentity,
  isPermutation,
  omit,
  pick,
  product,
  range,
  sameList,
  sorted,
  sum,
} from "../ir/lists.js";
