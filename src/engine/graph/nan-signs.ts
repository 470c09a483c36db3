// Giving each NaN the interpreter's sign takes time, so it is done only where something may read that sign.
import type { Computation } from "../../ir/computation.js";
import { componentType, isFloat } from "../../ir/element-type.js";
import { type Instruction, operandsOf } from "../../ir/instruction.js";
import type { Module } from "../../ir/module.js";
import { arraysIn } from "../../ir/shape.js";

function readsBits(instr: Instruction): boolean {
  if (instr.opcode === "compare") return instr.attrs.type === "TOTALORDER";
  if (instr.opcode === "custom-call") return instr.attrs.custom_call_target === "TopK";
  if (instr.opcode === "bitcast") return instr.type !== instr.operands[0].type;
  return instr.opcode === "topk" || instr.opcode === "bitcast-convert";
}

const holdsFloats = ({ shape }: Instruction): boolean =>
  arraysIn(shape).some(({ type }) => isFloat(componentType(type)));

/** The instructions whose NaNs may reach a total order or be read as bits. */
export function withVisibleNaNs(module: Module): Set<Instruction> {
  const visible = new Set<Instruction>();
  const add = (instructions: readonly Instruction[]): void => {
    for (const instr of instructions) if (!visible.has(instr) && holdsFloats(instr)) visible.add(instr);
  };
  for (const computation of module.computations) {
    for (const instr of computation.instructions()) if (readsBits(instr)) add(operandsOf(instr));
  }
  const addSourcesOf = (instr: Instruction): void => {
    add(operandsOf(instr));
    add(instr.callees.map((callee) => callee.root));
  };
  const entered = new Set<Computation>();
  for (const instr of visible) {
    addSourcesOf(instr);
    if (instr.opcode !== "parameter" || entered.has(instr.parent)) continue;
    entered.add(instr.parent);
    // A loop or a reduction also feeds a computation its own results.
    for (const caller of instr.parent.callers()) addSourcesOf(caller);
  }
  return visible;
}
