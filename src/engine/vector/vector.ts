// All generated arithmetic works on groups of four elements, and a scalar is a copy of itself in every lane.
//
// An element of up to 32 bits fills a 32-bit lane: integers are extended, pred is a mask of all ones or none, and
// floats narrower than f32 are their bits. 64-bit elements take two registers, each with two of every group.
import type { ElementType } from "../../ir/element-type.js";
import { range } from "../../ir/lists.js";
import { isWide } from "../scalar/types.js";
import {
  type Assembler,
  type Block,
  type Local,
  type V128,
  features,
  i32x4,
  shuffle32,
  splat32,
  splat64,
  v128,
  wide,
} from "../wasm/index.js";

/** In a group. */
export const LANES = 4;

export interface Vector {
  readonly parts: readonly V128[];
  /** Whether all lanes are known to be equal. */
  readonly isUniform: boolean;
  /** The value of every lane, if it is known now. */
  readonly constant?: number | undefined;
}

/** A vector in locals that may be set again. */
export interface Variable extends Vector {
  readonly parts: readonly Local<"v128">[];
}

export function variable(block: Block, { parts }: Vector): Variable {
  return { parts: parts.map((part) => block.let(part)), isUniform: false };
}

export function assign(block: Block, target: Variable, { parts }: Vector): void {
  target.parts.forEach((local, i) => block.set(local, parts[i]!));
}

/** Where code goes. */
export interface Site {
  readonly assembler: Assembler;
  readonly block: Block;
}

export const areUniform = (vectors: readonly Vector[]): boolean => vectors.every((vector) => vector.isUniform);

/** Applies `f` to the first register of each argument and, where that is not all, to the second. */
export function perPart(block: Block, args: readonly Vector[], f: (...parts: V128[]) => V128): V128[] {
  const part = (i: number): V128 => block.let(f(...args.map((arg) => arg.parts[i]!)));
  const first = part(0);
  if (args[0]!.parts.length === 1) return [first];
  return [first, areUniform(args) ? first : part(1)];
}

/** Every lane of `mask` must be all ones or all zeros. */
export function blend(mask: V128, ifSet: V128, ifClear: V128): V128 {
  return (features().relaxedSimd ? i32x4.relaxedLaneselect : v128.bitselect)(ifSet, ifClear, mask);
}

/** The low half of each 64-bit lane. */
export const lowHalves = ([first, second]: readonly V128[]): V128 => shuffle32(first!, second!, [0, 2, 4, 6]);

/** Lanes that are not given repeat the first. */
export function fromLanes<T>(
  lanes: readonly T[],
  simd: { splat(x: T): V128; replaceLane(v: V128, i: number, x: T): V128 },
): V128 {
  return lanes.slice(1).reduce((vector, x, i) => simd.replaceLane(vector, i + 1, x), simd.splat(lanes[0]!));
}

/** The upper two lanes, in both halves. */
export const upperLanes = (x: V128): V128 => shuffle32(x, x, [2, 3, 2, 3]);

/** A constant with the given s32 in each lane. */
export function laneConstants({ groups }: Block, at: (lane: number) => number): V128 {
  const inGroup = (group: number): V128 => v128.const(Int32Array.from(range(LANES), (i) => at(group * LANES + i)));
  return wide.join(range(groups).map(inGroup));
}

/** Some lanes' items, by the groups that they are in. */
export function inGroups<T>(lanes: readonly T[]): T[][] {
  return range(Math.ceil(lanes.length / LANES)).map((group) => lanes.slice(group * LANES, (group + 1) * LANES));
}

/** A mask over 32-bit lanes, fitted to lanes of `type`. */
export function maskFor(type: ElementType, mask: V128): V128[] {
  return isWide(type) ? [shuffle32(mask, mask, [0, 0, 1, 1]), shuffle32(mask, mask, [2, 2, 3, 3])] : [mask];
}

export function constantParts(type: ElementType, bits: bigint): V128[] {
  if (isWide(type)) return [splat64(bits), splat64(bits)];
  return [splat32(type === "pred" ? -Number(bits !== 0n) : Number(BigInt.asIntN(32, bits)))];
}
