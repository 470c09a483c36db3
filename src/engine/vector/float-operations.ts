import type { Opcode } from "../../ir/ops/index.js";
import { type V128, f32x4, i32, i32x4, splat32, v128 } from "../wasm/index.js";
import { type HostFunction, Reals } from "./reals.js";
import { cos, erf, exp, expm1, isPowerOfOne, log, log1p, logistic, pow, sin, tanh } from "./transcendental.js";
import { type Operation, type Vector, areUniform, blend, lowHalves, perPart } from "./vector.js";

type Formula = (r: Reals, parts: V128[], args: readonly Vector[]) => V128;
type Definition = readonly [cost: number, formula: Formula];

const instruction = (cost: number, name: "abs" | "neg" | "ceil" | "floor" | "nearest" | "sqrt"): Definition => [
  cost,
  (r, [x]) => r.floats[name](x!),
];
const arithmetic = (cost: number, name: "add" | "sub" | "mul" | "div"): Definition => [
  cost,
  (r, [a, b]) => r.floats[name](a!, b!),
];
const unary = (cost: number, f: (r: Reals, x: V128) => V128): Definition => [cost, (r, [x]) => f(r, x!)];
const host = (name: HostFunction): Definition => [400, (r, parts, args) => r.host(name, parts, areUniform(args))];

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

const DEFINITIONS = new Map<Opcode, Definition>([
  ["abs", instruction(1, "abs")],
  ["negate", instruction(1, "neg")],
  ["ceil", instruction(1, "ceil")],
  ["floor", instruction(1, "floor")],
  ["round-nearest-even", instruction(1, "nearest")],
  ["round-nearest-afz", unary(8, roundAway)],
  ["sign", unary(5, (r, x) => r.choose(r.less(0, r.abs(x)), r.withSignOf(x, 1), x))],
  ["sqrt", instruction(10, "sqrt")],
  ["rsqrt", unary(18, (r, x) => r.div(1, r.floats.sqrt(x)))],
  ["add", arithmetic(1, "add")],
  ["subtract", arithmetic(1, "sub")],
  ["multiply", arithmetic(1, "mul")],
  ["divide", arithmetic(8, "div")],
  ["maximum", [4, extreme("max")]],
  ["minimum", [4, extreme("min")]],
  ["exponential", unary(20, exp)],
  ["exponential-minus-one", unary(22, expm1)],
  ["log", unary(36, log)],
  ["log-plus-one", unary(48, log1p)],
  ["tanh", unary(28, tanh)],
  ["logistic", unary(32, logistic)],
  ["erf", unary(44, erf)],
  ["sine", unary(30, sin)],
  ["cosine", unary(30, cos)],
  ["power", [160, power]],
  ["acos", host("acos")],
  ["acosh", host("acosh")],
  ["asin", host("asin")],
  ["asinh", host("asinh")],
  ["atan2", host("atan2")],
  ["atanh", host("atanh")],
  ["cbrt", host("cbrt")],
  ["cosh", host("cosh")],
  ["remainder", host("remainder")],
  ["sinh", host("sinh")],
  ["tan", host("tan")],
]);

export function floatOperation(opcode: Opcode, type: "f32" | "f64"): Operation | undefined {
  const isDouble = type === "f64";
  if (opcode === "is-finite") return isFinite(type);
  const definition = opcode === "erf" && isDouble ? undefined : DEFINITIONS.get(opcode);
  if (!definition) return undefined;
  const [cost, formula] = definition;
  return {
    name: `${opcode} ${type}`,
    type,
    cost: isDouble ? 2 * cost : cost,
    emit: (site, args) => perPart(site.block, args, (...parts) => formula(new Reals(site, isDouble), parts, args)),
  };
}

function isFinite(type: "f32" | "f64"): Operation {
  return {
    name: `is-finite ${type}`,
    type: "pred",
    cost: 2,
    emit(site, args) {
      const r = new Reals(site, type === "f64");
      const masks = perPart(site.block, args, (x) => {
        // Zero or NaN. This needs no constant, which V8 would build again at every step of a loop.
        const difference = r.let(r.sub(x, x));
        return r.equal(difference, difference);
      });
      return r.isDouble ? [lowHalves(masks)] : masks;
    },
  };
}

/** On f32: rounds the mantissa to nearest even, then sends what the exponent cannot hold to infinity or zero. */
export function reducePrecision(exponentBits: number, mantissaBits: number): Operation {
  return {
    name: `reduce-precision ${exponentBits} ${mantissaBits}`,
    type: "f32",
    cost: 12,
    emit(site, [arg]) {
      const r = new Reals(site, false);
      const x = arg!.parts[0]!;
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
      return [blend(f32x4.eq(x, x), result, x)];
    },
  };
}
