import { byteWidth, integerType, typeInfo, type ElementType } from "../../ir/element-type.js";
import type { Instruction } from "../../ir/instruction.js";
import { arrayLiteral, bytesOf, type ArrayLiteral } from "../../ir/literal.js";
import { hasPayloads } from "../../ir/nan-payloads.js";
import { asArray, withType } from "../../ir/shape.js";
import { converted, mapElements } from "../map-elements.js";
import { comparison, laneOperation, type ElementwiseOpcode } from "../scalar/operations.js";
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

const keyTypeOf = (type: ElementType): ElementType => integerType("signed", typeInfo[type].bits);

/**
 * Integers in the total order of floats whose NaNs have payloads: a negative one has all its other bits flipped.
 * Other arrays are their own keys.
 */
export function orderKeys(floats: ArrayLiteral): ArrayLiteral {
  if (!hasPayloads(floats.shape.type)) return floats;
  const type = keyTypeOf(floats.shape.type);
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

function totalComparison({ operands: [x, y], attrs }: Instruction<"compare">): ElementwiseKernel | undefined {
  if (attrs.type !== "TOTALORDER" || x.type !== y.type || !hasPayloads(x.type)) return undefined;
  const operation = comparison(keyTypeOf(x.type), { ...attrs, type: "SIGNED" });
  return (operands, { shape }) => {
    const keys = operands.map((operand) => orderKeys(converted(operand, x.type)));
    return mapElements(operation, keys, asArray(shape));
  };
}

type ElementwiseKernel = (operands: readonly ArrayLiteral[], instr: Instruction) => ArrayLiteral;

const unchanged: ElementwiseKernel = ([x]) => x!;

export function elementwiseKernel(instr: Instruction<ElementwiseOpcode>): ElementwiseKernel {
  if (instr.opcode === "select") return select;
  if (instr.opcode === "convert" && instr.operands[0].type === instr.type) return unchanged;
  const onBits = instr.opcode === "compare" ? totalComparison(instr) : undefined;
  if (onBits) return onBits;
  const operation = laneOperation(instr);
  return (operands, { shape }) => mapElements(operation, operands, asArray(shape));
}
