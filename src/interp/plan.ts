// A computation as a list of steps, with the point at which each value dies.
import type { Computation } from "../ir/computation.js";
import { operandsOf, type Instruction } from "../ir/instruction.js";
import { sameList } from "../ir/lists.js";
import type { Module } from "../ir/module.js";
import { runOrder } from "../ir/run-order.js";
import { elementCount } from "../ir/shape.js";
import { ensureRunnable } from "../ir/verify/runnable.js";
import type { AnyKernel } from "./dispatch.js";
import { exposesOperands } from "./overwriting.js";

export interface Step {
  readonly instr: Instruction;
  /** The positions of its operands' steps. */
  readonly operands: readonly number[];
  /** The positions of the values that nothing reads after it. */
  readonly lastUses: readonly number[];
  /** How many elements it works on, if it runs a kernel. */
  readonly work: number;
  readonly exposesOperands: boolean;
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

export function makeStep(instr: Instruction, operands: readonly number[], lastUses: readonly number[]): Step {
  const work = instr.hasTrait("type-agnostic") ? 0 : Math.abs(elementCount(instr.shape));
  return { instr, operands, lastUses, work, exposesOperands: exposesOperands(instr), kernel: undefined };
}

export function makePlan(module: Module, computation: Computation): Plan {
  ensureRunnable(module, computation);
  const order = runOrder(module, computation);
  const positions = new Int32Array(computation.idLimit);
  order.forEach((instr, position) => (positions[instr.id] = position));
  return planInOrder(computation, order, (instr) => positions[instr.id]!);
}

/** `order` may hold steps that stand in for several instructions, whose operands `inputsOf` then gives. */
export function planInOrder(
  computation: Computation,
  order: readonly Instruction[],
  positionOf: (instr: Instruction) => number,
  inputsOf = operandsOf,
): Plan {
  const root = positionOf(computation.root);

  // Going backwards, the first use of a value that we meet is its last.
  const isNeededLater = new Uint8Array(order.length);
  isNeededLater[root] = 1;
  const steps = order.toReversed().map((instr) => {
    const operands = inputsOf(instr).map(positionOf);
    const lastUses = [positionOf(instr), ...operands].filter(
      (value) => !isNeededLater[value] && (isNeededLater[value] = 1),
    );
    return makeStep(instr, operands, sameList(lastUses, operands) ? operands : lastUses);
  });
  const parameters = computation.parameters.map(positionOf);
  return { computation, version: computation.version, steps: steps.reverse(), root, parameters };
}
