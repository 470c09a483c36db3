// A computation as a list of steps, with the point at which each value dies.
import type { Computation } from "../ir/computation.js";
import { operandsOf, type Instruction } from "../ir/instruction.js";
import type { Module } from "../ir/module.js";
import type { AnyKernel } from "./dispatch.js";

export interface Step {
  readonly instr: Instruction;
  /** The positions of its operands' steps. */
  readonly operands: readonly number[];
  /** The position of the last step that reads its value; past the end for the root. */
  lastUse: number;
  /** Looked up when the step first runs. */
  kernel: AnyKernel | undefined;
}

export interface Plan {
  readonly computation: Computation;
  readonly version: number;
  readonly steps: readonly Step[];
  readonly root: number;
  /** The position of each parameter's step, in the order of their numbers. */
  readonly parameters: readonly number[];
}

/** Steps come in the order in which the computation prints, so that printing and parsing keep the order of effects. */
export function makePlan(module: Module, computation: Computation): Plan {
  const positions = new Int32Array(computation.idLimit);
  const positionOf = (instr: Instruction): number => positions[instr.id]!;
  const steps: Step[] = [];
  for (const instr of module.executionOrder(computation)) {
    const operands = operandsOf(instr).map(positionOf);
    for (const operand of operands) steps[operand]!.lastUse = steps.length;
    positions[instr.id] = steps.length;
    steps.push({ instr, operands, lastUse: steps.length, kernel: undefined });
  }
  const root = positionOf(computation.root);
  steps[root]!.lastUse = steps.length;
  return { computation, version: computation.version, steps, root, parameters: computation.parameters.map(positionOf) };
}
