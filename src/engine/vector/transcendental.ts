// Vector functions in f32 and f64. docs/engine.md states their error bounds, and the tests hold them to those.
import { range } from "../../ir/lists.js";
import { type V128, v128 } from "../wasm/index.js";
import {
  type Approximation,
  HALF_PI,
  LN2,
  evaluatePolynomial,
  factorial,
  interpolate,
  pieces,
  series,
} from "./approximation.js";
import { Reals } from "./reals.js";

/** (e^r - 1 - r) / r² */
const EXP_TAIL = series((n) => 1 / factorial(n + 2), 12, [-0.35, 0.35], 4);
/** (2 atanh(s) - 2s) / s³, in s² */
const LOG_TAIL = series((n) => 2 / (2 * n + 3), 10, [0, 0.0295], 2);
/** (sin(r) - r) / r³ and (cos(r) - 1) / r², in r² */
const SIN_TAIL = series((n) => (-1) ** (n + 1) / factorial(2 * n + 3), 8, [0, 0.62], 2);
const COS_TAIL = series((n) => (-1) ** (n + 1) / factorial(2 * n + 2), 8, [0, 0.62], 3);
const LN2_PIECES: Approximation = { single: pieces(LN2, 15, 1), double: pieces(LN2, 40, 1) };
const HALF_PI_PIECES: Approximation = { single: pieces(HALF_PI, 10, 4), double: pieces(HALF_PI, 33, 3) };

const constants = (r: Reals, { single, double }: Approximation): readonly number[] => (r.isDouble ? double : single);

/** Adding this rounds to an integer, which is then in the low bits. */
const rounder = (r: Reals): number => 1.5 * 2 ** r.mantissaBits;

/** x - n × the sum of `parts` */
function lessMultiple(r: Reals, x: V128, n: V128, parts: Approximation): V128 {
  return r.let(constants(r, parts).reduce((rest, part) => r.madd(n, -part, rest), x));
}

/** Finds e^x = 2^n (1 + excess), with n + `offset` in the low bits of `exponent`. */
function splitExponential(r: Reals, x: V128, offset: number): { exponent: V128; excess: V128 } {
  const exponent = r.let(r.madd(x, Math.LOG2E, rounder(r) + offset));
  const rest = lessMultiple(r, x, r.let(r.sub(exponent, rounder(r) + offset)), LN2_PIECES);
  return { exponent, excess: r.madd(r.mul(rest, rest), r.polynomial(rest, constants(r, EXP_TAIL)), rest) };
}

const overflowsAt = (r: Reals): number => (r.isDouble ? 710 : 89);

export function exp(r: Reals, x: V128): V128 {
  const bounded = r.let(r.atMost(r.atLeast(x, r.isDouble ? -746 : -104.5), overflowsAt(r)));
  const { exponent, excess } = splitExponential(r, bounded, 2 * r.bias);
  // 2^n comes as two factors, since it is out of range where the result is subnormal or nearly overflows.
  const first = r.let(r.shiftLeft(r.shiftRight(exponent, 1), r.mantissaBits));
  const second = r.subBits(r.shiftLeft(exponent, r.mantissaBits), first);
  return r.mul(r.madd(excess, first, first), second);
}

export function expm1(r: Reals, x: V128): V128 {
  const bounded = r.let(r.atMost(r.atLeast(x, -40), overflowsAt(r)));
  const { exponent, excess } = splitExponential(r, bounded, r.bias - 1);
  const halfScale = r.let(r.shiftLeft(exponent, r.mantissaBits));
  const result = r.mul(r.madd(halfScale, excess, r.sub(halfScale, 0.5)), 2);
  return r.choose(r.less(r.abs(x), 2 ** -60), x, result);
}

export function tanh(r: Reals, x: V128): V128 {
  const doubled = r.let(r.atMost(r.abs(r.add(x, x)), 40));
  const { exponent, excess } = splitExponential(r, doubled, r.bias);
  const scale = r.let(r.shiftLeft(exponent, r.mantissaBits));
  const grown = r.let(r.madd(scale, excess, r.sub(scale, 1)));
  return r.withSignOf(x, r.div(grown, r.add(grown, 2)));
}

export function logistic(r: Reals, x: V128): V128 {
  const decayed = r.let(exp(r, r.let(v128.or(x, r.of(-0)))));
  return r.div(r.choose(r.less(x, 0), decayed, 1), r.add(decayed, 1));
}

/** log(x) + `correction` where x is positive and finite, and log(x) elsewhere. */
function logPlus(r: Reals, x: V128, correction?: V128): V128 {
  const isSubnormal = r.let(r.less(x, 2 ** (1 - r.bias)));
  const normal = r.choose(isSubnormal, r.mul(x, 2 ** r.mantissaBits), x);
  // x = 2^n (1 + f), with 1 + f between √½ and √2
  const moved = r.let(r.addBits(normal, r.subBits(1, Math.SQRT1_2)));
  const biased = r.addBits(r.shiftRight(moved, r.mantissaBits), rounder(r));
  const n = r.let(r.sub(r.sub(biased, rounder(r) + r.bias), v128.and(isSubnormal, r.of(r.mantissaBits))));
  const f = r.let(r.sub(r.addBits(v128.and(moved, r.integer(2 ** r.mantissaBits - 1)), Math.SQRT1_2), 1));
  // log(1 + f) = 2 atanh(s), and 2s = f - sf
  const s = r.let(r.div(f, r.add(f, 2)));
  const square = r.let(r.mul(s, s));
  const [high, low] = constants(r, LN2_PIECES);
  const small = correction ? r.madd(n, low!, correction) : r.mul(n, low!);
  const tail = r.madd(s, r.sub(r.mul(square, r.polynomial(square, constants(r, LOG_TAIL))), f), small);
  const result = r.choose(r.less(x, Infinity), r.madd(n, high!, r.add(tail, f)), x);
  return r.choose(r.less(0, x), result, r.choose(r.equal(x, 0), -Infinity, NaN));
}

export const log = (r: Reals, x: V128): V128 => logPlus(r, x);

export function log1p(r: Reals, x: V128): V128 {
  const sum = r.let(r.add(x, 1));
  const lostInSum = r.sub(x, r.sub(sum, 1));
  return r.choose(r.equal(sum, 1), x, logPlus(r, sum, r.div(lostInSum, sum)));
}

/** For f32 only: e^(y log |x|) has bits to spare in f64. The special cases are C's. */
export function pow(r: Reals, x: V128, y: V128): V128 {
  const wide = new Reals(r.site, true);
  const size = r.let(r.abs(x));
  const magnitude = r.inDoubles([size, y], (base, exponent) => exp(wide, wide.mul(log(wide, base), exponent)));
  const isWhole = r.let(r.equal(r.floats.trunc(y), y));
  const half = r.let(r.mul(y, 0.5));
  const isOdd = v128.andnot(isWhole, r.equal(r.floats.trunc(half), half));
  const signed = r.withSignOf(v128.and(x, isOdd), magnitude);
  const isUndefined = v128.andnot(v128.and(r.less(x, 0), r.less(size, Infinity)), isWhole);
  return r.choose(v128.or(r.equal(y, 0), isPowerOfOne(r, x, y)), 1, r.choose(isUndefined, NaN, signed));
}

/** Where C's pow gives 1 though the logarithm gives NaN: 1 to any power, and -1 to an infinite one. */
export function isPowerOfOne(r: Reals, x: V128, y: V128): V128 {
  return v128.or(r.equal(x, 1), v128.and(r.equal(x, -1), r.equal(r.abs(y), Infinity)));
}

function sinusoid(name: "sin" | "cos"): (r: Reals, x: V128) => V128 {
  return (r, x) => {
    const angle = r.let(r.abs(x));
    const offset = rounder(r) + (name === "cos" ? 1 : 0);
    const quadrant = r.let(r.madd(angle, 2 / Math.PI, offset));
    const rest = lessMultiple(r, angle, r.let(r.sub(quadrant, offset)), HALF_PI_PIECES);
    const square = r.let(r.mul(rest, rest));
    const sine = r.madd(r.mul(rest, square), r.polynomial(square, constants(r, SIN_TAIL)), rest);
    const cosine = r.madd(square, r.polynomial(square, constants(r, COS_TAIL)), 1);
    const isOdd = r.subBits(0, v128.and(quadrant, r.integer(1)));
    const turned = r.shiftLeft(quadrant, r.isDouble ? 62 : 30);
    const sign = r.signBit(name === "sin" ? v128.xor(turned, x) : turned);
    const result = r.site.block.let(v128.xor(r.choose(isOdd, cosine, sine), sign));
    // Beyond this the products with the pieces of π/2 are no longer exact.
    const isHuge = r.let(r.less(r.isDouble ? 2 ** 20 : 25_000, angle));
    r.site.block.if(v128.anyTrue(isHuge), (block) => {
      const slow = new Reals({ ...r.site, block }, r.isDouble);
      block.set(result, slow.choose(isHuge, slow.host(name, [x]), result));
    });
    return result;
  };
}

export const sin = sinusoid("sin");
export const cos = sinusoid("cos");

/** erf(x) / x, in x² */
const ERF_SERIES = range(70).map((n) => ((-1) ** n * 2) / Math.sqrt(Math.PI) / factorial(n) / (2 * n + 1));
const ERF_NEAR: Approximation = {
  single: interpolate((square) => evaluatePolynomial(ERF_SERIES, square) - 1, 0, 1, 6),
  double: ERF_SERIES.slice(0, 18).with(0, ERF_SERIES[0]! - 1),
};
/** log(erfc(x)) in x - 1 for f32, and erfc(x) e^(x²) in (x - 2.5) / (x + 2.5) for f64; both from x = 1 on */
const ERF_FAR: Approximation = {
  single: interpolate((t) => Math.log(scaledErfc(t + 1)) - (t + 1) ** 2, 0, 3, 9),
  double: interpolate((t) => scaledErfc((2.5 * (1 + t)) / (1 - t)), -3 / 7, 7 / 17, 14),
};

/** erfc(x) e^(x²) */
function scaledErfc(x: number): number {
  const continuedFraction = range(1, 200).reduceRight((tail, n) => x + n / 2 / tail, x);
  return 1 / (Math.sqrt(Math.PI) * continuedFraction);
}

function erfcFromOne(r: Reals, x: V128): V128 {
  if (!r.isDouble) return exp(r, r.polynomial(r.let(r.sub(x, 1)), ERF_FAR.single));
  const scaled = r.polynomial(r.let(r.div(r.sub(x, 2.5), r.add(x, 2.5))), ERF_FAR.double);
  return r.mul(exp(r, r.mul(x, r.sub(0, x))), scaled);
}

export function erf(r: Reals, x: V128): V128 {
  const size = r.let(r.atMost(r.abs(x), r.isDouble ? 6 : 4));
  const near = r.madd(size, r.polynomial(r.let(r.mul(size, size)), constants(r, ERF_NEAR)), size);
  return r.withSignOf(x, r.choose(r.less(size, 1), near, r.sub(1, erfcFromOne(r, size))));
}
