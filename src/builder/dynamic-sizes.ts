// An expansion that moves data works on arrays at their bounds, and then gives the result its run-time sizes.
import type { Instruction } from "../ir/instruction.js";
import { at, range } from "../ir/lists.js";
import { arrayShape, asArray } from "../ir/shape.js";
import { Builder } from "./builder.js";

/** A number if it is static, else an s32 scalar. */
export type Size = number | Instruction;

const isDynamicAt = (x: Instruction, d: number): boolean => asArray(x.shape).dynamic?.[d] === true;

const sizeOf = (b: Builder, x: Instruction, d: number): Size =>
  isDynamicAt(x, d) ? b.emit("get-dimension-size", [x], { dimensions: [d] }) : at(x.dims, d);

/** The run-time size of each dimension. */
export const sizesOf = (b: Builder, x: Instruction): Size[] => x.dims.map((_, d) => sizeOf(b, x, d));

/** `x` with every dimension at its bound. What lies past its real size is arbitrary. */
export function atBounds(b: Builder, x: Instruction): Instruction {
  return x.dims.reduce((value, bound, d) => {
    if (!isDynamicAt(value, d)) return value;
    const { type, dims, dynamic } = asArray(value.shape);
    const shape = arrayShape(type, dims, undefined, dynamic?.with(d, false));
    return b.emit("set-dimension-size", [value, b.scalar("s32", bound)], { dimensions: [d] }, shape);
  }, x);
}

/** `x` with these run-time sizes. */
export const withSizes = (b: Builder, x: Instruction, sizes: readonly Size[]): Instruction =>
  sizes.reduce<Instruction>(
    (value, size, d) =>
      typeof size === "number" ? value : b.emit("set-dimension-size", [value, size], { dimensions: [d] }),
    x,
  );

/** For each dynamic size, the positions in an array of `dims` that lie within it. */
export const masksOf = (b: Builder, dims: readonly number[], sizes: readonly Size[]): Instruction[] =>
  range(dims.length).flatMap((d) => {
    const size = at(sizes, d);
    return typeof size === "number" ? [] : [b.lt(b.iota("s32", dims, d), size)];
  });
