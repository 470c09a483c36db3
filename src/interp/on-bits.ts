// Reducers, comparators and map bodies run on doubles, which may lose the payload of a NaN. Where one could, the kernel
// moves integers instead, and the computation runs on literals.
import type { Computation } from "../ir/computation.js";
import { isFloat, partsOf, typeInfo, type ElementType } from "../ir/element-type.js";
import type { Instruction } from "../ir/instruction.js";
import { at } from "../ir/lists.js";
import { arrayLiteral, arraysOf, bytesOf, mapLiteral, type ArrayLiteral, type Literal } from "../ir/literal.js";
import { hasPayloads, holdsPayload, mantissaAt, payloadTest, setMantissa } from "../ir/nan-payloads.js";
import { combinationsOf } from "../ir/reducers.js";
import { arrayShape, arraysIn, mapArrays, withType, type Shape } from "../ir/shape.js";
import type { Context, Programs } from "./context.js";
import { withShape } from "./kernels/kernel.js";
import { reinterpreted } from "./kernels/movement.js";
import { lostInLanes } from "./lanes.js";
import { converted } from "./map-elements.js";
import { elementByElement, type ScalarProgram } from "./scalar/program.js";
import { copyOf } from "./strided.js";

/** A conversion that keeps what fits of each payload, and makes no NaN quiet. */
function convertedWithPayloads(array: ArrayLiteral, type: ElementType): ArrayLiteral {
  const result = converted(array, type);
  if (result === array || !hasPayloads(type)) return result;
  const growth = BigInt(typeInfo[type].mantissaBits - typeInfo[array.shape.type].mantissaBits);
  const hasPayload = payloadTest(array, "any");
  for (let i = 0; i < array.data.length; i++) {
    const moved = hasPayload(i) ? mantissaAt(array, i) << growth : 0n;
    if (moved > 0n) setMantissa(result, i, moved);
  }
  return result;
}

/** Floats of every type travel as the bits of an f64, since a kernel may convert one to another. */
const carrierOf = (type: ElementType): ElementType => (isFloat(type) ? "u64" : type);

const shapeOfBits = (shape: Shape): Shape => mapArrays(shape, (array) => withType(array, carrierOf(array.type)));

export const toBits = (array: ArrayLiteral): ArrayLiteral =>
  isFloat(array.shape.type) ? reinterpreted(convertedWithPayloads(array, "f64"), withType(array.shape, "u64")) : array;

export const fromBits = (bits: ArrayLiteral, type: ElementType): ArrayLiteral =>
  isFloat(type) ? convertedWithPayloads(reinterpreted(bits, withType(bits.shape, "f64")), type) : bits;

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

/** One element, as a view. */
function elementOf({ shape: { type }, data }: ArrayLiteral, index: number): ArrayLiteral {
  const parts = partsOf(type);
  return arrayLiteral(arrayShape(type), data.subarray(index * parts, (index + 1) * parts));
}

/** One step of a scatter: element `to` of the targets is combined, in place, with element `from` of the updates. */
export function updateElement(
  context: Context,
  combiner: Computation,
  targets: readonly ArrayLiteral[],
  to: number,
  updates: readonly ArrayLiteral[],
  from: number,
): void {
  const elements = [...targets.map((array) => elementOf(array, to)), ...updates.map((array) => elementOf(array, from))];
  const args = combiner.parameters.map(({ type }, i) => copyOf(convertedWithPayloads(at(elements, i), type)));
  arraysOf(context.call(combiner, args)).forEach((value, i) => {
    const element = at(elements, i);
    bytesOf(element).set(bytesOf(convertedWithPayloads(value, element.shape.type)));
  });
}

/** A computation that only combines is arithmetic, which keeps no payload. */
export const mayKeepPayloads = (computation: Computation): boolean => !combinationsOf(computation);

const holdsLostPayload = (array: ArrayLiteral): boolean => holdsPayload(array, lostInLanes(array.shape.type));

function makesPayload(instr: Instruction): boolean {
  if (instr.opcode === "bitcast-convert") return isFloat(instr.type);
  const literal = instr.opcode === "constant" ? instr.attrs.literal : undefined;
  return literal !== undefined && arraysOf(literal).some(holdsLostPayload);
}

/** Whether a payload may arise in a computation, or in what it calls. */
export function makesPayloads(outermost: Computation): boolean {
  const reached = new Set([outermost]);
  for (const computation of reached) {
    if (computation.instructions().some(makesPayload)) return true;
    for (const site of computation.callSites()) for (const callee of site.callees) reached.add(callee);
  }
  return false;
}

export const needsBits = (computation: Computation, operands: readonly ArrayLiteral[], context: Context): boolean =>
  mayKeepPayloads(computation) && (context.makesPayloads(computation) || operands.some(holdsLostPayload));

/** A kernel that only moves elements, and hands them to its one computation. */
type ApplyingKernel<I> = (operands: readonly ArrayLiteral[], instr: I, programs: Programs) => Literal;

export const keepingPayloads =
  <I extends Instruction>(kernel: ApplyingKernel<I>) =>
  (operands: readonly ArrayLiteral[], instr: I, context: Context): Literal => {
    if (!needsBits(at(instr.callees, 0), operands, context)) return kernel(operands, instr, context);
    const bits = kernel(operands.map(toBits), withShape(instr, shapeOfBits(instr.shape)), programsOnBits(context));
    return allFromBits(bits, instr.shape);
  };
