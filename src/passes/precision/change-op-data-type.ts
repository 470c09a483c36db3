import { definePass, OPCODES, operandsOf, option, type Instruction } from "../../toolkit/index.js";
import { retypeWhere } from "./retype.js";
import { FLOAT_TYPES, handlesElements, isAffected, retypingOf } from "./retyping.js";

export const changeOpDataType = definePass({
  name: "change-op-data-type",
  summary: "Compute in another float type each op whose operands all have one type, for a backend that is slow in it.",
  options: {
    from: option.choice("the type of the operands", FLOAT_TYPES, "f16"),
    to: option.choice("the type to compute in", FLOAT_TYPES, "f32"),
    ops: option.list(option.choice("the opcodes to change; with none, all", OPCODES, "dot"), []),
  },
  exact: false,
  run(module, { from, to, ops }) {
    const retyping = retypingOf(from, to);
    const isChosen = (instr: Instruction): boolean =>
      (ops.length === 0 || ops.includes(instr.opcode)) &&
      instr.operands.length > 0 &&
      operandsOf(instr).every(({ shape }) => shape.type === from) &&
      handlesElements(instr) &&
      isAffected(retyping, instr);
    retypeWhere(module, retyping, isChosen);
  },
});
