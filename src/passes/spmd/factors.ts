// An op's factors, as propagating and partitioning see them.
import {
  factorsOf,
  hasTargetTrait,
  isDynamic,
  newFactors,
  operandsOf,
  usableExpansion,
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

/** A custom call that only says where or how its operand lies has that operand's factors. Dynamic sizes are not split. */
export function splittableFactors(module: Module, instr: Instruction): Factors | undefined {
  if ([instr, ...operandsOf(instr)].some(({ shape }) => isDynamic(shape)) || instr.hasTrait("async")) return undefined;
  const passesOn =
    instr.opcode === "custom-call" &&
    instr.operands.length === 1 &&
    usableExpansion(module, instr)?.root.opcode === "parameter";
  if (!passesOn || instr.shape.type === "tuple") return factorsOf(instr);
  const factors = newFactors(instr.shape);
  return { operands: [factors], results: [factors] };
}
