// Which operands an instruction can write its result over.
import { hasTargetTrait } from "../../custom-calls/index.js";
import type { Computation } from "../../ir/computation.js";
import { operandsOf, type Instruction } from "../../ir/instruction.js";
import type { Module } from "../../ir/module.js";
import { deviceBytes } from "../../ir/shape.js";

const keepsPositions = ({ opcode, op }: Instruction): boolean =>
  op.traits.has("elementwise") || opcode === "reshape" || opcode === "bitcast";

/** For each parameter, whether an element is read only for the result's element at the same place. */
function readsInPlace(fused: Computation): boolean[] {
  const inPlace = new Set<Instruction>();
  for (const instr of fused.postOrder().toReversed())
    if (instr.users().every((user) => keepsPositions(user) && inPlace.has(user))) inPlace.add(instr);
  return fused.parameters.map((parameter) => inPlace.has(parameter));
}

export function overwritableOperands(module: Module, instr: Instruction): boolean[] {
  const fits = operandsOf(instr).map(
    ({ shape }) => shape.type === instr.shape.type && deviceBytes(shape) === deviceBytes(instr.shape),
  );
  if (instr.opcode === "fusion" && fits.includes(true))
    return readsInPlace(instr.attrs.calls).map((isInPlace, i) => isInPlace && fits[i] === true);
  return keepsPositions(instr) || hasTargetTrait(module, instr, "sharding-marker") ? fits : [];
}
