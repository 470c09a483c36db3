// Ops that mix float types, or that round in a way of their own.
import type { Builder } from "../../../../builder/builder.js";
import {
  holdsEveryValue,
  integerType,
  isFloat,
  leastExponentOf,
  typeInfo,
  widerType,
  workingType,
  type ElementType,
} from "../../../../ir/element-type.js";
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

/** The greatest power of two that is no greater than a magnitude, or the least normal number of `target`. */
function binade(b: Builder, magnitude: Instruction, target: ElementType): Instruction {
  const { bits, exponentBits, mantissaBits } = typeInfo[magnitude.type];
  const mask = ((1n << BigInt(exponentBits)) - 1n) << BigInt(mantissaBits);
  const power = b.bitcastConvert(
    b.and(b.bitcastConvert(magnitude, integerType("unsigned", bits)), mask),
    magnitude.type,
  );
  return b.max(power, 2 ** leastExponentOf(target));
}

/** Rounds the magnitude up if the random bits, read as a fraction, are below what truncation would lose. */
export function stochasticConvert({ type, operands }: Instruction<"stochastic-convert">): Expand {
  const wide = workingType(...[operands[0].type, type].filter(isFloat));
  return (b, input, random) => {
    const rounded = (units: Instruction): Instruction => {
      const whole = b.floor(units);
      const threshold = b.convert(b.mul(b.sub(units, whole), 2 ** typeInfo[random.type].bits), random.type);
      return b.add(whole, b.convert(b.lt(random, threshold), wide));
    };
    const x = b.convert(input, wide);
    let magnitude = b.abs(x);
    if (isFloat(type)) {
      const power = binade(b, magnitude, type);
      const steps = 2 ** typeInfo[type].mantissaBits;
      magnitude = b.mul(b.div(rounded(b.mul(b.div(magnitude, power), steps)), steps), power);
    } else magnitude = rounded(magnitude);
    return b.convert(b.select(b.isFinite(x), b.mul(b.sign(x), magnitude), x), type);
  };
}
