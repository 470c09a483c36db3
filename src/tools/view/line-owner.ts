import { isSugared } from "../../ir/async.js";
import type { Instruction } from "../../ir/instruction.js";

/** The instruction in whose line `instr` is printed: itself, or the async start that wraps it, as `negate-start`. */
export function ownerOfLine(instr: Instruction): Instruction {
  const sites = isSugared(instr.parent) ? instr.parent.callers() : [];
  const [start = instr] = sites.every(({ callKind }) => callKind === "async") ? sites : [];
  return start;
}
