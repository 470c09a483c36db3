// Walking the call graph while it is edited, and deciding who may share a computation.
import { builderOf } from "../builder/builder.js";
import { Computation } from "../ir/computation.js";
import { copyComputation } from "../ir/copy.js";
import { operandShapes, operandsOf, type Instruction } from "../ir/instruction.js";
import { calleesFirst, Module } from "../ir/module.js";
import { isControlFlow, ownsCallee } from "./guards.js";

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

/** Makes a fusion a call of the same computation, which may then hold anything. */
export function fusionToCall(fusion: Instruction<"fusion">): void {
  const { calls } = fusion.attrs;
  const args = orderedArguments(fusion);
  fusion.parent.replace(fusion, (emit) => {
    const call = emit("call", args, { to_apply: calls }, fusion.shape);
    call.name = fusion.name;
    return { result: call, heir: call };
  });
}

/** The operands that a fusion's computation takes. Any further ones only order it, and get control edges instead. */
export function orderedArguments(fusion: Instruction<"fusion">): Instruction[] {
  const count = fusion.attrs.calls.parameterCount;
  for (const earlier of fusion.operands.slice(count)) fusion.parent.order(earlier, fusion);
  return fusion.operands.slice(0, count);
}

/** Puts an instruction in a computation of its own, and a call in its place. Returns its copy there. */
export function outline(instr: Instruction): Instruction {
  const b = builderOf(instr.parent);
  const callee = b.computation("callee", operandShapes(instr), ({ graph }, ...operands) =>
    graph.clone(instr, { operands }),
  );
  instr.parent.replace(instr, () => {
    const call = b.call(operandsOf(instr), callee);
    return { result: call, heir: call };
  });
  return callee.root;
}
