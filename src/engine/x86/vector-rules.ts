// The translation of SIMD instructions. `replaceLane` has none on purpose: what uses it computes only the first group.
import { range } from "../../ir/lists.js";
import {
  type Expression,
  type V128,
  f32x4,
  f64x2,
  i32ArgsOf,
  i32x4,
  i64x2,
  i8x16,
  nativeOnly,
  splat32,
  splat64,
  v128,
  v128ArgsOf,
  wide,
} from "../wasm/index.js";
import { CONVERSION_RULES } from "./conversion-rules.js";
import { type FloatForms, doubles, doublewords, quadwords, singles, vector } from "./forms.js";
import { type Form, type Memory, UNTRANSLATED, isConstant, register } from "./machine.js";
import { type Entry, binary, inEveryGroup, pickBytes, rewritten, swapped, unary } from "./rule-forms.js";
import type { Rule, Selector, Source } from "./selector.js";

const addressOf = (s: Selector, node: Expression): Memory => s.address(i32ArgsOf(node)[0]!, node.immediates[0]!);

function load(form: Form, groups?: number): Rule {
  return (s, node) => s.compute(form, [addressOf(s, node)], groups);
}

function loadLane(form: Form): Rule {
  return (s, node) => s.compute(form, [s.value(node.args[1]!), addressOf(s, node), node.immediates[1]!], 1);
}

function store(form: Form, groups?: number): Rule {
  return (s, node) => s.emit(form, [addressOf(s, node), s.value(node.args[1]!), ...node.immediates.slice(1)], groups);
}

/** A count that is not a constant goes by `nativeOnly`. */
function shift(bits: number, form: Form): Rule {
  return (s, { args: [a, count] }) => {
    const known = s.value(count!);
    if (typeof known !== "number") throw UNTRANSLATED;
    return s.compute(form, [s.value(a!), known & (bits - 1)]);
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

const isNegative64 = (a: V128): V128 => i64x2.ltS(a, splat32(0));

/** Makes an arithmetic shift of a logical one. */
function withSignOutside(a: V128, shifted: (x: V128) => V128): V128 {
  const sign = isNegative64(a);
  return v128.xor(shifted(v128.xor(a, sign)), sign);
}

const multiply64: Rule = (s, { args }) => {
  const [a, b] = args.map((arg) => s.value(arg));
  const high = (x: Source): Source => s.compute(quadwords.shiftRightU, [x, 32]);
  const product = (x: Source, y: Source): Source => s.compute(quadwords.multiplyLow, [x, y]);
  const crossed = s.compute(quadwords.add, [product(high(a!), b!), product(a!, high(b!))]);
  return s.compute(quadwords.add, [product(a!, b!), s.compute(quadwords.shiftLeft, [crossed, 32])]);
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

function integerRules(family: typeof i32x4 | typeof i64x2, forms: typeof doublewords | typeof quadwords): Entry[] {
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
  [i32x4.shl, shift(32, doublewords.shiftLeft)],
  [i32x4.shrU, shift(32, doublewords.shiftRightU)],
  [i32x4.shrS, shift(32, doublewords.shiftRightS)],
  ...integerRules(i64x2, quadwords),
  [i64x2.add, binary(quadwords.add)],
  [i64x2.shl, shift(64, quadwords.shiftLeft)],
  [i64x2.shrU, shift(64, quadwords.shiftRightU)],
  [i64x2.shrS, (s, node) => s.value(withSignOutside(v128ArgsOf(node)[0]!, (x) => i64x2.shrU(x, i32ArgsOf(node)[0]!)))],
  [i64x2.abs, rewritten((a) => v128.bitselect(i64x2.neg(a), a, isNegative64(a)))],
  [i64x2.mul, multiply64],
  [nativeOnly.shiftEach32.shl, binary(doublewords.shiftLeftEach)],
  [nativeOnly.shiftEach32.shrU, binary(doublewords.shiftRightEachU)],
  [nativeOnly.shiftEach32.shrS, binary(doublewords.shiftRightEachS)],
  [nativeOnly.shiftEach64.shl, binary(quadwords.shiftLeftEach)],
  [nativeOnly.shiftEach64.shrU, binary(quadwords.shiftRightEachU)],
  [nativeOnly.shiftEach64.shrS, rewritten((a, b) => withSignOutside(a, (x) => nativeOnly.shiftEach64.shrU(x, b)))],
  ...floatRules(f32x4, singles, splat32(1 << 31)),
  ...floatRules(f64x2, doubles, splat64(1n << 63n)),
  ...CONVERSION_RULES,
]);
