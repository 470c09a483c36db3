import { tick, type Computation } from "../../ir/computation.js";
import { HloError } from "../../ir/error.js";
import { operandsOf, type Instruction } from "../../ir/instruction.js";
import { isCalledBy, type Module } from "../../ir/module.js";
import { reapplyRules, type Rule } from "../../rewrite/rule.js";
import { canChangeSignature, dropDeadParameters } from "./dead-interface.js";

/** An async op wraps exactly one instruction, and a backend matches a custom fusion by its form. */
export function isEditable(graph: Computation): boolean {
  const isFused = isCalledBy(graph, "fusion");
  return isFused ? canChangeSignature(graph) : !isCalledBy(graph, "async-start");
}

/** Rises when the computation changes, or one that it calls does. */
function latestVersion(graph: Computation): number {
  let latest = graph.version;
  for (const site of graph.callSites()) for (const callee of site.callees) latest = Math.max(latest, callee.version);
  return latest;
}

const lastSeen = new WeakMap<object, WeakMap<Computation, number>>();

/**
 * Edits each computation that may be edited, callees first, unless it is as the same pass last left it. `edit` is told
 * when that was, or 0. `settings` tells one configured pass from another.
 */
export function sweep(module: Module, settings: object, edit: (graph: Computation, since: number) => void): void {
  const seen = lastSeen.get(settings) ?? new WeakMap<Computation, number>();
  lastSeen.set(settings, seen);
  for (const graph of module.computations) {
    const before = graph.version;
    const since = seen.get(graph) ?? 0;
    if (latestVersion(graph) <= since || !isEditable(graph)) continue;
    try {
      edit(graph, since);
    } catch (error) {
      // In a module that does not verify, an ill-shaped instruction may stop an edit. The rest stays as it is.
      if (!(error instanceof HloError) || graph.instructions().every(isWellShaped)) throw error;
    }
    seen.set(graph, tick());
    // XLA refuses a fusion with an unused parameter.
    if (graph.version !== before && isCalledBy(graph, "fusion")) dropDeadParameters(graph);
  }
}

export const sweepRules = (module: Module, settings: object, rules: readonly Rule[]): void =>
  sweep(module, settings, (graph, since) => reapplyRules(graph, rules, since));

function isWellShaped(instr: Instruction): boolean {
  try {
    instr.op.resultShape(
      operandsOf(instr).map(({ shape }) => shape),
      instr.anyAttrs,
      instr.shape,
    );
    return true;
  } catch (error) {
    if (error instanceof HloError) return false;
    throw error;
  }
}
