// The library. A program that follows the manual of a release keeps working, or CHANGELOG.md gives its upgrade step.
// What the manual does not show may change freely.

// Text
export { parseLiteral, parseModule, parseShape, type ParseOptions } from "./parser/index.js";
export type { SourceOptions } from "./ir/text/source.js";
export { printModule } from "./ir/print/module.js";
export type { PrintOptions } from "./ir/print/instruction.js";
export { printLiteral } from "./ir/print/literal.js";
export { verifyModule } from "./ir/verify/index.js";
export { HloError, type ErrorDetails, type ErrorKind, type Note, type Span } from "./ir/error.js";

// Every format
export type { Format, ReadOptions, Snapshot } from "./formats/format.js";
export { readModule, readModules, readSnapshot } from "./formats/read.js";
export { writeModule, type WriteOptions } from "./formats/write.js";

// Values
export { literalOf, tupleLiteral, valuesOf, type ArrayLiteral, type Literal } from "./ir/literal.js";
export { literalFromJSON, literalToJSON, type LiteralJSON } from "./ir/literal-json.js";
export { readNpz, writeNpz, type NpzOptions } from "./formats/npz.js";
export { arrayShape, printShape, tupleShape, type ArrayShape, type Shape } from "./ir/shape.js";
export type { ElementType } from "./ir/element-type.js";

// Running
export { evaluate, randomArguments, type EvaluateOptions } from "./interp/index.js";
export {
  compile,
  type BoundExecutable,
  type CompileOptions,
  type Executable,
  type KernelProfile,
} from "./engine/index.js";
export { compileWithXla, type XlaExecutable, type XlaOptions } from "./xla/index.js";
export { DeviceRun, evaluateOnDevices, type DeviceOptions, type Traffic } from "./devices/index.js";
export {
  partitionStats,
  type Exchange,
  type PartitionStats,
  type PartitionStatsOptions,
  type Sent,
} from "./tools/sharded/stats.js";
export type { AxisSizes } from "./tools/sharded/remesh.js";
export { runSharded, type ShardedOptions } from "./tools/sharded/run.js";
export { Topology } from "./analysis/topology.js";

// Passes
export { runPasses, type Pipeline, type RunPassesOptions } from "./pipeline/run-passes.js";
export type { Plugin } from "./pipeline/plugins.js";
export { definePass, type Pass, type PassFactory } from "./rewrite/pass.js";
export { option, type Option } from "./rewrite/options.js";
export { anyOp, op, type Pattern } from "./rewrite/pattern.js";
export { uniformValue } from "./rewrite/constants.js";
export { rule, type Rule } from "./rewrite/rule.js";
export { applyRules } from "./rewrite/worklist.js";
export { defineExpander } from "./rewrite/expander.js";
export { defineCustomCall } from "./custom-calls/define.js";
export type { CustomCall, CustomCallTarget } from "./ir/custom-call.js";

// Tools
export { checkPasses, type CheckOptions, type Verdict } from "./tools/check/index.js";
export { dumpSeriesIn, type DumpSeries } from "./tools/xla/dump-names.js";
export { bisectDumps, type Bisection, type BisectOptions } from "./tools/bisect/index.js";
export { dumpStats, type DumpStats } from "./tools/bisect/stats.js";
export { diffModules, type Difference, type DiffOptions } from "./tools/diff/index.js";
export { moduleStats, type Stats, type StatsOptions } from "./tools/stats.js";
export { viewModule, type ViewOptions } from "./tools/view/index.js";
export { viewDumps } from "./tools/view/dumps.js";
export { compareResults, type OutputError } from "./tools/debug/compare.js";
export { findNonFinite, type FindOptions, type FindResult } from "./tools/debug/find-nan.js";
export type { Finding } from "./tools/debug/nan/finding.js";
export { precisionReport, type PrecisionReport } from "./tools/precision/report.js";
export { searchPrecision, type PrecisionOptions, type PrecisionResult } from "./tools/precision/search.js";
export { reduceModule, type ReduceOptions } from "./tools/reduce/index.js";
export { traceModule, type TraceRow } from "./tools/debug/trace.js";
export { extractModule, type ExtractOptions } from "./tools/extract.js";

// The graph
export { Builder } from "./builder/builder.js";
export type { Module, SignatureChange } from "./ir/module.js";
export type { Computation, Emit } from "./ir/computation.js";
export type { Instruction } from "./ir/instruction.js";
export type { Opcode } from "./ir/ops/index.js";
