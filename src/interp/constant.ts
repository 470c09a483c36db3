import { Computation } from "../ir/computation.js";
import { HloError, resultOrFault } from "../ir/error.js";
import { operandsOf, type Instruction } from "../ir/instruction.js";
import type { Literal } from "../ir/literal.js";
import { Module } from "../ir/module.js";
import { createContext, evaluateInstruction } from "./evaluate.js";

let nowhere: Module | undefined;

/** The evaluator wants a module, though an instruction that depends on its operands alone never looks at it. */
function emptyModule(): Module {
  const graph = new Computation("nothing");
  graph.setRoot(graph.emit("tuple", []));
  return new Module("constant", graph);
}

/**
 * The value of an instruction whose operands are constants, or a few steps from them, by the reference interpreter.
 * Nothing if it cannot run, or not within the limits.
 */
export function evaluateConstant(
  instr: Instruction,
  limits: { readonly maxSteps?: number; readonly maxMemory?: number } = {},
): Literal | undefined {
  nowhere ??= emptyModule();
  const context = createContext(nowhere, limits);
  const valueOf = (each: Instruction): Literal =>
    each.opcode === "constant" && each.attrs.literal
      ? each.attrs.literal
      : evaluateInstruction(each, operandsOf(each).map(valueOf), context);
  const value = resultOrFault(() => valueOf(instr));
  return value instanceof HloError ? undefined : value;
}
