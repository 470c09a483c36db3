import type { ElementType } from "../../ir/element-type.js";
import type { FloatOpcode } from "../scalar/costs.js";
import { type V128, f32x4, i32, i32x4, splat32, v128 } from "../wasm/index.js";
import { quieted } from "./nans.js";
import { type HostFunction, Reals } from "./reals.js";
import { cos, erf, exp, expm1, isPowerOfOne, log, log1p, logistic, pow, sin, tanh } from "./transcendental.js";
import { type Site, type Vector, areUniform, blend, lowHalves, perPart } from "./vector.js";

type Formula = (r: Reals, parts: V128[], args: readonly Vector[]) => V128;

const instruction =
  (name: "abs" | "neg" | "ceil" | "floor" | "nearest" | "sqrt"): Formula =>
  (r, [x]) =>
    r.floats[name](x!);
const arithmetic =
  (name: "add" | "sub" | "mul" | "div"): Formula =>
  (r, [a, b]) =>
    r.floats[name](a!, b!);
const unary =
  (f: (r: Reals, x: V128) => V128): Formula =>
  (r, [x]) =>
    f(r, x!);
const host =
  (name: HostFunction): Formula =>
  (r, parts, args) =>
    r.host(name, parts, areUniform(args));

/**
 * WebAssembly's own maximum and minimum take eight instructions on x86. The quick ones are right in one order of the
 * operands or the other; where the orders disagree, on a NaN or on zeros, joining their bits gives NaN or -0.
 */
function extremeOfBoth(r: Reals, name: "max" | "min", a: V128, b: V128): V128 {
  if (name === "min") return v128.or(r.atMost(a, b), r.atMost(b, a));
  const one = r.let(r.atLeast(a, b));
  const other = r.let(r.atLeast(b, a));
  return r.sub(v128.or(one, other), v128.xor(one, other));
}

/** Against a constant, one order will do. */
function extreme(name: "max" | "min"): Formula {
  return (r, parts, args) => {
    const known = args.findIndex(({ constant }) => constant !== undefined && !Number.isNaN(constant));
    if (known < 0) return extremeOfBoth(r, name, parts[0]!, parts[1]!);
    const x = parts[1 - known]!;
    const bound = args[known]!.constant!;
    if (bound !== 0) return name === "max" ? r.atLeast(x, bound) : r.atMost(x, bound);
    // Adding zero turns -0 into 0.
    return name === "max" && Object.is(bound, 0) ? r.add(r.atLeast(x, 0), 0) : extremeOfBoth(r, name, x, r.of(bound));
  };
}

const power: Formula = (r, [base, exponent], args) => {
  if (args[1]!.constant === 2) return r.mul(base!, base!);
  if (args[1]!.constant === 3) return r.mul(r.mul(base!, base!), base!);
  if (!r.isDouble) return pow(r, base!, exponent!);
  return r.choose(isPowerOfOne(r, base!, exponent!), 1, r.host("pow", [base!, exponent!], areUniform(args)));
};

function roundAway(r: Reals, x: V128): V128 {
  const whole = r.let(r.floats.trunc(x));
  return r.choose(r.floats.ge(r.abs(r.sub(x, whole)), r.of(0.5)), r.add(whole, r.withSignOf(x, 1)), whole);
}

const FORMULAS: Record<FloatOpcode, Formula> = {
  abs: instruction("abs"),
  negate: instruction("neg"),
  ceil: instruction("ceil"),
  floor: instruction("floor"),
  "round-nearest-even": instruction("nearest"),
  "round-nearest-afz": unary(roundAway),
  sign: unary((r, x) => r.choose(r.less(0, r.abs(x)), r.withSignOf(x, 1), x)),
  sqrt: instruction("sqrt"),
  rsqrt: unary((r, x) => r.div(1, r.floats.sqrt(x))),
  add: arithmetic("add"),
  subtract: arithmetic("sub"),
  multiply: arithmetic("mul"),
  divide: arithmetic("div"),
  maximum: extreme("max"),
  minimum: extreme("min"),
  exponential: unary(exp),
  "exponential-minus-one": unary(expm1),
  log: unary(log),
  "log-plus-one": unary(log1p),
  tanh: unary(tanh),
  logistic: unary(logistic),
  erf: unary(erf),
  sine: unary(sin),
  cosine: unary(cos),
  power: power,
  acos: host("acos"),
  acosh: host("acosh"),
  asin: host("asin"),
  asinh: host("asinh"),
  atan2: host("atan2"),
  atanh: host("atanh"),
  cbrt: host("cbrt"),
  cosh: host("cosh"),
  remainder: host("remainder"),
  sinh: host("sinh"),
  tan: host("tan"),
};

export function floatArithmetic(site: Site, opcode: FloatOpcode, type: ElementType, args: readonly Vector[]): V128[] {
  const r = new Reals(site, type === "f64");
  return perPart(site.block, args, (...parts) => FORMULAS[opcode](r, parts, args));
}

export function isFinite(site: Site, type: ElementType, args: readonly Vector[]): V128[] {
  const r = new Reals(site, type === "f64");
  const masks = perPart(site.block, args, (x) => {
    // Zero or NaN. This needs no constant, which V8 would build again at every step of a loop.
    const difference = r.let(r.sub(x, x));
    return r.equal(difference, difference);
  });
  return r.isDouble ? [lowHalves(masks)] : masks;
}

/** On f32: rounds the mantissa to nearest even, then sends what the exponent cannot hold to infinity or zero. */
export function reducePrecision(site: Site, x: V128, exponentBits: number, mantissaBits: number): V128 {
  const r = new Reals(site, false);
  let result = x;
  const dropped = 23 - mantissaBits;
  if (dropped > 0) {
    const lastKept = v128.and(i32x4.shrU(x, i32.const(dropped)), splat32(1));
    const raised = i32x4.add(i32x4.add(x, lastKept), splat32(2 ** (dropped - 1) - 1));
    result = r.let(v128.and(raised, splat32(-(2 ** dropped))));
  }
  if (exponentBits < 8) {
    const bias = 2 ** (exponentBits - 1) - 1;
    const size = r.let(r.abs(result));
    const bounded = r.choose(r.less(size, 2 ** (bias + 1)), size, Infinity);
    result = r.withSignOf(x, v128.andnot(bounded, r.less(size, 2 ** (1 - bias))));
  }
  return blend(f32x4.eq(x, x), result, quieted(x));
}
