// Making single instructions compute in another float type, with converts around them.
import type { Computation } from "../../ir/computation.js";
import { copyInstructions } from "../../ir/copy.js";
import { isFloat, type ElementType } from "../../ir/element-type.js";
import { buildComputation, convertLike } from "../../ir/emit.js";
import { operandsOf, type Instruction } from "../../ir/instruction.js";
import { at } from "../../ir/lists.js";
import type { Module } from "../../ir/module.js";
import { arraysIn, isArray, mapArrays, withType, type Shape } from "../../ir/shape.js";
import { isAsyncWrapper, isControlFlow, tidyCallGraph, visitTopDown } from "../control/call-sites.js";
import { outline } from "../control/outline.js";

const holds = (shape: Shape, type: ElementType): boolean =>
  isArray(shape) ? shape.type === type : arraysIn(shape).some((array) => array.type === type);

/** Whether its result or an operand has an array of this type. */
export const involves = (instr: Instruction, type: ElementType): boolean =>
  holds(instr.shape, type) || operandsOf(instr).some(({ shape }) => holds(shape, type));

/** Whether it works on its operands' elements itself, perhaps with a reducer or a comparator. */
export const handlesElements = (instr: Instruction): boolean =>
  !instr.hasTrait("type-agnostic") && !isControlFlow(instr) && instr.opcode !== "fusion";

/** Whether bf16 and f32 meet in it, and do not just pass side by side as through a sort of keys and values. */
export function mixesBf16AndF32(instr: Instruction): boolean {
  if (!involves(instr, "bf16") || !involves(instr, "f32")) return false;
  if (instr.shape.type !== "tuple") return true;
  const floatsIn = (shape: Shape): ElementType[] =>
    arraysIn(shape).flatMap(({ type }) => (isFloat(type) ? [type] : []));
  const results = floatsIn(instr.shape);
  const inputs = operandsOf(instr).flatMap(({ shape }) => floatsIn(shape));
  return inputs.length < results.length || inputs.some((type, i) => type !== results[i % results.length]);
}

/** Gives each chosen instruction `to` wherever it had `from`. What it calls gets a signature to match. */
export function retypeWhere(
  module: Module,
  from: ElementType,
  to: ElementType,
  isChosen: (instr: Instruction) => boolean,
): void {
  const retyped = (shape: Shape): Shape =>
    mapArrays(shape, (array) => (array.type === from ? withType(array, to) : array));
  const adapters = new Map<Computation, Computation>();
  const adapted = (callee: Computation): Computation => {
    if (![callee.root, ...callee.parameters].some(({ shape }) => holds(shape, from))) return callee;
    const adapter = adapters.get(callee) ?? withSignature(callee, retyped);
    adapters.set(callee, adapter);
    return adapter;
  };
  const visited = new Set<Computation>();
  const visit = (graph: Computation): void => {
    visited.add(graph);
    const isWrapper = isAsyncWrapper(graph);
    for (const chosen of graph.instructions()) {
      // A backend knows an async collective by the op that it wraps.
      if (!graph.has(chosen) || !isChosen(chosen) || (isWrapper && chosen.hasTrait("collective"))) continue;
      const instr = isWrapper ? outline(chosen) : chosen;
      instr.parent.replace(instr, (emit) => {
        const operands = operandsOf(instr).map((operand) => convertLike(emit, operand, retyped(operand.shape)));
        const attrs = instr.op.mapCallees(instr.anyAttrs, adapted);
        const heir = instr.parent.clone(instr, { operands, attrs, shape: retyped(instr.shape) });
        return { result: convertLike(emit, heir, instr.shape), heir };
      });
    }
  };
  visitTopDown(module, visit);
  if (adapters.size > 0) tidyCallGraph(module);
  // Replacing an unused instruction prunes what fed it, which may have been a computation's only caller.
  for (const graph of module.computations) if (!visited.has(graph)) visit(graph);
}

/** A copy that takes and gives other types, and converts them on the way in and out. */
function withSignature(original: Computation, retyped: (shape: Shape) => Shape): Computation {
  const shapes = original.parameters.map(({ shape }) => retyped(shape));
  const copy = buildComputation(original.name, shapes, (emit, parameters) => {
    const copyOf = copyInstructions(original.schedule(), at(parameters, 0).parent, {
      substitute: (instr) =>
        instr.opcode === "parameter" ? convertLike(emit, at(parameters, instr.attrs.number), instr.shape) : undefined,
    });
    return convertLike(emit, copyOf(original.root), retyped(original.root.shape));
  });
  copy.executionThread = original.executionThread;
  copy.prune(copy.instructions());
  return copy;
}
