// The custom calls that the engine runs as plain HLO.
import { usableExpansion } from "../../custom-calls/index.js";
import type { Computation } from "../../ir/computation.js";
import type { Instruction } from "../../ir/instruction.js";
import type { Module } from "../../ir/module.js";

export type Expansions = ReadonlyMap<Instruction, Computation>;

/** In instructions. */
export const inliningBudget = (module: Module): number => 100_000 + 16 * module.instructionCount;

/**
 * Those in the module, and those in their expansions. A target may expand to itself, so the expansions stop at about
 * the inlining budget. `customCalls` has a key for each target that the user implements.
 */
export function expansionsIn(module: Module, customCalls: object): Expansions {
  const budget = inliningBudget(module);
  const expansions = new Map<Instruction, Computation>();
  const computations = new Set([module.entry]);
  let size = 0;
  for (const computation of computations) {
    for (const instr of computation.instructions()) {
      for (const callee of instr.callees) computations.add(callee);
      if (instr.opcode !== "custom-call" || Object.hasOwn(customCalls, instr.attrs.custom_call_target)) continue;
      const expansion = size < budget ? usableExpansion(module, instr) : undefined;
      if (!expansion) continue;
      expansions.set(instr, expansion);
      computations.add(expansion);
      size += expansion.size;
    }
  }
  return expansions;
}
