// Reducers, comparators and map bodies run on doubles, which lose the payload of a NaN. Where an operand holds one,
// the kernel moves integers instead, and the computation runs on literals.
import type { Computation } from "../ir/computation.js";
import { isFloat, typeInfo, type ElementType } from "../ir/element-type.js";
import type { Instruction } from "../ir/instruction.js";
import { at } from "../ir/lists.js";
import { arrayLiteral, mapLiteral, type ArrayLiteral, type Literal } from "../ir/literal.js";
import { hasPayloads, payloadsIn, setPayload } from "../ir/nan-payloads.js";
import { combinationsOf } from "../ir/reducers.js";
import { arraysIn, mapArrays, withType, type Shape } from "../ir/shape.js";
import type { Context, Programs } from "./context.js";
import { withShape, type Writable } from "./kernels/kernel.js";
import { converted } from "./map-elements.js";
import { elementByElement, type ScalarProgram } from "./scalar/program.js";
import { copyOf } from "./strided.js";

/** A conversion that keeps what fits of each payload, and makes no NaN quiet. */
function resized(array: ArrayLiteral, type: ElementType): ArrayLiteral {
  const result = copyOf(converted(array, type));
  if (!hasPayloads(type)) return result;
  const growth = BigInt(typeInfo[type].mantissaBits - typeInfo[array.shape.type].mantissaBits);
  for (const [index, payload] of payloadsIn(array)) {
    const moved = payload << growth;
    if (moved > 0n) setPayload(result, index, moved);
  }
  return result;
}

/** Floats of every type travel as the bits of an f64, since a kernel may convert one to another. */
const carrierOf = (type: ElementType): ElementType => (isFloat(type) ? "u64" : type);

const shapeOfBits = (shape: Shape): Shape => mapArrays(shape, (array) => withType(array, carrierOf(array.type)));

export function toBits(array: ArrayLiteral): ArrayLiteral {
  if (!isFloat(array.shape.type)) return array;
  return arrayLiteral(withType(array.shape, "u64"), new BigUint64Array(resized(array, "f64").data.buffer));
}

export function fromBits(bits: ArrayLiteral, type: ElementType): ArrayLiteral {
  if (!isFloat(type)) return bits;
  return resized(arrayLiteral(withType(bits.shape, "f64"), new Float64Array(copyOf(bits).data.buffer)), type);
}

function allFromBits(bits: Literal, shape: Shape): Literal {
  const shapes = arraysIn(shape);
  let next = 0;
  return mapLiteral(bits, (array) => fromBits(array, at(shapes, next++).type));
}

/** Programs that take and give what `toBits` makes. */
export function programsOnBits(context: Context): Programs {
  function programOf(computation: Computation): ScalarProgram {
    const { parameters, result } = computation.signature;
    return elementByElement({ parameters: parameters.map(shapeOfBits), result: shapeOfBits(result) }, (bits) => {
      const args = bits.map((value, i) => allFromBits(value, at(parameters, i)));
      return mapLiteral(context.call(computation, args), toBits);
    });
  }
  return { programOf, reducerOf: programOf, spendOnElements: (count) => context.spendOnElements(count) };
}

const holdsPayload = (array: ArrayLiteral): boolean => isFloat(array.shape.type) && payloadsIn(array).size > 0;

/** A computation that only combines is arithmetic, which keeps no payload. */
export const needsBits = (computation: Computation, operands: readonly ArrayLiteral[]): boolean =>
  !combinationsOf(computation) && operands.some(holdsPayload);

/** A scatter that overwrites does not read its target, and in a loop must not take time for all of it. */
function operandsRead(operands: readonly ArrayLiteral[], instr: Instruction): readonly ArrayLiteral[] {
  if (instr.opcode !== "scatter") return operands;
  const targets = instr.attrs.to_apply.parameters.slice(0, operands.length >> 1);
  return operands.filter((_, i) => !targets[i] || targets[i].isUsed || targets[i].isRoot);
}

/** A kernel that only moves elements, and hands them to its one computation. */
type ApplyingKernel<I> = (
  operands: readonly ArrayLiteral[],
  instr: I,
  programs: Programs,
  writable?: Writable,
) => Literal;

export const keepingPayloads =
  <I extends Instruction>(kernel: ApplyingKernel<I>) =>
  (operands: readonly ArrayLiteral[], instr: I, context: Context, writable?: Writable): Literal => {
    if (!needsBits(at(instr.callees, 0), operandsRead(operands, instr)))
      return kernel(operands, instr, context, writable);
    const bits = kernel(operands.map(toBits), withShape(instr, shapeOfBits(instr.shape)), programsOnBits(context));
    return allFromBits(bits, instr.shape);
  };
