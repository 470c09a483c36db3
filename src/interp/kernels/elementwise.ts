import type { Instruction } from "../../ir/instruction.js";
import { arrayLiteral, type ArrayLiteral } from "../../ir/literal.js";
import { asArray } from "../../ir/shape.js";
import { converted, mapElements } from "../map-elements.js";
import { laneOperation, type ElementwiseOpcode } from "../scalar/operations.js";
import { wordsOf, wordsPerElement } from "../strided.js";

/** Chooses among bits, not among decoded values, so that NaN payloads survive. */
function select([predicate, ...choices]: readonly ArrayLiteral[], { type, shape }: Instruction): ArrayLiteral {
  const [onTrue, onFalse] = choices.map((choice) => converted(choice, type));
  if (predicate!.shape.dims.length === 0) return predicate!.data[0] ? onTrue! : onFalse!;
  const result = arrayLiteral(asArray(shape));
  const out = wordsOf(result);
  const chooser = wordsOf(predicate!);
  const x = wordsOf(onTrue!);
  const y = wordsOf(onFalse!);
  const shift = Math.log2(wordsPerElement(result));
  for (let i = 0; i < out.length; i++) {
    // A mask, since a branch on real data could not be predicted.
    const mask = -chooser[i >>> shift]!;
    out[i] = (x[i]! & mask) | (y[i]! & ~mask);
  }
  return result;
}

type ElementwiseKernel = (operands: readonly ArrayLiteral[], instr: Instruction) => ArrayLiteral;

const unchanged: ElementwiseKernel = ([x]) => x!;

export function elementwiseKernel(instr: Instruction<ElementwiseOpcode>): ElementwiseKernel {
  if (instr.opcode === "select") return select;
  if (instr.opcode === "convert" && instr.operands[0].type === instr.type) return unchanged;
  const operation = laneOperation(instr);
  return (operands, { shape }) => mapElements(operation, operands, asArray(shape));
}
