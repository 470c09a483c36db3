// Ops that mix float types.
import type { Builder } from "../../../../builder/builder.js";
import { holdsEveryValue, isFloat, widerType, workingType, type ElementType } from "../../../../ir/element-type.js";
import { ensure } from "../../../../ir/error.js";
import { operandShapes, type Instruction } from "../../../../ir/instruction.js";
import { at, range } from "../../../../ir/lists.js";
import { arraysIn, mapArrays, printShape, withType, type Shape } from "../../../../ir/shape.js";
import { redo, type Expand } from "./expansion.js";

/** A type that has every value of these float types. */
export function commonType(types: readonly ElementType[]): ElementType {
  const widest = types.reduce(widerType);
  return types.every((type) => type === widest || holdsEveryValue(widest, type)) ? widest : workingType(...types);
}

/** The op with all its floats in one type. Its result is rounded afterwards. */
export function inOneFloatType(instr: Instruction): Expand {
  const arrays = [instr.shape, ...operandShapes(instr)].flatMap(arraysIn);
  const floats = arrays.map(({ type }) => type).filter(isFloat);
  const parts = instr.shape.type === "c128" ? "f64" : "f32";
  const type = instr.opcode === "complex" ? parts : commonType(floats);
  const retyped = (shape: Shape): Shape =>
    mapArrays(shape, (array) => (isFloat(array.type) ? withType(array, type) : array));
  return (b, ...operands) => {
    const converted = operands.map((operand) => b.convertLike(operand, retyped(operand.shape)));
    return redo(b, instr, converted, retyped(instr.shape));
  };
}

/** `x` times its scales, each of which covers a block. */
function scaled(b: Builder, x: Instruction, scale: Instruction, type: ElementType): Instruction {
  const { dims } = x;
  if (scale.dims.length === 0) return b.mul(b.convert(x, type), b.convert(scale, type));
  ensure(
    scale.dims.length === dims.length && dims.every((size, d) => size % at(scale.dims, d) === 0),
    () => `${printShape(scale.shape)} does not divide ${printShape(x.shape)} into blocks`,
  );
  const blocked = dims.flatMap((size, d) => [at(scale.dims, d), size / at(scale.dims, d)]);
  const outer = range(dims.length).map((d) => 2 * d);
  return b.mul(b.convert(x, type), b.reshape(b.broadcastInDim(b.convert(scale, type), blocked, outer), dims));
}

export function scaledDot({ attrs, shape, operands, type }: Instruction<"scaled-dot">): Expand {
  const wide = workingType("f32", ...[type, ...operands.map((operand) => operand.type)].filter(isFloat));
  return (b, lhs, rhs, lhsScale, rhsScale) =>
    b.emit("dot", [scaled(b, lhs, lhsScale, wide), scaled(b, rhs, rhsScale, wide)], attrs, shape);
}
