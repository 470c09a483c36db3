// In native code a vector may have several groups of 128 bits, and each instruction works on each group by itself.
// Constants and splats fill every group. Other loads fill the first, and stores and lanes see only the first.
// `join`, `group` and `store` are all that cross groups. WebAssembly has no such instructions, and needs none with one group.
import { unsigned } from "./encoding.js";
import { v128 } from "./simd.js";
import { type Effect, type I32, type V128, expression } from "./tree.js";

/** No opcode begins with this. It only keeps the bytes of different functions different. */
const UNUSED = 0xff;

/** The first group of each of `groups`, in order. Any further groups hold anything. */
function join(groups: readonly V128[]): V128 {
  return groups.length === 1 ? groups[0]! : expression("v128", join, groups, [UNUSED, 0, groups.length]);
}

/** A vector whose first group is that one of `vector`. */
function group(vector: V128, index: number): V128 {
  return index === 0 ? vector : expression("v128", group, [vector], [UNUSED, 1, index], [index]);
}

/** Writes a whole vector, which has `groups` groups. */
function store(groups: number, address: I32, vector: V128, offset: number): Effect {
  if (groups === 1) return v128.store(address, vector, offset);
  return expression(undefined, store, [address, vector], [UNUSED, 2, unsigned(offset)], [offset]);
}

export const wide = { join, group, store };

function nativeInstruction(number: number): (...args: V128[]) => V128 {
  const op = (...args: V128[]): V128 => expression("v128", op, args, [UNUSED, number]);
  return op;
}

/** What only native code has, and so only a function of several groups may use. */
export const nativeOnly = {
  /** Each lane by its own count. One of the width or more, read as unsigned, shifts everything out. */
  shiftEach32: { shl: nativeInstruction(3), shrU: nativeInstruction(4), shrS: nativeInstruction(5) },
  shiftEach64: { shl: nativeInstruction(6), shrU: nativeInstruction(7), shrS: nativeInstruction(8) },
  /** Gives the bits in 32-bit lanes. With both, a NaN becomes quiet and keeps what fits of its payload. */
  narrowToF16: nativeInstruction(9),
  roundThroughF16: nativeInstruction(10),
};
