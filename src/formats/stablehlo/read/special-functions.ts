// The special functions of CHLO, as HLO's arithmetic in f32 or f64.
import type { Builder } from "../../../builder/builder.js";
import type { Value } from "../../../builder/elementwise.js";
import type { Instruction } from "../../../ir/instruction.js";
import { at, range } from "../../../ir/lists.js";
import { BERNOULLI, BESSEL_I1E, ERF_INVERSE_DOUBLE, ERF_INVERSE_SINGLE, ERFC, LANCZOS } from "./coefficients.js";

function polynomial(b: Builder, x: Instruction, coefficients: readonly Value[]): Instruction {
  const [first = 0, second = 0, ...rest] = coefficients;
  return rest.reduce<Instruction>((sum, next) => b.add(b.mul(sum, x), next), b.add(b.mul(first, x), second));
}

const isWhole = (b: Builder, x: Instruction): Instruction => b.eq(x, b.floor(x));
const isEven = (b: Builder, x: Instruction): Instruction => b.eq(b.rem(x, 2), 0);

export function erfInverse(b: Builder, x: Instruction): Instruction {
  const w = b.neg(b.log1p(b.mul(x, b.neg(x))));
  const root = b.sqrt(w);
  const around = (value: Instruction, centre: number, coefficients: readonly number[]): Instruction =>
    polynomial(b, b.sub(value, centre), coefficients);
  function double(): Instruction {
    const { central, tail, farTail } = ERF_INVERSE_DOUBLE;
    const outer = b.select(b.lt(w, 16), around(root, 3.25, tail), around(root, 5, farTail));
    return b.select(b.lt(w, 6.25), around(w, 3.125, central), outer);
  }
  const { central, tail } = ERF_INVERSE_SINGLE;
  const slope = x.type === "f64" ? double() : b.select(b.lt(w, 5), around(w, 2.5, central), around(root, 3, tail));
  return b.mul(b.select(b.eq(b.abs(x), 1), Infinity, slope), x);
}

/** Past this, erfc is 0 in every type, and the polynomials would overflow. */
const ERFC_UNDERFLOW = 28;

export function erfc(b: Builder, x: Instruction): Instruction {
  const size = b.min(b.abs(x), ERFC_UNDERFLOW);
  const quotient = ({ numerator, denominator }: typeof ERFC.near): Instruction =>
    b.div(polynomial(b, size, numerator), polynomial(b, size, denominator));
  const scaled = b.select(b.lt(size, 8), quotient(ERFC.near), quotient(ERFC.far));
  const tail = b.mul(b.exp(b.neg(b.mul(size, size))), scaled);
  return b.select(b.lt(size, 1), b.sub(1, b.emit("erf", [x])), b.select(b.lt(x, 0), b.sub(2, tail), tail));
}

/** Clenshaw's recurrence, with the argument already doubled. */
function chebyshev(b: Builder, x: Instruction, coefficients: readonly number[]): Instruction {
  const sums: Value[] = [0, at(coefficients, 0)];
  for (const next of coefficients.slice(1)) {
    sums.push(b.add(b.sub(b.mul(x, at(sums, sums.length - 1)), at(sums, sums.length - 2)), next));
  }
  return b.mul(0.5, b.sub(at(sums, sums.length - 1), at(sums, sums.length - 3)));
}

export function besselI1e(b: Builder, x: Instruction): Instruction {
  const size = b.abs(x);
  const terms = (all: readonly number[]): number[] => all.filter((term) => x.type === "f64" || Math.abs(term) > 5e-9);
  // Outside its range a series overflows into a NaN, which a search for NaNs would find though it is not used.
  const small = b.min(size, 8);
  const large = b.max(size, 8);
  const near = b.mul(small, chebyshev(b, b.sub(b.mul(small, 0.5), 2), terms(BESSEL_I1E.near)));
  const far = b.div(chebyshev(b, b.sub(b.div(32, large), 2), terms(BESSEL_I1E.far)), b.sqrt(large));
  return b.mul(b.sign(x), b.select(b.le(size, 8), near, far));
}

/** What log-gamma and its derivative share. Below 1/2, both are computed at 1 - x and reflected. */
function lanczos(
  b: Builder,
  x: Instruction,
): Record<"isReflected" | "z" | "t" | "logT" | "sum", Instruction> & {
  readonly divisors: readonly Instruction[];
} {
  const isReflected = b.lt(x, 0.5);
  const z = b.select(isReflected, b.neg(x), b.sub(x, 1));
  const divisors = LANCZOS.numerators.map((_, i) => b.add(z, i + 1));
  const terms = divisors.map((divisor, i) => b.div(at(LANCZOS.numerators, i), divisor));
  const sum = terms.reduce((total, term) => b.add(total, term), b.broadcastLike(LANCZOS.constant, x));
  const shift = LANCZOS.g + 0.5;
  return { isReflected, z, t: b.add(z, shift), logT: b.add(Math.log(shift), b.log1p(b.div(z, shift))), sum, divisors };
}

export function logGamma(b: Builder, x: Instruction): Instruction {
  const { isReflected, z, t, logT, sum } = lanczos(b, x);
  // (z + 1/2) log t - t, in an order that overflows no sooner than the result.
  const leading = b.mul(b.sub(b.add(z, 0.5), b.div(t, logT)), logT);
  const direct = b.add(b.add(Math.log(2 * Math.PI) / 2, leading), b.log(sum));
  const size = b.abs(x);
  const fraction = b.sub(size, b.floor(size));
  const logSine = b.log(b.sin(b.mul(Math.PI, b.min(fraction, b.sub(1, fraction)))));
  const reflected = b.select(b.isFinite(logSine), b.sub(b.sub(Math.log(Math.PI), logSine), direct), b.neg(logSine));
  return b.select(b.eq(size, Infinity), Infinity, b.select(isReflected, reflected, direct));
}

export function digamma(b: Builder, x: Instruction): Instruction {
  const { isReflected, t, logT, sum, divisors } = lanczos(b, x);
  const terms = divisors.map((divisor, i) => b.div(-at(LANCZOS.numerators, i), b.mul(divisor, divisor)));
  const slope = terms.reduce((total, term) => b.add(total, term));
  const direct = b.sub(b.add(logT, b.div(slope, sum)), b.div(LANCZOS.g, t));
  // The cotangent has a period of 1, and loses least near 0.
  const angle = b.mul(Math.PI, b.sub(x, b.floor(b.add(x, 0.5))));
  const reflected = b.sub(direct, b.div(b.mul(Math.PI, b.cos(angle)), b.sin(angle)));
  return b.select(b.and(b.le(x, 0), isWhole(b, x)), NaN, b.select(isReflected, reflected, direct));
}

const ZETA_TERMS = 10;

/** Hurwitz's zeta function: the first terms of the sum of (q + k)^-s, and the rest by Euler and Maclaurin. */
export function zeta(b: Builder, s: Instruction, q: Instruction): Instruction {
  const exponent = b.neg(s);
  const head = range(ZETA_TERMS)
    .map((k) => b.pow(k === 0 ? q : b.add(q, k), exponent))
    .reduce((total, term) => b.add(total, term));
  const a = b.add(q, ZETA_TERMS);
  const next = b.pow(a, exponent);
  const inverseSquare = b.div(1, b.mul(a, a));
  const corrections = BERNOULLI.reduceRight<Value>((later, bernoulli, i) => {
    const k = 2 * i + 2;
    const growth = b.mul(b.mul(b.add(s, k - 1), b.add(s, k)), inverseSquare);
    return b.add(bernoulli, b.div(b.mul(growth, later), (k + 1) * (k + 2)));
  }, 0);
  const rest = b.add(b.add(b.div(a, b.sub(s, 1)), 0.5), b.mul(b.div(s, b.mul(a, 2)), corrections));
  // Where the rest is too small to count, its corrections may have overflowed.
  const total = b.select(b.le(b.abs(next), b.mul(b.abs(head), 1e-30)), head, b.add(head, b.mul(next, rest)));
  const isLeft = b.le(q, 0);
  const isPole = b.and(isLeft, isWhole(b, q));
  const isOutside = b.select(isPole, b.not(isEven(b, s)), b.or(b.lt(s, 1), b.and(isLeft, b.not(isWhole(b, s)))));
  // The NaN is chosen last, so that a search for NaNs finds none that is not used.
  return b.select(b.and(b.ne(s, 1), isOutside), NaN, b.select(b.or(b.eq(s, 1), isPole), Infinity, total));
}

export function polygamma(b: Builder, n: Instruction, x: Instruction): Instruction {
  const order = b.add(n, 1);
  const size = b.mul(b.exp(logGamma(b, order)), zeta(b, order, x));
  const value = b.select(b.eq(n, 0), digamma(b, x), b.select(isEven(b, n), b.neg(size), size));
  return b.select(b.and(b.ge(n, 0), isWhole(b, n)), value, NaN);
}
