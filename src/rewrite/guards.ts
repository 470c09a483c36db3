// What may not be touched. The driver asks, so that no rule has to.
import { Computation } from "../ir/computation.js";
import { isFloat } from "../ir/element-type.js";
import { operandsOf, runsCallees, type Instruction } from "../ir/instruction.js";
import { combinerOf } from "../ir/reducers.js";
import { elementsOf, isArray } from "../ir/shape.js";
import { SHARDY_SHARDING_KEY } from "../ir/sharding/shardy.js";

/** Frontend attributes that choose the stream or the devices on which a call as a whole runs. */
const PLACING_ATTRIBUTES = ["_xla_stream_annotation", "_xla_compute_type", SHARDY_SHARDING_KEY];

/** The names by which Shardy finds the body of a `shard_map`, where no attribute marks its call. */
const MANUAL_BODIES = ["xla.sdy.manual_computation_body", "shmap_body"];

/** Whether a call, a loop or a branch is one that a partitioner or a backend relies on finding as it is. */
export function mustStay(site: Instruction): boolean {
  return site.callKind === "steps" && isMarkedToStay(site);
}

function isMarkedToStay(site: Instruction): boolean {
  const attributes = site.frontendAttributes;
  const inlineable = attributes?.get("inlineable");
  if (inlineable === "false" || inlineable === "xla_late") return true;
  if (site.opcode !== "call") return false;
  return (
    site.backendConfig !== undefined ||
    site.attrs.output_to_operand_aliasing.length > 0 ||
    PLACING_ATTRIBUTES.some((key) => attributes?.has(key)) ||
    MANUAL_BODIES.some((name) => site.attrs.to_apply.name.includes(name))
  );
}

/** XLA ties the computation of a fusion or an async op to that one instruction. */
export const ownsCallee = ({ callKind }: Instruction): boolean => callKind === "fused" || callKind === "async";

/** Whether it runs its callees as steps of the program, where others apply theirs to elements or fuse them. */
export const isControlFlow = ({ callKind }: Instruction): boolean => callKind === "steps" || callKind === "async";

/** Such a computation must stay a single instruction. */
export const isAsyncWrapper = (graph: Computation): boolean => graph.isCalledBy("async-start");

/** A collective library knows a reduction by its one op, and XLA aborts on a reducer with more. */
export const isCollectiveReducer = (graph: Computation): boolean =>
  graph.size === 3 && graph.links.isCalledByCollective && combinerOf(graph) !== undefined;

function isFlexible(site: Instruction): boolean {
  if (site.opcode !== "call" && site.opcode !== "fusion") return false;
  const isMatchedByBackend = site.opcode === "call" ? site.attrs.is_composite : site.attrs.kind === "kCustom";
  if (isMatchedByBackend || mustStay(site) || site.attrs.output_to_operand_aliasing.length > 0) return false;
  return !site.isRoot || !isAsyncWrapper(site.parent);
}

/** Whether only plain calls and fusions see its parameters and its result. */
export const canChangeSignature = (graph: Computation): boolean =>
  graph.callerCount > 0 && graph.callers().every(isFlexible);

/** False for the wrapper of an async op, a collective's reducer, and a fusion that a backend matches by its form. */
export function isEditable(graph: Computation): boolean {
  if (graph.isCalledBy("fusion")) return canChangeSignature(graph);
  return !isAsyncWrapper(graph) && !isCollectiveReducer(graph);
}

function convertsElements(instr: Instruction): boolean {
  const results = elementsOf(instr.shape);
  return operandsOf(instr).some(
    ({ shape }, i) => isFloat(shape.type) && shape.type !== results[i % results.length]?.type,
  );
}

function convertsImplicitly(instr: Instruction): boolean {
  if (!isArray(instr.shape)) return convertsElements(instr);
  const operands = operandsOf(instr);
  let type: string = instr.shape.type;
  for (let i = 0; i < operands.length; i++) {
    const { shape } = operands[i]!;
    if (shape.type === type || !isFloat(shape.type)) continue;
    if (isFloat(type)) return true;
    type = shape.type;
  }
  return false;
}

/** `test`, which must depend on shapes alone, remembered for wide instructions: each of their many users may ask. */
export function shapeTest(test: (instr: Instruction) => boolean): (instr: Instruction) => boolean {
  const verdicts = new WeakMap<Instruction, boolean>();
  return (instr) => {
    if (instr.operands.length <= 8) return test(instr);
    const verdict = verdicts.get(instr) ?? test(instr);
    verdicts.set(instr, verdict);
    return verdict;
  };
}

/** Whether float types differ among its operands and its result, so that it rounds where its opcode does not say. */
export const mixesPrecision = shapeTest(
  (instr) =>
    convertsImplicitly(instr) &&
    !instr.hasTrait("type-agnostic") &&
    !instr.hasTrait("contraction") &&
    !runsCallees(instr),
);

/** Whether a pattern may take it for just its op, and leave it out. */
export const canLookThrough = (instr: Instruction): boolean =>
  !instr.hasControlEdges && !mustStay(instr) && !mixesPrecision(instr);
