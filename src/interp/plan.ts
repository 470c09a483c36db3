// A computation as a list of steps, with the point at which each value dies.
import type { Computation } from "../ir/computation.js";
import { operandsOf, predecessorsOf, type Instruction } from "../ir/instruction.js";
import { sameList } from "../ir/lists.js";
import type { Module } from "../ir/module.js";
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

/** Puts off each `recv-done` until nothing else can run, so that a ring of devices sends before it waits. */
function receivingLast(order: Instruction[], idLimit: number): Instruction[] {
  if (!order.some((instr) => instr.opcode === "recv-done" && !instr.attrs.is_host_transfer)) return order;
  const waits = new Int32Array(idLimit);
  for (const instr of order) {
    const before = predecessorsOf(instr).reduce((most, { id }) => Math.max(most, waits[id]!), 0);
    waits[instr.id] = before + Number(instr.opcode === "recv-done");
  }
  return order.toSorted((a, b) => waits[a.id]! - waits[b.id]!);
}

/** Steps come in the order in which the computation prints, so that printing and parsing keep the order of effects. */
export function makePlan(module: Module, computation: Computation): Plan {
  ensureRunnable(module, computation);
  const printed = module.executionOrder(computation);
  const order = module.header.isScheduled ? printed : receivingLast(printed, computation.idLimit);
  const positions = new Int32Array(computation.idLimit);
  order.forEach((instr, position) => (positions[instr.id] = position));
  const positionOf = (instr: Instruction): number => positions[instr.id]!;
  const root = positionOf(computation.root);

  // Going backwards, the first use of a value that we meet is its last.
  const isNeededLater = new Uint8Array(order.length);
  isNeededLater[root] = 1;
  const steps = order.toReversed().map((instr) => {
    const operands = operandsOf(instr).map(positionOf);
    const lastUses = [positionOf(instr), ...operands].filter(
      (value) => !isNeededLater[value] && (isNeededLater[value] = 1),
    );
    return makeStep(instr, operands, sameList(lastUses, operands) ? operands : lastUses);
  });
  const parameters = computation.parameters.map(positionOf);
  return { computation, version: computation.version, steps: steps.reverse(), root, parameters };
}
