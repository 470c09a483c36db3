import { vector } from "./forms.js";
import { type Constant, type Line, type Operand, type Register, instruction, isConstant, register } from "./machine.js";

/** In lines. Interleaved chains use a constant one after the other. */
const NEAR = 6;

/** Loads a constant into a register where it cannot be read from memory, or where that saves loading it again soon. */
export function loadConstants(lines: readonly Line[], groups: number): Line[] {
  const result: Line[] = [];
  const recent = new Map<Constant, { register: Register; usedAt: number }>();
  const isUsedSoonAfter = (constant: Constant, at: number): boolean =>
    lines.slice(at + 1, at + NEAR).some((line) => line.kind === "instruction" && line.operands.includes(constant));
  lines.forEach((line, at) => {
    if (line.kind === "label") recent.clear();
    if (line.kind === "label" || line.form.scheme !== "vex" || !line.operands.some(isConstant)) {
      result.push(line);
      return;
    }
    const operands = line.operands.map((operand, i): Operand => {
      if (!isConstant(operand)) return operand;
      const last = recent.get(operand);
      let own = last && at - last.usedAt < NEAR ? last.register : undefined;
      if (!own && line.form.layout[i] === "M" && !isUsedSoonAfter(operand, at)) return operand;
      if (!own) {
        own = register("vector");
        result.push(instruction(vector.move, [own, operand], groups));
      }
      recent.set(operand, { register: own, usedAt: at });
      return own;
    });
    result.push(instruction(line.form, operands, line.groups));
  });
  return result;
}
