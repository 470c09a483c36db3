import { Builder } from "../../builder/builder.js";
import { operandsOf, type Instruction } from "../../ir/instruction.js";

/** XLA wants an async op to wrap one instruction, so that one becomes a call. Returns its copy in the callee. */
export function outline(instr: Instruction): Instruction {
  let copy = instr;
  instr.parent.replace(instr, () => {
    const call = new Builder(instr.parent).call(operandsOf(instr), ({ graph }, ...operands) => {
      return (copy = graph.clone(instr, { operands }));
    });
    return { result: call, heir: call };
  });
  return copy;
}
