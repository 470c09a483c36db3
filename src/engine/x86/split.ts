import { vector } from "./forms.js";
import { type Line, type Register, instruction, isRegister, register } from "./machine.js";

/** In lines. */
const NEAR = 10;

/**
 * A vector that is used soon and again much later becomes two. If registers are short, only the later uses then wait
 * for the stack.
 */
export function splitLongLives(lines: readonly Line[], groups: number): readonly Line[] {
  const writtenAt = new Map<Register, number>();
  const nearUntil = new Map<Register, number>();
  const copies = new Map<Register, Register>();
  lines.forEach((line, at) => {
    if (line.kind === "label") return;
    for (const source of line.sources) {
      const until = nearUntil.get(source);
      if (until === undefined || copies.has(source)) continue;
      if (at - until <= NEAR) nearUntil.set(source, at);
      else if (until > writtenAt.get(source)!) copies.set(source, register("vector"));
    }
    const { target } = line;
    if (target?.bank !== "vector" || target.isVariable) return;
    writtenAt.set(target, at);
    nearUntil.set(target, at);
    copies.delete(target);
  });
  if (copies.size === 0) return lines;
  const result: Line[] = [];
  lines.forEach((line, at) => {
    if (line.kind === "label") {
      result.push(line);
      return;
    }
    const operands = line.operands.map((operand) =>
      isRegister(operand) && at > nearUntil.get(operand)! ? (copies.get(operand) ?? operand) : operand,
    );
    result.push(instruction(line.form, operands, line.groups));
    const { target } = line;
    const copy = target && writtenAt.get(target) === at && copies.get(target);
    if (copy) result.push(instruction(vector.store, [copy, target], groups));
  });
  return result;
}
