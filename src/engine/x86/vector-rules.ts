// The translation of SIMD instructions. `replaceLane` has none on purpose: what uses it computes only the first group.
import { range } from "../../ir/lists.js";
import {
  type Expression,
  type V128,
  f32x4,
  f64x2,
  i16x8,
  i32,
  i32ArgsOf,
  i32x4,
  i64x2,
  i8x16,
  shuffle32,
  splat32,
  splat64,
  v128,
  v128ArgsOf,
  wide,
} from "../wasm/index.js";
import { type FloatForms, doubles, doublewords, quadwords, singles, vector } from "./forms.js";
import { type Constant, type Form, type Memory, UNTRANSLATED, isConstant, register } from "./machine.js";
import type { Rule, Selector, Source } from "./selector.js";

type Entry = [op: object, rule: Rule];

const inEveryGroup = (s: Selector, bytes: readonly number[]): Constant =>
  s.constant(s.groups === 2 ? bytes.concat(bytes) : bytes.concat(bytes, bytes, bytes));

const addressOf = (s: Selector, node: Expression): Memory => s.address(i32ArgsOf(node)[0]!, node.immediates[0]!);

function unary(form: Form, ...immediate: number[]): Rule {
  return (s, { args: [a] }) => s.compute(form, [s.value(a!), ...immediate]);
}

function binary(form: Form, ...immediate: number[]): Rule {
  return (s, { args: [a, b] }) => s.compute(form, [s.value(a!), s.value(b!), ...immediate]);
}

function swapped(form: Form, ...immediate: number[]): Rule {
  return (s, { args: [a, b] }) => s.compute(form, [s.value(b!), s.value(a!), ...immediate]);
}

/** An instruction that is written in terms of others. */
function rewritten(rewrite: (a: V128, b: V128, c: V128) => V128): Rule {
  return (s, node) => {
    const [a, b, c] = v128ArgsOf(node);
    return s.value(rewrite(a!, b!, c!));
  };
}

function load(form: Form, groups?: number): Rule {
  return (s, node) => s.compute(form, [addressOf(s, node)], groups);
}

function loadLane(form: Form): Rule {
  return (s, node) => s.compute(form, [s.value(node.args[1]!), addressOf(s, node), node.immediates[1]!], 1);
}

function store(form: Form, groups?: number): Rule {
  return (s, node) => s.emit(form, [addressOf(s, node), s.value(node.args[1]!), ...node.immediates.slice(1)], groups);
}

function shift(bits: number, byNumber: Form, byLanes?: Form): Rule {
  return (s, node) => {
    const [a] = node.args;
    const [count] = i32ArgsOf(node);
    const known = s.value(count!);
    if (typeof known === "number") return s.compute(byNumber, [s.value(a!), known & (bits - 1)]);
    if (!byLanes) throw UNTRANSLATED;
    return s.compute(byLanes, [s.value(a!), s.value(i32x4.splat(i32.and(count!, i32.const(bits - 1))))]);
  };
}

/** The loads that can fill a whole vector, with the bytes that each group takes. */
const WHOLE_LOADS = new Map<object, [Form, number]>([
  [v128.load, [vector.move, 16]],
  [v128.load16x4S, [vector.extend16S, 8]],
  [v128.load16x4U, [vector.extend16U, 8]],
]);

const join: Rule = (s, { args }) => {
  const first = args[0]!;
  const [form, bytes = 0] = WHOLE_LOADS.get(first.op) ?? [];
  const followsFirst = ({ op, args: [base], immediates: [offset] }: Expression, i: number): boolean =>
    op === first.op && base === first.args[0] && offset === first.immediates[0]! + i * bytes;
  if (form && args.length === s.groups && args.every(followsFirst)) return s.compute(form, [addressOf(s, first)]);
  if (s.groups !== 2) throw UNTRANSLATED;
  const low = s.value(first);
  const second = args[1]!;
  const high = second.op === v128.load ? addressOf(s, second) : s.value(second);
  if (!isConstant(low) || !isConstant(high)) return s.compute(vector.insertGroup, [low, high, 1]);
  return s.constant([...low.bytes.slice(0, 16), ...high.bytes.slice(0, 16)]);
};

const splat: Rule = (s, { args: [a] }) => {
  const source = s.value(a!);
  if (typeof source === "number") return s.value(splat32(source));
  return s.compute(vector.broadcast32, [s.compute(vector.fromGeneral, [source], 1)]);
};

const extractLane: Rule = (s, { args: [a], immediates }) => {
  const lane = register("general");
  s.emit(vector.extract32, [lane, s.value(a!), ...immediates], 1);
  return lane;
};

/** Picks bytes within each group, and gives zero for this. */
const NO_BYTE = 0x80;
const pickBytes = (s: Selector, a: Expression, bytes: readonly number[]): Source =>
  s.compute(vector.shuffle8, [s.value(a), inEveryGroup(s, bytes)]);

const shuffle: Rule = (s, { args: [a, b], immediates: bytes }) => {
  if (a === b)
    return pickBytes(
      s,
      a!,
      bytes.map((byte) => byte % 16),
    );
  const lanes = range(4).map((lane) => bytes[4 * lane]! >> 2);
  const movesLanes = bytes.every((byte, i) => byte === 4 * lanes[i >> 2]! + (i % 4));
  if (!movesLanes || lanes.some((lane, i) => lane >> 2 !== i >> 1)) throw UNTRANSLATED;
  const control = lanes.reduceRight((high, lane) => (high << 2) | (lane & 3), 0);
  return s.compute(vector.shuffle32, [s.value(a!), s.value(b!), control]);
};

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
  return s.compute(vector.xor, [whole, s.value(f32x4.ge(a!, v128.const(new Float32Array(4).fill(2 ** 31))))]);
};

const addIntegers: Rule = (s, node) => {
  const [product, sum] = node.args;
  if (!s.hasVnni || s.groups !== 4 || product!.op !== i32x4.dotI16x8S) return binary(doublewords.add)(s, node);
  const [a, b] = product!.args;
  return s.modify(doublewords.dotAdd, s.value(sum!), [s.value(a!), s.value(b!)]);
};

function multiplyAdd({ multiplyThenAdd, addProduct }: FloatForms): Rule {
  return (s, { args }) => {
    const [a, b, sum] = args.map((arg) => s.value(arg));
    if (isConstant(sum)) return s.modify(multiplyThenAdd, a!, [b!, sum]);
    return s.modify(addProduct, sum!, [a!, b!]);
  };
}

const PREDICATES = { equal: 0, less: 1, atMost: 2, unequal: 4 };
/** With the bit that keeps the processor from noting that a result is inexact. */
const ROUNDINGS = { nearest: 8, down: 9, up: 10, toZero: 11 };

function floatRules(family: typeof f32x4 | typeof f64x2, forms: FloatForms, signBit: V128): Entry[] {
  return [
    [family.add, binary(forms.add)],
    [family.sub, binary(forms.sub)],
    [family.mul, binary(forms.mul)],
    [family.div, binary(forms.div)],
    [family.pmin, swapped(forms.min)],
    [family.pmax, swapped(forms.max)],
    [family.sqrt, unary(forms.sqrt)],
    [family.relaxedMadd, multiplyAdd(forms)],
    [family.eq, binary(forms.compare, PREDICATES.equal)],
    [family.ne, binary(forms.compare, PREDICATES.unequal)],
    [family.lt, binary(forms.compare, PREDICATES.less)],
    [family.le, binary(forms.compare, PREDICATES.atMost)],
    [family.gt, swapped(forms.compare, PREDICATES.less)],
    [family.ge, swapped(forms.compare, PREDICATES.atMost)],
    [family.nearest, unary(forms.round, ROUNDINGS.nearest)],
    [family.floor, unary(forms.round, ROUNDINGS.down)],
    [family.ceil, unary(forms.round, ROUNDINGS.up)],
    [family.trunc, unary(forms.round, ROUNDINGS.toZero)],
    [family.abs, rewritten((a) => v128.andnot(a, signBit))],
    [family.neg, rewritten((a) => v128.xor(a, signBit))],
  ];
}

function integerRules(family: typeof i32x4 | typeof i64x2, forms: typeof quadwords): Entry[] {
  return [
    [family.sub, binary(forms.sub)],
    [family.neg, rewritten((a) => family.sub(splat32(0), a))],
    [family.eq, binary(forms.equal)],
    [family.ne, rewritten((a, b) => v128.not(family.eq(a, b)))],
    [family.gtS, binary(forms.greater)],
    [family.ltS, swapped(forms.greater)],
  ];
}

export const VECTOR_RULES = new Map<object, Rule>([
  [v128.const, (s, { immediates }) => inEveryGroup(s, immediates)],
  [v128.load, load(vector.move, 1)],
  [v128.load16x4S, load(vector.extend16S, 1)],
  [v128.load16x4U, load(vector.extend16U, 1)],
  [v128.load32Zero, load(vector.fromGeneral, 1)],
  [v128.load8Splat, load(vector.broadcast8)],
  [v128.load16Splat, load(vector.broadcast16)],
  [v128.load32Splat, load(vector.broadcast32)],
  [v128.load64Splat, load(vector.broadcast64)],
  [v128.load8Lane, loadLane(vector.insert8)],
  [v128.load16Lane, loadLane(vector.insert16)],
  [v128.load32Lane, loadLane(vector.insert32)],
  [v128.load64Lane, loadLane(vector.insert64)],
  [v128.store, store(vector.store, 1)],
  [v128.store8Lane, store(vector.extract8, 1)],
  [v128.store16Lane, store(vector.extract16, 1)],
  [v128.store32Lane, store(vector.extract32, 1)],
  [v128.store64Lane, store(vector.extract64, 1)],
  [wide.store, store(vector.store)],
  [wide.join, join],
  [wide.group, (s, { args: [a], immediates }) => s.compute(vector.extractGroup, [s.value(a!), ...immediates])],

  [v128.and, binary(vector.and)],
  [v128.andnot, swapped(vector.andNot)],
  [v128.or, binary(vector.or)],
  [v128.xor, binary(vector.xor)],
  [v128.not, rewritten((a) => v128.xor(a, splat32(-1)))],
  [v128.bitselect, rewritten((a, b, mask) => v128.or(v128.and(a, mask), v128.andnot(b, mask)))],
  [
    i32x4.relaxedLaneselect,
    (s, { args: [a, b, mask] }) => s.compute(vector.blend, [s.value(b!), s.value(a!), s.value(mask!)]),
  ],
  [i8x16.shuffle, shuffle],
  [i32x4.splat, splat],
  [i32x4.extractLane, extractLane],

  ...integerRules(i32x4, doublewords),
  [i32x4.add, addIntegers],
  [i32x4.mul, binary(doublewords.multiply)],
  [i32x4.dotI16x8S, binary(doublewords.dot)],
  [i32x4.minS, binary(doublewords.minS)],
  [i32x4.minU, binary(doublewords.minU)],
  [i32x4.maxS, binary(doublewords.maxS)],
  [i32x4.maxU, binary(doublewords.maxU)],
  [i32x4.ltU, rewritten((a, b) => i32x4.ne(i32x4.maxU(a, b), a))],
  [i32x4.abs, unary(doublewords.abs)],
  [i32x4.shl, shift(32, doublewords.shiftLeft, doublewords.shiftLeftEach)],
  [i32x4.shrU, shift(32, doublewords.shiftRightU, doublewords.shiftRightEachU)],
  [i32x4.shrS, shift(32, doublewords.shiftRightS, doublewords.shiftRightEachS)],
  ...integerRules(i64x2, quadwords),
  [i64x2.add, binary(quadwords.add)],
  [i64x2.shl, shift(64, quadwords.shiftLeft)],
  [i64x2.shrU, shift(64, quadwords.shiftRightU)],
  ...floatRules(f32x4, singles, splat32(1 << 31)),
  ...floatRules(f64x2, doubles, splat64(1n << 63n)),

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
]);
