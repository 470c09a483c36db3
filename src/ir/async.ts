// What the parser, the printer and the verifier all need to know about a chain of async ops.
import type { Instruction } from "./instruction.js";
import type { AnyOp } from "./ops/index.js";
import { findOp } from "./ops/index.js";

/** Whether `OP-start` means an `async-start` around this op, and not an op of its own. */
export const hasAsyncSugar = (op: AnyOp): boolean =>
  !op.traits.has("async") &&
  !findOp(`${op.opcode}-start`) &&
  op.opcode !== "unknown" &&
  op.opcode !== "parameter" &&
  op.opcode !== "constant";

/** The start of the chain that `instr` belongs to, if it is in a whole one. */
export function asyncStartOf(instr: Instruction): Instruction<"async-start"> | undefined {
  let link = instr;
  while (link.opcode === "async-update" || link.opcode === "async-done") link = link.operands[0];
  return link.opcode === "async-start" ? link : undefined;
}
