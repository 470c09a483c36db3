// The pieces of a neural network that the libraries fuse into their kernels.
import type { Builder } from "../builder/builder.js";
import { integerRange, isInteger, typeInfo, type ElementType } from "../ir/element-type.js";
import type { Instruction } from "../ir/instruction.js";
import { at, omit, pick, product, range } from "../ir/lists.js";

export type Activation = (b: Builder, x: Instruction) => Instruction;

export const identity: Activation = (_, x) => x;
export const relu: Activation = (b, x) => b.max(x, 0);
export const relu6: Activation = (b, x) => b.clamp(0, x, 6);
export const elu: Activation = (b, x) => b.select(b.gt(x, 0), x, b.expm1(x));
export const sigmoid: Activation = (b, x) => b.logistic(x);
export const tanh: Activation = (b, x) => b.tanh(x);
export const silu: Activation = (b, x) => b.mul(x, b.logistic(x));
export const geluByErf: Activation = ({ add, mul, emit }, x) =>
  mul(x, mul(0.5, add(1, emit("erf", [mul(x, Math.SQRT1_2)]))));

export const geluByTanh: Activation = (b, x) => {
  const { add, mul } = b;
  const inner = mul(Math.sqrt(2 / Math.PI), add(x, mul(0.044715, mul(x, mul(x, x)))));
  return mul(x, mul(0.5, add(1, b.tanh(inner))));
};

/** The first two operands, for a contraction that sums in `type`. Of one type they stay narrow, as accelerators like. */
export function factorsOf(b: Builder, operands: readonly Instruction[], type: ElementType): [Instruction, Instruction] {
  const lhs = at(operands, 0);
  const rhs = at(operands, 1);
  return lhs.type === rhs.type ? [lhs, rhs] : [b.convert(lhs, type), b.convert(rhs, type)];
}

export const scaled = (b: Builder, x: Instruction, factor: number): Instruction =>
  factor === 1 ? x : b.mul(x, factor);

/** `x` plus an array of the same rank, whose dimensions of size 1 stretch. */
export const plusStretched = (b: Builder, x: Instruction, addend: Instruction): Instruction =>
  b.add(x, b.broadcastInDim(b.convert(addend, x.type), x.dims, range(x.dims.length)));

/** As the hardware stores a float in 8 bits: rounded to the nearest, and held within the range of the type. */
export function saturated(b: Builder, x: Instruction, type: ElementType): Instruction {
  const { bits, format } = typeInfo[type];
  if (bits > 8) return x;
  if (isInteger(type)) {
    const [min, max] = integerRange(type);
    return b.clamp(Number(min), isInteger(x.type) ? x : b.emit("round-nearest-even", [x]), Number(max));
  }
  const largest = format?.decode(format.largestFiniteCode);
  return largest === undefined ? x : b.clamp(-largest, x, largest);
}

export const sumOver = (b: Builder, x: Instruction, dimensions: readonly number[]): Instruction =>
  b.reduce(x, 0, dimensions, (c, p, q) => c.add(p, q));

export const meanOver = (b: Builder, x: Instruction, dimensions: readonly number[]): Instruction =>
  b.div(sumOver(b, x, dimensions), product(pick(x.dims, dimensions)));

export const maxOver = (b: Builder, x: Instruction, dimensions: readonly number[]): Instruction =>
  b.reduce(x, -Infinity, dimensions, (c, p, q) => c.max(p, q));

/** The largest magnitude, from which training in 8 bits chooses its next scale. */
export const amax = (b: Builder, x: Instruction): Instruction => maxOver(b, b.abs(x), range(x.dims.length));

export interface Normalized {
  readonly output: Instruction;
  readonly mean: Instruction;
  readonly inverseDeviation: Instruction;
}

/** Normalizes over `dimensions`. The scale and the bias have an element for each position along those. */
export function layerNorm(
  b: Builder,
  [x, scale, bias]: readonly [Instruction, Instruction, Instruction],
  dimensions: readonly number[],
  epsilon: number,
): Normalized {
  const kept = omit(range(x.dims.length), dimensions);
  const spread = (weights: Instruction): Instruction =>
    b.broadcastInDim(b.reshape(b.convert(weights, x.type), pick(x.dims, dimensions)), x.dims, dimensions);
  const mean = meanOver(b, x, dimensions);
  const centered = b.sub(x, mean, kept);
  const inverseDeviation = b.rsqrt(b.add(meanOver(b, b.mul(centered, centered), dimensions), epsilon));
  const output = b.add(b.mul(b.mul(centered, inverseDeviation, kept), spread(scale)), spread(bias));
  return { output, mean, inverseDeviation };
}
