// Walking the call graph while it is edited, and deciding who may share a computation.
import type { Computation } from "../../ir/computation.js";
import { copyComputation } from "../../ir/copy.js";
import type { Instruction } from "../../ir/instruction.js";
import { calleesFirst, isCalledBy, type Module } from "../../ir/module.js";
import type { Opcode } from "../../ir/ops/index.js";
import { dropDeadParameters } from "../simplify/dead-interface.js";
import { isEditable } from "../simplify/sweep.js";

/** XLA ties the computation of a fusion or an async op to that one instruction. */
export const ownsCallee = (site: Instruction): boolean => site.opcode === "fusion" || site.opcode === "async-start";

/** Whether it runs its callees as steps of the program, where others apply theirs to elements. */
export const isControlFlow = ({ opcode }: Instruction): boolean =>
  opcode === "call" || opcode === "while" || opcode === "conditional" || opcode === "async-start";

/** Such a computation must stay a single instruction. */
export const isAsyncWrapper = (graph: Computation): boolean => isCalledBy(graph, "async-start");

/** The computations that run once for each element of an array, and all that they call. */
export function embeddedComputations(module: Module): Set<Computation> {
  return new Set(calleesFirst(module.computations.filter((graph) => !graph.callers().every(isControlFlow))));
}

/** Visits each computation after one of its callers, and only if the visits so far have left it called. */
export function visitTopDown(module: Module, visit: (graph: Computation) => void): void {
  // An iterator over a Set also visits what is added meanwhile.
  const reached = new Set([module.entry, ...module.computations.filter((graph) => graph.callerCount === 0)]);
  for (const graph of reached) {
    visit(graph);
    for (const site of graph.callSites()) for (const callee of site.callees) reached.add(callee);
  }
}

/** The most instructions that the copies of one computation may add. */
export const MAX_GROWTH = 1_000_000;

/**
 * Offers `rewrite` each call site of one opcode that may be edited, and then those among the instructions it returns.
 * Going from the outside in copies each inlined instruction once, however deep the calls nest.
 */
export function rewriteCallSites<K extends Opcode>(
  module: Module,
  opcode: K,
  rewrite: (site: Instruction<K>) => readonly Instruction[] | void,
  maxGrowth = MAX_GROWTH,
): void {
  const isChosen = (instr: Instruction): instr is Instruction & Instruction<K> => instr.opcode === opcode;
  const sites = module.computations.flatMap((graph) => graph.callSites().filter(isChosen));
  if (sites.length === 0) return;
  const { version } = module;

  // Calls that fan out at every level would double the module with each.
  const sizeOf = expandedSizes(module, isChosen);
  const growth = new Map<Computation, number>();
  for (const site of sites) {
    for (const callee of site.callees) {
      const added = growth.get(callee);
      growth.set(callee, added === undefined ? 0 : added + sizeOf(callee));
    }
  }
  const isAffordable = (callee: Computation): boolean => (growth.get(callee) ?? 0) <= maxGrowth;

  visitTopDown(module, (graph) => {
    const pending = graph.callSites().filter(isChosen).reverse();
    if (pending.length === 0 || !isEditable(graph)) return;
    const before = graph.version;
    for (let site = pending.pop(); site; site = pending.pop()) {
      if (!graph.has(site) || !site.callees.every(isAffordable)) continue;
      for (const instr of rewrite(site)?.toReversed() ?? []) if (isChosen(instr)) pending.push(instr);
    }
    if (graph.version !== before) dropDeadFusionParameters(graph);
  });
  if (module.version !== version) tidyCallGraph(module);
}

/** XLA refuses a fusion with an unused parameter. */
function dropDeadFusionParameters(graph: Computation): void {
  if (isCalledBy(graph, "fusion")) dropDeadParameters(graph);
}

/** Drops what is no longer called, and gives each copy of a fusion or an async op a computation of its own. */
export function tidyCallGraph(module: Module): void {
  module.removeUnreachable();
  unshareCallees(module, ownsCallee);
}

/** Copies computations until those that the chosen sites call are called from nowhere else. */
export function unshareCallees(module: Module, isChosen: (site: Instruction) => boolean): void {
  const taken = new Set(module.computations.filter((graph) => !graph.callers().every(isChosen)));
  const take = (callee: Computation): Computation => {
    const own = taken.has(callee) ? copyComputation(callee) : callee;
    taken.add(own);
    return own;
  };
  visitTopDown(module, (graph) => {
    for (const site of graph.callSites()) if (isChosen(site)) graph.retarget(site, take);
  });
}

/** The site, calling copies of whatever it shared, so that its callees may be edited for it alone. */
export function withOwnCallees<I extends Instruction>(site: I): I {
  const seen = new Set<Computation>();
  return site.parent.retarget(site, (callee) => {
    const isShared = callee.callerCount > 1 || seen.has(callee);
    seen.add(callee);
    return isShared ? copyComputation(callee) : callee;
  });
}

/** For each computation, the sum of `weigh` over it and, once for each call, over what the chosen sites call. */
export function expandedSizes(
  module: Module,
  isChosen: (site: Instruction) => boolean,
  weigh = (graph: Computation): number => graph.size,
): (graph: Computation) => number {
  const sizes = new Map<Computation, number>();
  const sizeOf = (graph: Computation): number => sizes.get(graph) ?? weigh(graph);
  for (const graph of module.computations) {
    const callees = graph.callSites().flatMap((site) => (isChosen(site) ? site.callees : []));
    sizes.set(
      graph,
      callees.reduce((total, callee) => total + sizeOf(callee), weigh(graph)),
    );
  }
  return sizeOf;
}
