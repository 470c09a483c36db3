import { integerRange, isFloat, isSigned, typeInfo, type ElementType } from "../../ir/element-type.js";
import { range } from "../../ir/lists.js";
import { type HalfType, isHalf, isWide } from "../scalar/types.js";
import {
  type V128,
  f32x4,
  f64x2,
  i32,
  i32x4,
  i64,
  i64x2,
  nativeOnly,
  shuffle32,
  splat32,
  v128,
} from "../wasm/index.js";
import { Integers, extended, wholeParts } from "./integer-operations.js";
import { quieted } from "./nans.js";
import { Reals } from "./reals.js";
import { type Site, blend, fromLanes, lowHalves, upperLanes } from "./vector.js";

type ByHalfType = Record<HalfType, (r: Reals, x: V128) => V128>;

/** The rounded value is in the high half of each lane; the low half is left over. */
function roundHighHalf(r: Reals, x: V128): V128 {
  const raised = i32x4.add(i32x4.add(x, splat32(0x7fff)), v128.and(r.shiftRight(x, 16), splat32(1)));
  return blend(r.equal(x, x), raised, quieted(x));
}

/** |x| rounded to the precision of f16, by adding a power of two that pushes the excess bits out. */
function roundedMagnitude(r: Reals, x: V128): V128 {
  const size = r.let(r.atMost(r.abs(x), 65536));
  const pusher = r.let(r.mul(r.atLeast(v128.and(size, r.of(Infinity)), 2 ** -14), 2 ** 13));
  return r.let(r.sub(r.add(size, pusher), pusher));
}

const F16_REBIAS = 127 - 15;

const NARROW: ByHalfType = {
  bf16: (r, x) => r.shiftRight(roundHighHalf(r, x), 16),
  f16: (r, x) => {
    if (r.site.block.isNative) return nativeOnly.narrowToF16(x);
    const size = roundedMagnitude(r, x);
    const normal = i32x4.minU(i32x4.sub(r.shiftRight(size, 13), splat32(F16_REBIAS << 10)), splat32(0x7e00));
    const subnormal = r.subBits(r.add(size, 0.5), 0.5);
    return v128.or(blend(r.less(size, 2 ** -14), subnormal, normal), r.shiftRight(r.signBit(x), 16));
  },
};

const ROUND: ByHalfType = {
  bf16: (r, x) => v128.and(roundHighHalf(r, x), splat32(0xffff0000)),
  f16: (r, x) => {
    if (r.site.block.isNative) return nativeOnly.roundThroughF16(x);
    const size = roundedMagnitude(r, x);
    return r.withSignOf(x, r.choose(r.equal(size, 65536), Infinity, size));
  },
};

/** The processor's own instruction for f16 makes a NaN quiet, which a total order would notice. */
const WIDEN: ByHalfType = {
  bf16: (r, x) => r.shiftLeft(x, 16),
  f16: (r, x) => {
    const moved = r.let(r.shiftLeft(v128.and(x, splat32(0x7fff)), 13));
    const isSpecial = v128.and(i32x4.gtS(moved, splat32((0x7c00 << 13) - 1)), r.of(Infinity));
    const normal = v128.or(i32x4.add(moved, splat32(F16_REBIAS << 23)), isSpecial);
    const subnormal = r.sub(r.addBits(moved, 2 ** -14), 2 ** -14);
    return r.withSignOf(r.shiftLeft(x, 16), blend(i32x4.ltS(moved, splat32(1 << 23)), subnormal, normal));
  },
};

export const roundThrough = (site: Site, type: HalfType, x: V128): V128 => ROUND[type](new Reals(site, false), x);

const halves = (x: V128): V128[] => [x, upperLanes(x)];
const demote = ([low, high]: readonly V128[]): V128 =>
  shuffle32(f32x4.demoteF64x2Zero(low!), f32x4.demoteF64x2Zero(high!), [0, 1, 4, 5]);

/** Rounds toward zero and sets the last bit if anything was lost, so that a second rounding is as good as one. */
export function roundToOdd({ block }: Site, parts: readonly V128[]): V128 {
  const nearest = block.let(demote(parts));
  const back = halves(nearest).map((half) => block.let(f64x2.promoteLowF32x4(half)));
  const sizes = back.map((y, i) => ({ rounded: f64x2.abs(y), exact: f64x2.abs(parts[i]!) }));
  const grew = block.let(lowHalves(sizes.map(({ rounded, exact }) => f64x2.gt(rounded, exact))));
  const shrank = lowHalves(sizes.map(({ rounded, exact }) => f64x2.lt(rounded, exact)));
  const isInexact = v128.or(grew, shrank);
  return v128.or(i32x4.add(nearest, grew), i32x4.shrU(isInexact, i32.const(31)));
}

function integerToInteger(from: ElementType, to: ElementType, parts: readonly V128[]): readonly V128[] {
  if (!isWide(to)) return [extended(isWide(from) ? lowHalves(parts) : parts[0]!, typeInfo[to].bits, isSigned(to))];
  if (isWide(from)) return parts;
  const sign = isSigned(from) ? "S" : "U";
  return [i64x2[`extendLowI32x4${sign}`](parts[0]!), i64x2[`extendHighI32x4${sign}`](parts[0]!)];
}

const toDoubles = (words: V128, signed: boolean): V128[] =>
  halves(words).map(signed ? f64x2.convertLowI32x4S : f64x2.convertLowI32x4U);

/** The low words of 64-bit integers. Of one that may not fit f64, the last 11 bits only leave a mark on the next. */
function fitForDoubles(low: V128, high: V128, signed: boolean): V128 {
  const lastBits = splat32(0x7ff);
  const marked = v128.andnot(v128.or(low, i32x4.add(v128.and(low, lastBits), lastBits)), lastBits);
  return blend(i32x4.ltU(signed ? i32x4.abs(high) : high, splat32(2 ** 20)), low, marked);
}

function integerToFloat(site: Site, from: ElementType, to: ElementType, parts: readonly V128[]): readonly V128[] {
  const signed = from !== "u32" && from !== "u64";
  if (!isWide(from)) {
    if (to === "f64") return toDoubles(parts[0]!, signed);
    return [(signed ? f32x4.convertI32x4S : f32x4.convertI32x4U)(parts[0]!)];
  }
  const r = new Reals(site, true);
  const high = r.let(shuffle32(parts[0]!, parts[1]!, [1, 3, 5, 7]));
  const low = r.let(lowHalves(parts));
  // Either the sum rounds or `demote` does, and never both.
  const lows = toDoubles(to === "f64" ? low : r.let(fitForDoubles(low, high, signed)), false);
  const sums = toDoubles(high, signed).map((upper, i) => r.add(r.mul(upper, 2 ** 32), lows[i]!));
  return to === "f64" ? sums : [demote(sums)];
}

/** Saturates, and takes NaN to zero. */
function floatToInteger(site: Site, from: ElementType, to: ElementType, parts: readonly V128[]): readonly V128[] {
  const sign = to === "u32" || to === "u64" ? "U" : "S";
  if (isWide(to)) {
    const lanes = parts.map((part) => range(2).map((lane) => f64x2.extractLane(part, lane)));
    return lanes.map((pair) => fromLanes(pair.map(i64[`truncSatF64${sign}`]), i64x2));
  }
  const [min, max] = integerRange(to);
  if (from === "f64") {
    const r = new Reals(site, true);
    const bounded = (x: V128): V128 => r.atMost(r.atLeast(v128.and(x, r.equal(x, x)), Number(min)), Number(max));
    return [wholeParts(parts.map(bounded))];
  }
  const whole = i32x4[`truncSatF32x4${sign}`](parts[0]!);
  if (typeInfo[to].bits === 32) return [whole];
  return [i32x4.minS(i32x4.maxS(whole, splat32(Number(min))), splat32(Number(max)))];
}

function toPred(site: Site, from: ElementType, parts: readonly V128[]): readonly V128[] {
  const { simd } = new Integers(site.block, from);
  const differs = isFloat(from) ? new Reals(site, isWide(from)).floats.ne : simd.ne;
  const masks = parts.map((part) => differs(part, splat32(0)));
  return isWide(from) ? [lowHalves(masks)] : masks;
}

/** One of the steps that `conversionSteps` gives. */
export function convert(site: Site, from: ElementType, to: ElementType, parts: readonly V128[]): readonly V128[] {
  const x = parts[0]!;
  if (isHalf(from)) return [WIDEN[from](new Reals(site, false), x)];
  if (isHalf(to)) return [NARROW[to](new Reals(site, false), x)];
  if (from === "pred") return [i32x4.neg(x)];
  if (to === "pred") return toPred(site, from, parts);
  if (!isFloat(from)) return isFloat(to) ? integerToFloat(site, from, to, parts) : integerToInteger(from, to, parts);
  if (!isFloat(to)) return floatToInteger(site, from, to, parts);
  return to === "f32" ? [demote(parts)] : halves(x).map(f64x2.promoteLowF32x4);
}
