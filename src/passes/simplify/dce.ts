import type { Computation } from "../../ir/computation.js";
import { operandsOf, type Instruction } from "../../ir/instruction.js";
import { definePass } from "../../rewrite/pass.js";
import { canChangeSignature, dropDeadParameters, dropDeadResults } from "./dead-interface.js";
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
  if (!instructions.some(isAsyncDone)) return;
  for (const instr of graph.postOrder().reverse()) if (graph.has(instr) && isAsyncDone(instr)) removeIfIdle(instr);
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
