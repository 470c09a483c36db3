// Loads and stores of vectors.
import { byteWidth, isSigned, type ElementType } from "../../ir/element-type.js";
import { range } from "../../ir/lists.js";
import { isWide } from "../scalar/types.js";
import { type Block, type I32, type V128, i16x8, i32x4, i8x16, splat32, v128, wide } from "../wasm/index.js";
import { LANES, type Vector, inGroups } from "./vector.js";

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

/** Reads whole groups, so memory must go on a little past every array. */
export function loadAdjacent(block: Block, type: ElementType, [base, offset]: Address, count: number): V128[] {
  const width = byteWidth(type);
  const starts = range(Math.ceil(count / LANES)).map((group) => offset + group * LANES * width);
  const each = (load: typeof v128.load, further = 0): V128 =>
    wide.join(starts.map((start) => load(base, start + further)));
  if (width === 1) return [block.let(unpack(type, each(v128.load32Zero)))];
  if (width === 2) return [block.let(each(type === "s16" ? v128.load16x4S : v128.load16x4U))];
  return (width === 4 ? [0] : [0, 16]).map((part) => block.let(each(v128.load, part)));
}

export function loadEach(block: Block, type: ElementType, addresses: readonly Address[]): V128[] {
  const gather = ([first, ...rest]: readonly Address[]): V128 => {
    let packed = SPLAT_LOADS[sizeClass(type)]!(...first!);
    rest.forEach(([base, offset], i) => {
      packed = LANE_LOADS[sizeClass(type)]!(base, packed, i + 1, offset);
    });
    return packed;
  };
  const part = (groups: readonly Address[][]): V128 => block.let(unpack(type, wide.join(groups.map(gather))));
  const groups = inGroups(addresses);
  if (!isWide(type)) return [part(groups)];
  const first = part(groups.map((group) => group.slice(0, 2)));
  const later = groups.filter((group) => group.length > 2).map((group) => group.slice(2));
  return [first, later.length > 0 ? part(later) : first];
}

const groupOf = (block: Block, parts: readonly V128[], group: number): readonly V128[] =>
  group === 0 ? parts : parts.map((part) => block.let(wide.group(part, group)));

/** Writes the first `count` lanes and not a byte more. */
export function storeAdjacent(
  block: Block,
  type: ElementType,
  [base, offset]: Address,
  { parts }: Vector,
  count: number,
): void {
  const width = byteWidth(type);
  if (width === 4 && count === LANES * block.groups) return block.do(wide.store(block.groups, base, parts[0]!, offset));
  const packed = pack(block, type, parts);
  inGroups(range(count)).forEach((lanes, group) => {
    storeBytes(block, [base, offset + lanes[0]! * width], groupOf(block, packed, group), lanes.length * width);
  });
}

function storeBytes(block: Block, [base, offset]: Address, parts: readonly V128[], bytes: number): void {
  for (let done = 0; done < bytes;) {
    const log = Math.min(4, Math.floor(Math.log2(bytes - done)));
    const part = parts[done >> 4]!;
    if (log === 4) block.do(v128.store(base, part, offset + done));
    else block.do(LANE_STORES[log]!(base, part, (done % 16) >> log, offset + done));
    done += 1 << log;
  }
}

export function storeEach(block: Block, type: ElementType, addresses: readonly Address[], { parts }: Vector): void {
  const packed = pack(block, type, parts);
  const store = LANE_STORES[sizeClass(type)]!;
  const perRegister = isWide(type) ? 2 : LANES;
  inGroups(addresses).forEach((lanes, group) => {
    const own = groupOf(block, packed, group);
    lanes.forEach(([base, offset], lane) => {
      block.do(store(base, own[Math.floor(lane / perRegister)]!, lane % perRegister, offset));
    });
  });
}
