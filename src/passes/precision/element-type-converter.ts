import type { Computation, Emit, Replacement } from "../../ir/computation.js";
import { ELEMENT_TYPES, isFloat, type ElementType } from "../../ir/element-type.js";
import { convertLike } from "../../ir/emit.js";
import { operandsOf, type Instruction } from "../../ir/instruction.js";
import { arraysIn, isArray, mapArrays, withType, type Shape } from "../../ir/shape.js";
import { option } from "../../rewrite/options.js";
import { definePass } from "../../rewrite/pass.js";

const FLOAT_TYPES = ELEMENT_TYPES.filter(isFloat);

export const elementTypeConverter = definePass({
  name: "element_type_converter",
  summary: "Compute in one float type what the module computes in another, keeping every shape seen from outside.",
  options: {
    from: option.choice("the type to stop computing in", FLOAT_TYPES, "bf16"),
    to: option.choice("the type to compute in", FLOAT_TYPES, "f32"),
  },
  exact: () => false,
  run(module, { from, to }) {
    if (from === to) return;
    for (const graph of module.computations) {
      if (isBoundToItsCaller(graph)) continue;
      for (const instr of graph.instructions()) {
        if (graph.has(instr) && computesIn(instr, from)) graph.replace(instr, (emit) => retype(instr, emit, from, to));
      }
    }
  },
});

/** XLA wants an async op to wrap a single instruction, so there is no room for converts. */
const isBoundToItsCaller = (graph: Computation): boolean =>
  graph.callers().some((site) => site.opcode === "async-start");

const holds = (shape: Shape, type: ElementType): boolean =>
  isArray(shape) ? shape.type === type : arraysIn(shape).some((array) => array.type === type);

/** An op that calls a computation is converted inside it. */
function computesIn(instr: Instruction, type: ElementType): boolean {
  if (instr.hasTrait("type-agnostic") || instr.callees.length > 0) return false;
  return holds(instr.shape, type) || operandsOf(instr).some(({ shape }) => holds(shape, type));
}

function retype(instr: Instruction, emit: Emit, from: ElementType, to: ElementType): Replacement {
  const retyped = (shape: Shape): Shape =>
    mapArrays(shape, (array) => (array.type === from ? withType(array, to) : array));
  const operands = operandsOf(instr).map((operand) => convertLike(emit, operand, retyped(operand.shape)));
  const heir = instr.parent.clone(instr, { operands, shape: retyped(instr.shape) });
  return { result: convertLike(emit, heir, instr.shape), heir };
}
