import type { Computation } from "../../ir/computation.js";
import { operandsOf, type Instruction } from "../../ir/instruction.js";
import { pick } from "../../ir/lists.js";
import { elementsOf, isArray, oneOrTuple } from "../../ir/shape.js";
import { definePass } from "../../rewrite/pass.js";
import {
  canChangeSignature,
  canNarrow,
  dropDeadParameters,
  dropDeadResults,
  elementsRead,
  renumberReaders,
} from "./dead-interface.js";
import { isEditable } from "./sweep.js";

export const dce = definePass({
  name: "dce",
  summary: "Remove unused instructions and computations, and the unused parameters and results of calls and fusions.",
  run(module) {
    module.removeUnreachable();
    const graphs = module.computations.filter(isEditable);
    // A dead result frees work in a callee, and a dead parameter frees work in a caller.
    for (const graph of graphs.toReversed()) {
      removeDeadInstructions(graph);
      if (canChangeSignature(graph)) dropDeadResults(graph);
    }
    for (const graph of graphs) if (canChangeSignature(graph)) dropDeadParameters(graph);
    module.removeUnreachable();
  },
});

function removeDeadInstructions(graph: Computation): void {
  const instructions = graph.instructions();
  graph.prune(instructions.filter((instr) => !instr.isUsed && !isShardingHint(instr)));
  for (const instr of instructions.reverse()) {
    if (instr.opcode === "opt-barrier" && graph.has(instr)) narrowBarrier(instr);
    if (isAsyncDone(instr) && graph.has(instr)) removeIfIdle(instr);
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
  if (kept.length === tuple.operands.length || !canNarrow(barrier) || tuple.annotations.sharding) return;
  const elements = pick(tuple.operands, kept);
  const shape = oneOrTuple(pick(elementsOf(barrier.shape), kept));
  const operands = kept.length === 1 ? elements : [graph.rebuild(tuple, { operands: elements, shape })];
  renumberReaders(graph.rebuild(barrier, { operands, shape }), kept);
  graph.prune([tuple, ...tuple.operands]);
}

/** An unused `Sharding` custom call still tells the partitioner about an operand that lives on. */
function isShardingHint(instr: Instruction): boolean {
  if (instr.opcode !== "custom-call" || instr.attrs.custom_call_target !== "Sharding") return false;
  return instr.operands.some((operand) => operand.opcode === "parameter" || !operand.hasOneUse);
}

const isAsyncDone = ({ opcode }: Instruction): boolean => opcode === "async-done" || opcode === "copy-done";

/** A start, its updates and its done go together or not at all. */
function removeIfIdle(done: Instruction): void {
  if (done.isUsed || done.isRoot) return;
  const chain = [done];
  let start = done;
  while (start.opcode !== "async-start" && start.opcode !== "copy-start") {
    const [previous] = operandsOf(start);
    if (!previous?.hasTrait("async") || !previous.hasOneUse) return;
    chain.push((start = previous));
  }
  if (chain.some((link) => link.hasSideEffect || link.hasControlEdges)) return;
  for (const link of chain) done.parent.remove(link);
  done.parent.prune(operandsOf(start));
}
