import { operandShapes, runsCallees, type Instruction } from "../ir/instruction.js";
import { aligned, wholeFactors, type Factors } from "../ir/ops/factors.js";
import { elementsOf, isArray } from "../ir/shape.js";

/**
 * Which dimensions of an instruction's operands and results go together. Nothing for one that takes or gives anything
 * but arrays, or that runs a callee: what holds there is said by what is inside.
 */
export function factorsOf(instr: Instruction): Factors | undefined {
  const operands = operandShapes(instr);
  const results = elementsOf(instr.shape);
  if (instr.opcode === "tuple" || runsCallees(instr) || ![...operands, ...results].every(isArray)) return undefined;
  const declared = instr.op.declaration.factors?.(operands, instr.anyAttrs, results);
  if (declared) return declared;
  if (instr.hasTrait("elementwise") || instr.hasTrait("identity")) return aligned(operands, results);
  return { operands: operands.map(wholeFactors), results: results.map(wholeFactors) };
}
