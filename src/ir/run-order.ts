import type { Computation } from "./computation.js";
import { predecessorsOf, type Instruction } from "./instruction.js";
import type { Module } from "./module.js";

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

/** The order in which a computation runs. It follows the print, so that printing and parsing keep the order of effects. */
export function runOrder(module: Module, computation: Computation): Instruction[] {
  const printed = module.executionOrder(computation);
  return module.header.isScheduled ? printed : receivingLast(printed, computation.idLimit);
}
