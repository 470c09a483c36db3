// The element types that a backend computes in. It may store, move and convert any other.
import {
  arraysIn,
  definePass,
  ELEMENT_TYPES,
  holdsEveryValue,
  isFloat,
  option,
  typeInfo,
  type ElementType,
  type Instruction,
} from "../../../toolkit/index.js";
import { retypeWhere } from "../../precision/retype.js";
import { handlesElements, isAffected, shapesAround, type Retyping } from "../../precision/retyping.js";

export const TYPES = option.list(
  option.choice("the types that it computes in; by default all", ELEMENT_TYPES, "f32"),
  [],
);

const computes = (instr: Instruction): boolean => handlesElements(instr) && !instr.hasTrait("data-movement");

export function illegalTypeIn(instr: Instruction, types: readonly ElementType[]): ElementType | undefined {
  if (types.length === 0 || !computes(instr)) return undefined;
  const arrays = shapesAround(instr).flatMap(arraysIn);
  return arrays.find(({ type }) => type !== "pred" && !types.includes(type))?.type;
}

/** For a float, one that holds all its values. A long sum needs f32, so that is the first choice. */
function standInFor(type: ElementType, types: readonly ElementType[]): ElementType {
  if (!isFloat(type) || types.includes(type)) return type;
  const wider = types.filter((each) => holdsEveryValue(each, type));
  return wider.includes("f32") ? "f32" : (wider.sort((a, b) => typeInfo[b].bits - typeInfo[a].bits)[0] ?? type);
}

export const floatWidener = definePass({
  name: "float-widener",
  summary: "Compute each op on other floats in one of these types, with converts around it.",
  options: { types: TYPES },
  exact: false,
  run(module, { types }) {
    const standIns = new Map(ELEMENT_TYPES.map((type) => [type, standInFor(type, types)]));
    const retyping: Retyping = { typeOf: (type) => standIns.get(type) ?? type, narrows: false, accumulates: false };
    retypeWhere(module, retyping, (instr) => computes(instr) && isAffected(retyping, instr));
  },
});
