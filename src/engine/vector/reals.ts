import {
  type F64,
  type V128,
  callFor,
  f32x4,
  f64x2,
  features,
  i32,
  i32x4,
  i64x2,
  shuffle32,
  splat32,
  splat64,
  splatF32,
  splatF64,
  v128,
} from "../wasm/index.js";
import { type Site, blend } from "./vector.js";

export type Real = V128 | number;

/** A function of JavaScript's `Math`, or `%`. Every thread offers these. */
export type HostFunction =
  | "acos"
  | "acosh"
  | "asin"
  | "asinh"
  | "atan2"
  | "atanh"
  | "cbrt"
  | "cos"
  | "cosh"
  | "pow"
  | "remainder"
  | "sin"
  | "sinh"
  | "tan";

/** Arithmetic on one register of f32 or f64, in which numbers may stand for vectors. */
export class Reals {
  readonly floats: typeof f32x4 | typeof f64x2;
  private readonly integers: typeof i32x4 | typeof i64x2;
  readonly mantissaBits: number;
  readonly bias: number;

  constructor(
    readonly site: Site,
    readonly isDouble: boolean,
  ) {
    this.floats = isDouble ? f64x2 : f32x4;
    this.integers = isDouble ? i64x2 : i32x4;
    this.mantissaBits = isDouble ? 52 : 23;
    this.bias = isDouble ? 1023 : 127;
  }

  of(x: Real): V128 {
    if (typeof x !== "number") return x;
    return this.isDouble ? splatF64(x) : splatF32(x);
  }
  let(x: V128): V128 {
    return this.site.block.let(x);
  }

  add(a: Real, b: Real): V128 {
    return this.floats.add(this.of(a), this.of(b));
  }
  sub(a: Real, b: Real): V128 {
    return this.floats.sub(this.of(a), this.of(b));
  }
  mul(a: Real, b: Real): V128 {
    return this.floats.mul(this.of(a), this.of(b));
  }
  div(a: Real, b: Real): V128 {
    return this.floats.div(this.of(a), this.of(b));
  }
  /** `a * b + c`, rounded once where the runtime can and twice elsewhere. */
  madd(a: Real, b: Real, c: Real): V128 {
    if (!features().relaxedSimd) return this.add(this.mul(a, b), c);
    return this.floats.relaxedMadd(this.of(a), this.of(b), this.of(c));
  }
  abs(x: V128): V128 {
    return this.floats.abs(x);
  }
  /** These two keep a NaN in `x`. */
  atLeast(x: V128, bound: Real): V128 {
    return this.floats.pmax(x, this.of(bound));
  }
  atMost(x: V128, bound: Real): V128 {
    return this.floats.pmin(x, this.of(bound));
  }
  less(a: Real, b: Real): V128 {
    return this.floats.lt(this.of(a), this.of(b));
  }
  equal(a: Real, b: Real): V128 {
    return this.floats.eq(this.of(a), this.of(b));
  }
  choose(mask: V128, ifSet: Real, ifClear: Real): V128 {
    return blend(mask, this.of(ifSet), this.of(ifClear));
  }
  signBit(x: V128): V128 {
    return v128.and(x, this.of(-0));
  }
  /** `magnitude` must not be negative. */
  withSignOf(x: V128, magnitude: Real): V128 {
    return v128.or(this.of(magnitude), this.signBit(x));
  }
  /** The constant term comes first. */
  polynomial(x: V128, coefficients: readonly number[]): V128 {
    return coefficients.map((c) => this.of(c)).reduceRight((sum, c) => this.madd(sum, x, c));
  }

  // The same registers, seen as integers of the same width.
  integer(value: number): V128 {
    return this.isDouble ? splat64(BigInt(value)) : splat32(value);
  }
  sameBits(a: Real, b: Real): V128 {
    return this.integers.eq(this.of(a), this.of(b));
  }
  addBits(a: Real, b: Real): V128 {
    return this.integers.add(this.of(a), this.of(b));
  }
  subBits(a: Real, b: Real): V128 {
    return this.integers.sub(this.of(a), this.of(b));
  }
  shiftLeft(x: V128, count: number): V128 {
    return this.integers.shl(x, i32.const(count));
  }
  shiftRight(x: V128, count: number): V128 {
    return this.integers.shrU(x, i32.const(count));
  }

  /** Calls JavaScript for each lane, in double precision; or for one lane, if all are the same. */
  host(name: HostFunction, args: readonly V128[], isUniform = false): V128 {
    const parameters = args.map(() => "f64" as const);
    const func = this.site.assembler.import("math", name, parameters, "f64");
    const onDoubles = (...pairs: V128[]): V128 => {
      const lane = (i: number): F64 => callFor("f64", func, ...pairs.map((pair) => f64x2.extractLane(pair, i)));
      const first = f64x2.splat(lane(0));
      return isUniform ? first : f64x2.replaceLane(first, 1, lane(1));
    };
    return this.isDouble ? onDoubles(...args) : this.inDoubles(args, onDoubles, isUniform);
  }

  /** Applies a function on f64 to registers of f32, half a register at a time. */
  inDoubles(args: readonly V128[], f: (...pairs: V128[]) => V128, isUniform = false): V128 {
    const half = (lanes: readonly number[]): V128 => {
      const pairs = args.map((arg) => this.let(f64x2.promoteLowF32x4(shuffle32(arg, arg, lanes))));
      return this.let(f32x4.demoteF64x2Zero(f(...pairs)));
    };
    const low = half([0, 1, 0, 1]);
    return shuffle32(low, isUniform ? low : half([2, 3, 2, 3]), [0, 1, 4, 5]);
  }
}
