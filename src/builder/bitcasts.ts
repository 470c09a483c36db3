// A bitcast, spelled with ops that know nothing of layouts.
import { componentType, isComplex, typeInfo, type ElementType } from "../ir/element-type.js";
import { ensure } from "../ir/error.js";
import type { Instruction } from "../ir/instruction.js";
import { at, invert, pick, product, range, sameList } from "../ir/lists.js";
import { arrayShape, elementCount, printShape, type ArrayShape } from "../ir/shape.js";
import { bitcastArrangements, type Tiling } from "../ir/tiling.js";
import type { Builder } from "./builder.js";

/** Not every backend lets a pred or a complex number be read as bits, and StableHLO does not. */
export const hasPlainBits = (type: ElementType): boolean => type !== "pred" && !isComplex(type);

function withPlainBits(b: Builder, x: Instruction): Instruction {
  if (hasPlainBits(x.type)) return x;
  if (x.type === "pred") return b.convert(x, "u8");
  const column = (part: "real" | "imag"): Instruction => b.reshape(b.emit(part, [x]), [...x.dims, 1]);
  return b.concatenate([column("real"), column("imag")], x.dims.length);
}

/** The row-major bits of `x` as an array of another type and other dimensions. */
export function reinterpret(b: Builder, x: Instruction, type: ElementType, dims: readonly number[]): Instruction {
  ensure(
    elementCount(x.shape) * typeInfo[x.type].bits === product(dims) * typeInfo[type].bits,
    () => `${printShape(x.shape)} and ${printShape(arrayShape(type, dims))} differ in size`,
  );
  if (x.type === type) return b.reshape(x, dims);
  if (type === "pred") return b.ne(reinterpret(b, x, "u8", dims), 0);
  if (isComplex(type)) {
    const pairs = reinterpret(b, x, componentType(type), [...dims, 2]);
    const part = (k: number): Instruction => b.reshape(b.sliceInDim(pairs, k, k + 1, dims.length), dims);
    return b.emit("complex", [part(0), part(1)]);
  }
  const plain = withPlainBits(b, x);
  const from = typeInfo[plain.type].bits;
  const to = typeInfo[type].bits;
  ensure(Math.max(from, to) % Math.min(from, to) === 0, () => `${plain.type} cannot be read as ${type}`);
  const grouped = to > from ? b.reshape(plain, [...dims, to / from]) : plain;
  return b.reshape(b.bitcastConvert(grouped, type), dims);
}

/** As a transpose, but one that only moves dimensions of size 1 is left to the reshape that follows or precedes it. */
const movesData = (dims: readonly number[], order: readonly number[]): boolean =>
  !sameList(
    order.filter((d) => dims[d] !== 1),
    range(dims.length).filter((d) => dims[d] !== 1),
  );

/** A transpose that only moves dimensions of size 1 is a reshape. */
const rearranged = (b: Builder, x: Instruction, order: readonly number[]): Instruction =>
  movesData(x.dims, order) ? b.transpose(x, order) : b.reshape(x, pick(x.dims, order));

function tiled(b: Builder, x: Instruction, { merged, padded, split, order }: Tiling): Instruction {
  const padding = padded.map((size, d) => ({ high: size - at(merged, d) }));
  const whole = sameList(merged, padded) ? x : b.pad(b.reshape(x, merged), 0, padding);
  return rearranged(b, b.reshape(whole, split), order);
}

function untiled(b: Builder, x: Instruction, { dims, merged, padded, order }: Tiling): Instruction {
  const whole = b.reshape(rearranged(b, x, invert(order)), padded);
  const corner = merged.map(() => 0);
  return b.reshape(b.slice(whole, corner, merged), dims);
}

/** Lays the operand out in memory as `from` says, and reads that memory as `to` says. */
export function spellBitcast(b: Builder, x: Instruction, from: ArrayShape, to: ArrayShape): Instruction {
  const { stored, loaded } = bitcastArrangements(from, to);
  if (stored.tilings.length + loaded.tilings.length > 0) {
    const memory = stored.tilings.reduce((y, tiling) => tiled(b, y, tiling), rearranged(b, x, stored.order));
    const read = reinterpret(b, memory, to.type, loaded.dims);
    const physical = loaded.tilings.reduceRight((y, tiling) => untiled(b, y, tiling), read);
    return rearranged(b, physical, invert(loaded.order));
  }
  if (from.type === to.type && sameList(stored.dims, loaded.dims)) {
    return b.transpose(x, pick(stored.order, invert(loaded.order)));
  }
  const memory = movesData(from.dims, stored.order) ? b.transpose(x, stored.order) : x;
  if (!movesData(to.dims, loaded.order)) return reinterpret(b, memory, to.type, to.dims);
  return b.transpose(reinterpret(b, memory, to.type, loaded.dims), invert(loaded.order));
}
