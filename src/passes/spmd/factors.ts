// An op's factors, as propagating and partitioning see them.
import {
  at,
  elementsOf,
  factorsOf,
  hasTargetTrait,
  isDynamic,
  newFactors,
  operandShapes,
  operandsOf,
  sameList,
  usableExpansion,
  type ArrayFactors,
  type Factors,
  type Instruction,
  type Module,
} from "../../toolkit/index.js";

export const isMarker = (module: Module, instr: Instruction): boolean =>
  hasTargetTrait(module, instr, "sharding-marker");

/** Whether it costs about as much to run again as its result costs to read. */
export const isCheap = (instr: Instruction): boolean =>
  instr.hasTrait("elementwise") ||
  (instr.hasTrait("data-movement") && !instr.hasTrait("costly") && !instr.hasTrait("collective"));

/** JAX says of its calls to linear algebra how many leading dimensions count independent matrices. */
function batchFactors(call: Instruction): Factors | undefined {
  const whole = factorsOf(call);
  const count = Number(call.frontendAttributes?.get("num_batch_dims") ?? 0);
  if (!whole || !(count > 0)) return whole;
  const shapes = [...operandShapes(call), ...elementsOf(call.shape)];
  const batch = newFactors(at(shapes, 0)).slice(0, count);
  const sizes = at(shapes, 0).dims.slice(0, count);
  if (!shapes.every(({ dims }) => sameList(dims.slice(0, count), sizes))) return whole;
  const batched = (array: ArrayFactors): ArrayFactors => [...batch, ...array.slice(count)];
  return { operands: whole.operands.map(batched), results: whole.results.map(batched) };
}

/** A custom call that only says where or how its operand lies has that operand's factors. Dynamic sizes are not split. */
export function splittableFactors(module: Module, instr: Instruction): Factors | undefined {
  if ([instr, ...operandsOf(instr)].some(({ shape }) => isDynamic(shape)) || instr.hasTrait("async")) return undefined;
  if (instr.opcode !== "custom-call" || instr.operands.length === 0) return factorsOf(instr);
  const passesOn = instr.operands.length === 1 && usableExpansion(module, instr)?.root.opcode === "parameter";
  if (!passesOn || instr.shape.type === "tuple") return batchFactors(instr);
  const factors = newFactors(instr.shape);
  return { operands: [factors], results: [factors] };
}
