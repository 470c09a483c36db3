// The translation of the SIMD instructions that change a type.
import { range } from "../../ir/lists.js";
import {
  type Expression,
  type V128,
  f32x4,
  f64x2,
  i16x8,
  i32,
  i32x4,
  i64x2,
  nativeOnly,
  shuffle32,
  splat32,
  splatF32,
  splatF64,
  v128,
  v128ArgsOf,
} from "../wasm/index.js";
import { doublewords, vector } from "./forms.js";
import type { Form } from "./machine.js";
import { type Entry, NO_BYTE, pickBytes, rewritten, unary } from "./rule-forms.js";
import type { Rule, Selector, Source } from "./selector.js";

/** Doubles the width of the elements in the low half of each group. `signShift` makes that signed. */
function extendLow(width: number, signShift?: Form): Rule {
  const bytes = range(16).map((i) => {
    const isHigh = i % (2 * width) >= width;
    return isHigh === (signShift !== undefined) ? Math.floor(i / (2 * width)) * width + (i % width) : NO_BYTE;
  });
  return (s, { args: [a] }) => {
    const spread = pickBytes(s, a!, bytes);
    return signShift ? s.compute(signShift, [spread, 8 * width]) : spread;
  };
}

/** Pairs two of the four lanes with the same two of `high`. */
function extendTo64(first: number, high: (a: V128) => V128): Rule {
  return rewritten((a) => {
    const apart = shuffle32(a, high(a), [first, first + 1, first + 4, first + 5]);
    return shuffle32(apart, apart, [0, 2, 1, 3]);
  });
}

const signsOf = (a: V128): V128 => i32x4.shrS(a, i32.const(31));

/** Controls of `permute64` that bring the low halves of two groups together, and that part them again with zeros. */
const LOW_HALVES_TOGETHER = 0b1000;
const LOW_HALVES_APART = 0b10_01_10_00;

function widening(form: Form): Rule {
  return (s, { args: [a] }) => s.compute(form, [s.compute(vector.permute64, [s.value(a!), LOW_HALVES_TOGETHER])]);
}

const demote: Rule = (s, { args: [a] }) =>
  s.compute(vector.permute64, [s.compute(vector.doublesToSingles, [s.value(a!)]), LOW_HALVES_APART]);

/** The processor gives the least integer for NaN and for what is out of range on either side. */
const truncate: Rule = (s, node) => {
  const [a] = v128ArgsOf(node);
  const whole = s.compute(vector.singlesToIntegers, [s.value(v128.and(a!, f32x4.eq(a!, a!)))]);
  return s.compute(vector.xor, [whole, s.value(f32x4.ge(a!, splatF32(2 ** 31)))]);
};

/** The sum of what the two halves of the range give. The lower one stops one short. */
function truncateUnsigned(a: V128): V128 {
  const natural = (x: V128): V128 => i32x4.maxS(i32x4.truncSatF32x4S(x), splat32(0));
  return i32x4.sub(i32x4.add(natural(a), natural(f32x4.sub(a, splatF32(2 ** 31)))), f32x4.ge(a, splatF32(2 ** 31)));
}

/** Only the addition rounds. */
function unsignedToSingles(a: V128): V128 {
  const high = f32x4.mul(f32x4.convertI32x4S(i32x4.shrU(a, i32.const(16))), splatF32(2 ** 16));
  return f32x4.add(high, f32x4.convertI32x4S(v128.and(a, splat32(0xffff))));
}

const unsignedToDoubles = (a: V128): V128 =>
  f64x2.add(f64x2.convertLowI32x4S(v128.xor(a, splat32(1 << 31))), splatF64(2 ** 31));

const TO_NEAREST = 0;
const packedHalves = (s: Selector, { args: [a] }: Expression): Source =>
  s.compute(vector.singlesToHalves, [s.value(a!), TO_NEAREST]);

export const CONVERSION_RULES: readonly Entry[] = [
  [i16x8.extendLowI8x16U, extendLow(1)],
  [i16x8.extendLowI8x16S, extendLow(1, vector.shiftRight16S)],
  [i32x4.extendLowI16x8U, extendLow(2)],
  [i32x4.extendLowI16x8S, extendLow(2, doublewords.shiftRightS)],
  [i64x2.extendLowI32x4U, extendTo64(0, () => splat32(0))],
  [i64x2.extendHighI32x4U, extendTo64(2, () => splat32(0))],
  [i64x2.extendLowI32x4S, extendTo64(0, signsOf)],
  [i64x2.extendHighI32x4S, extendTo64(2, signsOf)],
  [f32x4.convertI32x4S, unary(vector.integersToSingles)],
  [i32x4.truncSatF32x4S, truncate],
  [f64x2.convertLowI32x4S, widening(vector.integersToDoubles)],
  [f64x2.promoteLowF32x4, widening(vector.singlesToDoubles)],
  [f32x4.demoteF64x2Zero, demote],
  [f32x4.convertI32x4U, rewritten(unsignedToSingles)],
  [f64x2.convertLowI32x4U, rewritten(unsignedToDoubles)],
  [i32x4.truncSatF32x4U, rewritten(truncateUnsigned)],
  [nativeOnly.narrowToF16, (s, node) => s.compute(vector.extend16U, [packedHalves(s, node)])],
  [nativeOnly.roundThroughF16, (s, node) => s.compute(vector.halvesToSingles, [packedHalves(s, node)])],
];
