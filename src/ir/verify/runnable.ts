import type { Computation } from "../computation.js";
import { HloError } from "../error.js";
import { operandShapes } from "../instruction.js";
import type { Module } from "../module.js";

/** Refuses what verifies, as it does in XLA, but has no meaning to run. */
export function ensureRunnable(module: Module, computation: Computation): void {
  for (const instr of computation.instructions()) {
    try {
      instr.op.declaration.checkRunnable?.(operandShapes(instr), instr.anyAttrs);
    } catch (error) {
      throw error instanceof HloError ? module.errorAt(instr, error) : error;
    }
  }
}
