// Giving each NaN the interpreter's sign takes time, so it is done only where something may read that sign.
import type { Computation } from "../../ir/computation.js";
import { componentType, isFloat } from "../../ir/element-type.js";
import { changesTypeOfBits, type Instruction, operandsOf } from "../../ir/instruction.js";
import type { Module } from "../../ir/module.js";
import { arraysIn } from "../../ir/shape.js";
import type { Expansions } from "./expansions.js";

function readsBits(instr: Instruction): boolean {
  if (instr.opcode === "compare") return instr.attrs.type === "TOTALORDER";
  return instr.opcode === "topk" || changesTypeOfBits(instr);
}

const holdsFloats = ({ shape }: Instruction): boolean =>
  arraysIn(shape).some(({ type }) => isFloat(componentType(type)));

/** The instructions whose NaNs may reach a total order or be read as bits, as those of `shown` are. */
export function withVisibleNaNs(
  module: Module,
  expansions: Expansions,
  shown: readonly Instruction[] = [],
): Set<Instruction> {
  const visible = new Set<Instruction>();
  const add = (instructions: readonly Instruction[]): void => {
    for (const instr of instructions) if (!visible.has(instr) && holdsFloats(instr)) visible.add(instr);
  };
  add(shown);
  const calleesOf = (instr: Instruction): readonly Computation[] => {
    const expansion = expansions.get(instr);
    return expansion ? [expansion] : instr.callees;
  };
  // An expansion is no part of the module, so its computations do not know their callers.
  const callers = new Map<Computation, Instruction[]>([[module.entry, []]]);
  for (const computation of callers.keys()) {
    for (const instr of computation.instructions()) {
      const isOpaque = instr.opcode === "custom-call" && !expansions.has(instr);
      if (isOpaque || readsBits(instr)) add(operandsOf(instr));
      // It may convert its operands itself.
      if (instr.opcode === "compare" && readsBits(instr)) visible.add(instr);
      for (const callee of calleesOf(instr)) {
        if (!callers.has(callee)) callers.set(callee, []);
        callers.get(callee)!.push(instr);
      }
    }
  }
  const addSourcesOf = (instr: Instruction): void => {
    add(operandsOf(instr));
    add(calleesOf(instr).map((callee) => callee.root));
  };
  const entered = new Set<Computation>();
  for (const instr of visible) {
    addSourcesOf(instr);
    if (instr.opcode !== "parameter" || entered.has(instr.parent)) continue;
    entered.add(instr.parent);
    // A loop or a reduction also feeds a computation its own results.
    for (const caller of callers.get(instr.parent)!) addSourcesOf(caller);
  }
  return visible;
}
