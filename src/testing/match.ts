import { operandsOf, type Instruction } from "../ir/instruction.js";
import type { Opcode } from "../ir/ops/index.js";
import { printInstruction } from "../ir/print/instruction.js";
import { Pattern, type Operand } from "../rewrite/pattern.js";

/** Gives what `pattern` captures in `instr`, or throws an error that shows where the two part ways. */
export function expectMatch<K extends Opcode, C extends object>(instr: Instruction, pattern: Pattern<K, C>): C {
  const captures = pattern.capturesOf(instr);
  if (captures) return captures;
  const [culprit, reason] = explain(instr, pattern);
  throw new Error(
    [
      `expected ${describePattern(pattern)}`,
      `     got ${describeGraph(instr, pattern)}`,
      printInstruction(culprit, { metadata: false, largeConstants: false }),
      `  ${reason}`,
    ].join("\n"),
  );
}

const partsOf = (pattern: Operand): readonly Operand[] | undefined =>
  pattern instanceof Pattern ? pattern.operands : undefined;
const opcodesOf = (pattern: Operand): readonly string[] | undefined =>
  pattern instanceof Pattern ? pattern.opcodes : undefined;

function describePattern(pattern: Operand): string {
  if (typeof pattern === "string") return pattern;
  const [head, parts] = [opcodesOf(pattern)?.join("|") ?? "_", partsOf(pattern)];
  return parts ? `${head}(${parts.map(describePattern).join(", ")})` : head;
}

/** As deep as the pattern goes. */
function describeGraph(instr: Instruction, pattern: Operand | undefined): string {
  if (!pattern || typeof pattern === "string") return `%${instr.name}`;
  const parts = partsOf(pattern);
  const operands = operandsOf(instr).map((operand, i) => describeGraph(operand, parts?.[i]));
  return `${instr.opcode}(${operands.join(", ")})`;
}

/** The innermost instruction that fails its own part of the pattern, and why. */
function explain(instr: Instruction, pattern: Operand): [Instruction, string] {
  const [opcodes, parts, operands] = [opcodesOf(pattern), partsOf(pattern), operandsOf(instr)];
  if (opcodes && !opcodes.includes(instr.opcode)) return [instr, `is ${instr.opcode}, not ${opcodes.join(" or ")}`];
  if (parts && parts.length !== operands.length) return [instr, `has ${operands.length} operands, not ${parts.length}`];
  for (const [i, operand] of operands.entries()) {
    const part = parts?.[i];
    if (part instanceof Pattern && !part.capturesOf(operand)) return explain(operand, part);
  }
  return [instr, "has the right opcodes, but fails a guard, or a repeated name stands for different instructions"];
}
