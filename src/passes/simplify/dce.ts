import {
  canUnwrap,
  definePass,
  dropDeadParameters,
  dropDeadResults,
  elementsRead,
  hasTargetTrait,
  isArray,
  isEditable,
  isSharded,
  narrowResults,
  narrowTuple,
  operandsOf,
  type Computation,
  type Instruction,
  type Module,
} from "../../toolkit/index.js";

export const dce = definePass({
  name: "dce",
  summary: "Remove unused instructions and computations, and the unused parameters and results of calls and fusions.",
  run(module) {
    module.removeUnreachable();
    const graphs = module.computations.filter(isEditable);
    // A dead result frees work in a callee, and a dead parameter frees work in a caller.
    for (const graph of graphs.toReversed()) {
      removeDeadInstructions(module, graph);
      dropDeadResults(graph);
    }
    for (const graph of graphs) dropDeadParameters(graph);
    module.removeUnreachable();
  },
});

function removeDeadInstructions(module: Module, graph: Computation): void {
  const instructions = graph.instructions();
  graph.prune(instructions.filter((instr) => !instr.isUsed && !isShardingHint(module, instr)));
  for (const instr of instructions.reverse()) {
    if (instr.opcode === "opt-barrier" && graph.has(instr)) narrowBarrier(instr);
    if (instr.async?.role === "done" && graph.has(instr)) removeIfIdle(instr);
  }
}

/** Drops the elements that exist only to pass through a barrier. One with another user is still ordered by it. */
function narrowBarrier(barrier: Instruction<"opt-barrier">): void {
  const [tuple] = barrier.operands;
  const graph = barrier.parent;
  const read = new Set(elementsRead([barrier]));
  if (tuple.opcode !== "tuple" || !tuple.hasOneUse || read.size === 0 || tuple.hasControlEdges) return;
  const isNeeded = (element: Instruction, i: number): boolean =>
    read.has(i) || !element.hasOneUse || element.hasSideEffect || element.hasControlEdges || !isArray(element.shape);
  const kept = tuple.operands.flatMap((element, i) => (isNeeded(element, i) ? [i] : []));
  if (kept.length === tuple.operands.length || !canUnwrap(barrier) || isSharded(tuple)) return;
  // The tuple is now narrower than the barrier that it feeds, until that follows.
  const narrowed = narrowTuple(tuple, kept);
  narrowResults(barrier, kept, { operands: kept.length === 1 ? narrowed.operands : [narrowed] });
  graph.prune([narrowed, ...tuple.operands]);
}

/** An unused `Sharding` custom call still tells the partitioner about an operand that lives on. */
function isShardingHint(module: Module, instr: Instruction): boolean {
  if (!hasTargetTrait(module, instr, "constrains-operand")) return false;
  return operandsOf(instr).some((operand) => operand.opcode === "parameter" || !operand.hasOneUse);
}

/** A start, its updates and its done go together or not at all. */
function removeIfIdle(done: Instruction): void {
  if (done.isUsed || done.isRoot) return;
  const chain = [done];
  let start = done;
  while (start.async?.role !== "start") {
    const [previous] = operandsOf(start);
    if (!previous?.hasTrait("async") || !previous.hasOneUse) return;
    start = previous;
    chain.push(start);
  }
  if (chain.some((link) => link.hasSideEffect || link.hasControlEdges)) return;
  for (const link of chain) done.parent.remove(link);
  done.parent.prune(chain.flatMap(operandsOf));
}
