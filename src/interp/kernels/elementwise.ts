import { byteWidth, integerType, typeInfo, workingType } from "../../ir/element-type.js";
import type { Instruction } from "../../ir/instruction.js";
import { at } from "../../ir/lists.js";
import { arrayLiteral, bytesOf, type ArrayLiteral } from "../../ir/literal.js";
import { holdsPayload } from "../../ir/nan-payloads.js";
import { asArray, withType } from "../../ir/shape.js";
import { converted, mapElements } from "../map-elements.js";
import { comparison, laneOperation, type ElementwiseOpcode } from "../scalar/operations.js";
import { copyOf, wordsOf, wordsPerElement } from "../strided.js";

const SIGN_BIT = 1 << 31;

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

/** Sets the sign bits of floats that are stored as such, and leaves all the other bits. */
function withSigns([x]: readonly ArrayLiteral[], { opcode }: Instruction): ArrayLiteral {
  const result = copyOf(x!);
  const words = wordsOf(result);
  const step = wordsPerElement(result);
  const cleared = opcode === "abs" ? SIGN_BIT : 0;
  for (let i = step - 1; i < words.length; i += step) words[i] = (words[i]! | cleared) ^ SIGN_BIT;
  return result;
}

/** Lanes make such a NaN quiet, which moves it in the total order. */
export const holdsSignallingNaN = (array: ArrayLiteral): boolean => holdsPayload(array, "signalling");

/** Integers in the total order of the floats: a negative one has all its other bits flipped. */
export function orderKeys(floats: ArrayLiteral): ArrayLiteral {
  const type = integerType("signed", typeInfo[floats.shape.type].bits);
  const keys = arrayLiteral(withType(floats.shape, type));
  const bytes = bytesOf(keys);
  bytes.set(bytesOf(floats));
  const width = byteWidth(type);
  for (let top = width - 1; top < bytes.length; top += width) {
    if (bytes[top]! < 0x80) continue;
    for (let i = top - width + 1; i <= top; i++) bytes[i]! ^= i === top ? 0x7f : 0xff;
  }
  return keys;
}

function totalComparison(instr: Instruction<"compare">): ElementwiseKernel {
  const onLanes = laneOperation(instr);
  return (operands, { shape }) => {
    if (!operands.some(holdsSignallingNaN)) return mapElements(onLanes, operands, asArray(shape));
    const [x, y] = instr.operands;
    const type = x.type === y.type ? x.type : workingType(x.type, y.type);
    const keys = operands.map((operand) => orderKeys(converted(operand, type)));
    return mapElements(comparison(at(keys, 0).shape.type, { ...instr.attrs, type: "SIGNED" }), keys, asArray(shape));
  };
}

type ElementwiseKernel = (operands: readonly ArrayLiteral[], instr: Instruction) => ArrayLiteral;

const unchanged: ElementwiseKernel = ([x]) => x!;

export function elementwiseKernel(instr: Instruction<ElementwiseOpcode>): ElementwiseKernel {
  if (instr.opcode === "select") return select;
  if (instr.opcode === "convert" && instr.operands[0].type === instr.type) return unchanged;
  if (instr.opcode === "compare" && instr.attrs.type === "TOTALORDER") return totalComparison(instr);
  const isNative = (instr.type === "f32" || instr.type === "f64") && instr.operands[0].type === instr.type;
  if (isNative && (instr.opcode === "negate" || instr.opcode === "abs")) return withSigns;
  const operation = laneOperation(instr);
  return (operands, { shape }) => mapElements(operation, operands, asArray(shape));
}
