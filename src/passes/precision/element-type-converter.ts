import { definePass, ELEMENT_TYPES, isFloat, option, type ElementType, type Instruction } from "../../toolkit/index.js";
import { handlesElements, involves, reducesAcrossDevices, retypeWhere } from "./retype.js";

const FLOAT_TYPES = ELEMENT_TYPES.filter(isFloat);

export const elementTypeConverter = definePass({
  name: "element_type_converter",
  summary: "Compute in one float type what the module computes in another, keeping every shape seen from outside.",
  options: {
    from: option.choice("the type to stop computing in", FLOAT_TYPES, "bf16"),
    to: option.choice("the type to compute in", FLOAT_TYPES, "f32"),
  },
  exact: false,
  run(module, { from, to }) {
    if (from !== to) retypeWhere(module, from, to, (instr) => computesIn(instr, from));
  },
});

/** An op that calls a computation is converted inside it, but a collective's reducer must stay one op. */
const computesIn = (instr: Instruction, type: ElementType): boolean =>
  handlesElements(instr) && (instr.callees.length === 0 || reducesAcrossDevices(instr)) && involves(instr, type);
