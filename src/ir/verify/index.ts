import type { Computation } from "../computation.js";
import { HloError } from "../error.js";
import { operandsOf, type Instruction } from "../instruction.js";
import type { Module } from "../module.js";
import { ensureParameters, ensureShape } from "../ops/constraints.js";

/** Throws an `HloError` for the first fault, with the rest in its `others`. Float precisions may mix, as in XLA's tests. */
export function verifyModule(module: Module): void {
  module.settleNames();
  const faults: HloError[] = [];
  const check = (instr: Instruction, test: (instr: Instruction) => void): void => {
    try {
      test(instr);
    } catch (error) {
      if (!(error instanceof HloError)) throw error;
      faults.push(module.errorAt(instr, error.message));
    }
  };
  for (const computation of module.computations) {
    for (const instr of computation.instructions()) check(instr, checkShape);
    const cyclic = findCycle(computation);
    if (cyclic) faults.push(module.errorAt(cyclic, "it depends on itself"));
  }
  check(module.entry.root, ({ shape }) => {
    const { parameters, result } = module.header.entryLayout;
    ensureParameters(module.entry.signature, parameters, "by entry_computation_layout, the entry");
    ensureShape(shape, result, "by entry_computation_layout, the root");
  });

  const [first, ...others] = faults;
  if (!first) return;
  const { line, column, sourceLine = "" } = first;
  throw new HloError(first.message, line && column ? { line, column, sourceLine } : undefined, others);
}

function checkShape(instr: Instruction): void {
  instr.op.resultShape(
    operandsOf(instr).map(({ shape }) => shape),
    instr.anyAttrs,
    instr.shape,
  );
}

function findCycle(computation: Computation): Instruction | undefined {
  const done = new Uint8Array(computation.idLimit);
  const isPending = (input: Instruction): boolean => done[input.id] === 0;
  for (const instr of computation.schedule()) {
    if (operandsOf(instr).some(isPending) || instr.controlPredecessors.some(isPending)) return instr;
    done[instr.id] = 1;
  }
}
