import type { Computation } from "../../ir/computation.js";
import { HloError } from "../../ir/error.js";
import { operandsOf, type Instruction } from "../../ir/instruction.js";
import type { Module } from "../../ir/module.js";
import { applyRules, type Rule } from "../../rewrite/rule.js";
import { canChangeSignature, dropDeadParameters } from "./dead-interface.js";

/** An async op wraps exactly one instruction, and a backend matches a custom fusion by its form. */
export function isEditable(graph: Computation): boolean {
  const isFused = graph.callers().some((site) => site.opcode === "fusion");
  return isFused ? canChangeSignature(graph) : !graph.callers().some((site) => site.opcode === "async-start");
}

/** Rises when the computation changes, or one that it calls does. */
function latestVersion(graph: Computation): number {
  let latest = graph.version;
  for (const site of graph.callSites()) for (const callee of site.callees) latest = Math.max(latest, callee.version);
  return latest;
}

const lastSeen = new WeakMap<object, WeakMap<Computation, number>>();

/**
 * Edits each computation that may be edited, callees first. One that the same pass has already seen as it stands, and
 * left alone, is skipped. `settings` tells one configured pass from another.
 */
export function sweep(module: Module, settings: object, edit: (graph: Computation) => void): void {
  const seen = lastSeen.get(settings) ?? new WeakMap<Computation, number>();
  lastSeen.set(settings, seen);
  for (const graph of module.computations) {
    const [before, latest] = [graph.version, latestVersion(graph)];
    if (seen.get(graph) === latest || !isEditable(graph)) continue;
    try {
      edit(graph);
    } catch (error) {
      // In a module that does not verify, an ill-shaped instruction may stop an edit. The rest stays as it is.
      if (!(error instanceof HloError) || graph.instructions().every(isWellShaped)) throw error;
    }
    seen.set(graph, latest);
    // XLA refuses a fusion with an unused parameter.
    if (graph.version !== before && graph.callers().some((site) => site.opcode === "fusion")) dropDeadParameters(graph);
  }
}

export const sweepRules = (module: Module, settings: object, rules: readonly Rule[]): void =>
  sweep(module, settings, (graph) => applyRules(graph, rules));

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
