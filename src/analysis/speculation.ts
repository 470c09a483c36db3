// Running code that the program might not have run.
import { Computation } from "../ir/computation.js";
import type { Instruction } from "../ir/instruction.js";
import { Module } from "../ir/module.js";

/** A loop may never end, a collective waits for other devices, and a custom call may do anything. */
const isHarmless = (instr: Instruction): boolean =>
  instr.opcode !== "while" &&
  !instr.hasSideEffect &&
  !instr.hasTrait("barrier") &&
  !instr.hasTrait("async") &&
  !(instr.hasTrait("collective") && instr.operands.length > 0);

/** A test of whether running an instruction in vain costs only time. It knows the computations that exist now. */
export function speculationTest(module: Module): (instr: Instruction) => boolean {
  const harmless = new Set<Computation>();
  const canSpeculate = (instr: Instruction): boolean =>
    isHarmless(instr) && instr.callees.every((callee) => harmless.has(callee));
  for (const graph of module.computations) if (graph.instructions().every(canSpeculate)) harmless.add(graph);
  return canSpeculate;
}
