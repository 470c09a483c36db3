import { isSigned, typeInfo, type ElementType } from "../../ir/element-type.js";
import { range } from "../../ir/lists.js";
import type { IntegerOpcode } from "../scalar/costs.js";
import { isWide } from "../scalar/types.js";
import {
  type Block,
  type I32,
  type I64,
  type V128,
  f64x2,
  i16x8,
  i32,
  i32x4,
  i64,
  i64x2,
  i8x16,
  nativeOnly,
  splat32,
  splat64,
  splatF64,
  v128,
} from "../wasm/index.js";
import {
  LANES,
  type Site,
  type Vector,
  areUniform,
  blend,
  fromLanes,
  lowHalves,
  perPart,
  upperLanes,
} from "./vector.js";

/** The low `bits` bits of each 32-bit lane, extended. */
export function extended(x: V128, bits: number, signed: boolean): V128 {
  if (bits >= 32) return x;
  const spare = i32.const(32 - bits);
  return signed ? i32x4.shrS(i32x4.shl(x, spare), spare) : v128.and(x, splat32(2 ** bits - 1));
}

/** Arithmetic on one register of an integer type. */
export class Integers {
  readonly simd: typeof i32x4 | typeof i64x2;
  readonly bits: number;
  readonly isSigned: boolean;
  readonly isWide: boolean;

  constructor(
    readonly block: Block,
    type: ElementType,
    /** The operands, for what is known of their lanes. */
    readonly args: readonly Vector[] = [],
  ) {
    this.isWide = isWide(type);
    this.simd = this.isWide ? i64x2 : i32x4;
    this.bits = typeInfo[type].bits;
    this.isSigned = isSigned(type);
  }

  of(value: number | bigint): V128 {
    return this.isWide ? splat64(BigInt(value)) : splat32(Number(value));
  }
  wrap(x: V128): V128 {
    return extended(x, this.bits, this.isSigned);
  }
  less(a: V128, b: V128, signed = this.isSigned): V128 {
    if (signed) return this.simd.ltS(a, b);
    if (!this.isWide) return i32x4.ltU(a, b);
    const top = splat64(1n << 63n);
    return i64x2.ltS(v128.xor(a, top), v128.xor(b, top));
  }

  /** For what SIMD has no instruction for. */
  eachLane(args: readonly V128[], narrow: (...lanes: I32[]) => I32, wide: (...lanes: I64[]) => I64): V128 {
    const isUniform = areUniform(this.args);
    const narrowLane = (i: number): I32 => narrow(...args.map((arg) => i32x4.extractLane(arg, i)));
    const wideLane = (i: number): I64 => wide(...args.map((arg) => i64x2.extractLane(arg, i)));
    if (this.isWide) return fromLanes(range(isUniform ? 1 : 2).map(wideLane), i64x2);
    return fromLanes(range(isUniform ? 1 : LANES).map(narrowLane), i32x4);
  }
}

type Formula = (n: Integers, a: V128, b: V128) => V128;

/** Of doubles that fit 32 bits. The addition leaves an integer in the low bits. */
export const wholeParts = (parts: readonly V128[]): V128 =>
  lowHalves(parts.map((x) => f64x2.add(f64x2.trunc(x), splatF64(1.5 * 2 ** 52))));

/** Doubles hold 32-bit integers so exactly that their quotient truncates to the right one. */
function quotientInDoubles(n: Integers, a: V128, b: V128): V128 {
  const widen = n.isSigned ? f64x2.convertLowI32x4S : f64x2.convertLowI32x4U;
  const { constant } = n.args[1]!;
  // The reciprocal is a little too large, so that an exact quotient cannot come out just below itself.
  const ratio = (x: V128, y: V128): V128 =>
    constant ? f64x2.mul(widen(x), splatF64((1 + 2 ** -40) / constant)) : f64x2.div(widen(x), widen(y));
  return wholeParts([ratio(a, b), ratio(upperLanes(a), upperLanes(b))]);
}

/** x / 0 is all ones and x % 0 is x. The one signed overflow gives what dividing by 1 does. */
function division(kind: "div" | "rem"): Formula {
  return (n, a, b) => {
    const isByZero = n.block.let(n.simd.eq(b, n.of(0)));
    const byZero = kind === "div" ? n.of(-1) : a;
    if (!n.isWide && !areUniform(n.args)) {
      const quotient = quotientInDoubles(n, a, b);
      const result = kind === "div" ? quotient : i32x4.sub(a, i32x4.mul(quotient, b));
      return n.wrap(n.args[1]!.constant ? result : blend(isByZero, byZero, result));
    }
    const overflows = v128.and(n.simd.eq(a, n.of(-(1n << BigInt(n.bits - 1)))), n.simd.eq(b, n.of(-1)));
    const divisor = n.block.let(blend(n.isSigned ? v128.or(isByZero, overflows) : isByZero, n.of(1), b));
    const name = `${kind}${n.isSigned ? "S" : "U"}` as const;
    const result = n.eachLane([a, divisor], i32[name], i64[name]);
    return n.wrap(blend(isByZero, byZero, result));
  };
}

/** A count of the width or more, read as unsigned, shifts everything out. */
function shift(name: "shl" | "shrS" | "shrU"): Formula {
  return (n, a, b) => {
    const { isUniform, constant = -1 } = n.args[1]!;
    const x = name === "shl" ? a : n.block.let(extended(a, n.bits, name === "shrS"));
    if (constant >= 0 && constant < n.bits) return n.wrap(n.simd[name](x, i32.const(constant)));
    if (n.block.isNative) return n.wrap((n.isWide ? nativeOnly.shiftEach64 : nativeOnly.shiftEach32)[name](x, b));
    const fits = n.block.let(n.less(b, n.of(n.bits), false));
    const count = name === "shrS" ? n.block.let(blend(fits, b, n.of(n.bits - 1))) : b;
    const shifted = isUniform
      ? n.simd[name](x, i32x4.extractLane(count, 0))
      : n.eachLane([x, count], i32[name], i64[name]);
    return n.wrap(name === "shrS" ? shifted : v128.and(shifted, fits));
  };
}

function extreme(name: "max" | "min"): Formula {
  return (n, a, b) => {
    if (!n.isWide) return i32x4[`${name}${n.isSigned ? "S" : "U"}`](a, b);
    return name === "max" ? blend(n.less(a, b), b, a) : blend(n.less(a, b), a, b);
  };
}

const popcnt: Formula = (n, a) => {
  if (n.isWide) return n.eachLane([a], i32.popcnt, i64.popcnt);
  return i32x4.extaddPairwiseI16x8U(i16x8.extaddPairwiseI8x16U(i8x16.popcnt(extended(a, n.bits, false))));
};

const leadingZeros: Formula = (n, a) => {
  const inLane = n.eachLane([n.block.let(extended(a, n.bits, false))], i32.clz, i64.clz);
  return n.simd.sub(inLane, n.of(Math.max(32 - n.bits, 0)));
};

const FORMULAS: Record<IntegerOpcode, Formula> = {
  and: (_, a, b) => v128.and(a, b),
  or: (_, a, b) => v128.or(a, b),
  xor: (_, a, b) => v128.xor(a, b),
  not: (n, a) => n.wrap(v128.not(a)),
  add: (n, a, b) => n.wrap(n.simd.add(a, b)),
  subtract: (n, a, b) => n.wrap(n.simd.sub(a, b)),
  multiply: (n, a, b) => n.wrap(n.simd.mul(a, b)),
  negate: (n, a) => n.wrap(n.simd.neg(a)),
  abs: (n, a) => (n.isSigned ? n.wrap(n.simd.abs(a)) : a),
  sign: (n, a) => n.simd.sub(n.less(a, n.of(0)), n.less(n.of(0), a)),
  maximum: extreme("max"),
  minimum: extreme("min"),
  divide: division("div"),
  remainder: division("rem"),
  "shift-left": shift("shl"),
  "shift-right-arithmetic": shift("shrS"),
  "shift-right-logical": shift("shrU"),
  popcnt: popcnt,
  "count-leading-zeros": leadingZeros,
};

export function integerArithmetic(
  { block }: Site,
  opcode: IntegerOpcode,
  type: ElementType,
  args: readonly Vector[],
): V128[] {
  const integers = new Integers(block, type === "pred" ? "s32" : type, args);
  return perPart(block, args, (a, b = a) => FORMULAS[opcode](integers, a, b));
}
