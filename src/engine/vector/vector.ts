// All generated arithmetic works on four elements at a time, and a scalar is four copies of itself.
//
// An element of up to 32 bits fills a 32-bit lane: integers are extended, pred is a mask of all ones or none, and
// floats narrower than f32 are their bits. 64-bit elements take two registers.
import { byteWidth, isSigned, type ElementType } from "../../ir/element-type.js";
import { isWide } from "../scalar/types.js";
import {
  type Assembler,
  type Block,
  type I32,
  type Local,
  type V128,
  features,
  i16x8,
  i32x4,
  i8x16,
  shuffle32,
  splat32,
  splat64,
  v128,
} from "../wasm/index.js";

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

export const firstLanes = (count: number): V128 =>
  v128.const(Int32Array.from({ length: LANES }, (_, lane) => (lane < count ? -1 : 0)));

/** A mask over 32-bit lanes, fitted to lanes of `type`. */
export function maskFor(type: ElementType, mask: V128): V128[] {
  return isWide(type) ? [shuffle32(mask, mask, [0, 0, 1, 1]), shuffle32(mask, mask, [2, 2, 3, 3])] : [mask];
}

export function constantParts(type: ElementType, bits: bigint): V128[] {
  if (isWide(type)) return [splat64(bits), splat64(bits)];
  return [splat32(type === "pred" ? -Number(bits !== 0n) : Number(BigInt.asIntN(32, bits)))];
}

function unpack(type: ElementType, packed: V128): V128 {
  const fromShorts = isSigned(type) ? i32x4.extendLowI16x8S : i32x4.extendLowI16x8U;
  if (byteWidth(type) >= 4) return packed;
  if (byteWidth(type) === 2) return fromShorts(packed);
  const fromBytes = isSigned(type) ? i16x8.extendLowI8x16S : i16x8.extendLowI8x16U;
  const lanes = fromShorts(fromBytes(packed));
  return type === "pred" ? i32x4.gtS(lanes, splat32(0)) : lanes;
}

function pack(block: Block, type: ElementType, parts: readonly V128[]): readonly V128[] {
  const width = byteWidth(type);
  if (width >= 4) return parts;
  const lanes = type === "pred" ? block.let(i32x4.neg(parts[0]!)) : parts[0]!;
  const bytes = Array.from({ length: 16 }, (_, i) => (4 * Math.floor(i / width) + (i % width)) % 16);
  return [block.let(i8x16.shuffle(lanes, lanes, bytes))];
}

/** A base and a constant that is not negative. */
export type Address = readonly [base: I32, offset: number];

const SPLAT_LOADS = [v128.load8Splat, v128.load16Splat, v128.load32Splat, v128.load64Splat];
const LANE_LOADS = [v128.load8Lane, v128.load16Lane, v128.load32Lane, v128.load64Lane];
const LANE_STORES = [v128.store8Lane, v128.store16Lane, v128.store32Lane, v128.store64Lane];
const sizeClass = (type: ElementType): number => Math.log2(byteWidth(type));

export function loadOne(block: Block, type: ElementType, address: Address): V128[] {
  const part = block.let(unpack(type, SPLAT_LOADS[sizeClass(type)]!(...address)));
  return isWide(type) ? [part, part] : [part];
}

/** Always reads four elements, so memory must go on a little past every array. */
export function loadAdjacent(block: Block, type: ElementType, [base, offset]: Address): V128[] {
  const width = byteWidth(type);
  if (width === 1) return [block.let(unpack(type, v128.load32Zero(base, offset)))];
  if (width === 2) return [block.let((type === "s16" ? v128.load16x4S : v128.load16x4U)(base, offset))];
  return (width === 4 ? [0] : [0, 16]).map((part) => block.let(v128.load(base, offset + part)));
}

export function loadEach(block: Block, type: ElementType, addresses: readonly Address[]): V128[] {
  const gather = ([first, ...rest]: readonly Address[]): V128 => {
    let packed = SPLAT_LOADS[sizeClass(type)]!(...first!);
    rest.forEach(([base, offset], i) => {
      packed = LANE_LOADS[sizeClass(type)]!(base, packed, i + 1, offset);
    });
    return block.let(unpack(type, packed));
  };
  if (!isWide(type)) return [gather(addresses)];
  const first = gather(addresses.slice(0, 2));
  return [first, addresses.length > 2 ? gather(addresses.slice(2)) : first];
}

/** Writes the first `count` lanes and not a byte more. */
export function storeAdjacent(
  block: Block,
  type: ElementType,
  [base, offset]: Address,
  { parts }: Vector,
  count: number,
): void {
  const packed = pack(block, type, parts);
  const bytes = count * byteWidth(type);
  for (let done = 0; done < bytes;) {
    const log = Math.min(4, Math.floor(Math.log2(bytes - done)));
    const part = packed[done >> 4]!;
    if (log === 4) block.do(v128.store(base, part, offset + done));
    else block.do(LANE_STORES[log]!(base, part, (done % 16) >> log, offset + done));
    done += 1 << log;
  }
}

export function storeEach(block: Block, type: ElementType, addresses: readonly Address[], { parts }: Vector): void {
  const packed = pack(block, type, parts);
  const perRegister = isWide(type) ? 2 : LANES;
  addresses.forEach(([base, offset], lane) => {
    block.do(LANE_STORES[sizeClass(type)]!(base, packed[Math.floor(lane / perRegister)]!, lane % perRegister, offset));
  });
}
