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
 * Nothing if it cannot run, or not within the limits. `given` holds values for instructions that are no constants.
 */
export function evaluateConstant(
  instr: Instruction,
  limits: { readonly maxSteps?: number; readonly maxMemory?: number } = {},
  given?: ReadonlyMap<Instruction, Literal>,
): Literal | undefined {
  nowhere ??= emptyModule();
  const context = createContext(nowhere, limits);
  const known = new Map(given);
  function valueOf(each: Instruction): Literal {
    if (each.opcode === "constant" && each.attrs.literal) return each.attrs.literal;
    const value = known.get(each) ?? evaluateInstruction(each, operandsOf(each).map(valueOf), context);
    known.set(each, value);
    return value;
  }
  const result = resultOrFault(() => valueOf(instr));
  return result instanceof HloError ? undefined : result;
}
