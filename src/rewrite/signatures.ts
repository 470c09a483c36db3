// Removes the parameters and results that a call or a fusion passes in vain.
import { Computation } from "../ir/computation.js";
import { operandsOf, type Instruction } from "../ir/instruction.js";
import { pick } from "../ir/lists.js";
import { elementsOf } from "../ir/shape.js";
import { isSharded } from "../ir/sharding/shardy.js";
import { canChangeSignature } from "./guards.js";
import { canUnwrap, elementsRead, isPlainResult, narrowResults } from "./tuples.js";

/** Removes all parameters but `kept`, which close ranks. The others must be unused. */
export function keepParameters(graph: Computation, kept: readonly number[]): void {
  const { parameters } = graph;
  const numbers = new Map(kept.map((old, number) => [old, number]));
  parameters.forEach((parameter, old) => {
    const number = numbers.get(old);
    if (number === undefined) graph.remove(parameter);
    else if (number !== old) graph.rebuild(parameter, { attrs: { number } });
  });
}

/** Removes its unused parameters, and its callers' operands for them, if its signature can change. */
export function dropDeadParameters(graph: Computation): void {
  const { parameters } = graph;
  const isNeeded = (parameter: Instruction): boolean =>
    parameter.isUsed || parameter.isRoot || parameter.hasControlEdges;
  if (parameters.every(isNeeded) || !canChangeSignature(graph)) return;
  if (graph.callers().some((site) => site.operands.length !== parameters.length)) return;

  const kept = parameters.flatMap((parameter, i) => (isNeeded(parameter) ? [i] : []));
  keepParameters(graph, kept);
  const dropped = graph.callers().map((site) => {
    const operands = operandsOf(site);
    site.parent.rebuild(site, { operands: pick(operands, kept) });
    return { caller: site.parent, operands };
  });
  for (const { caller, operands } of dropped) caller.prune(operands);
}

/** Removes the elements of its result that no caller reads, if its signature can change. */
export function dropDeadResults(graph: Computation): void {
  const { root } = graph;
  if (!isPlainResult(root) || isSharded(root) || !canChangeSignature(graph)) return;
  const sites = graph.callers();
  const kept = elementsRead(sites);
  if (!kept || kept.length === 0 || kept.length === root.operands.length || !sites.every(canUnwrap)) return;
  if (sites.some((site) => elementsOf(site.shape).length !== root.operands.length)) return;
  narrowResults(root, kept);
  graph.prune(root.operands);
  for (const site of sites) narrowResults(site, kept);
}

/** XLA refuses a fusion that holds an unused instruction or parameter. */
export function tidyIfFused(graph: Computation): void {
  if (graph.callerCount !== 1 || !graph.isCalledBy("fusion")) return;
  graph.prune(graph.instructions().filter((instr) => !instr.isUsed));
  dropDeadParameters(graph);
}
