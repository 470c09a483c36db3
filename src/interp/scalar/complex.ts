// Complex functions, with C's branch cuts and its treatment of infinities.
import {
  abs,
  add,
  conjugate,
  copySign,
  divide,
  isFinite,
  isInfinite,
  multiply,
  negate,
  of,
  ONE,
  scale,
  sqrt,
  subtract,
  type Complex,
} from "../../linalg/complex.js";

export { abs, add, divide, multiply, negate, of, sign, sqrt, subtract, type Complex } from "../../linalg/complex.js";

const timesI = ({ re, im }: Complex): Complex => of(-im, re);
const overI = ({ re, im }: Complex): Complex => of(im, -re);
/** A product in which an exact zero wins over infinity and NaN. */
const times = (x: number, zeroable: number): number =>
  zeroable === 0 && !Number.isFinite(x) ? zeroable : x * zeroable;

/** Ordered by real part, then by imaginary part. */
const isBelow = (a: Complex, b: Complex): boolean => (a.re === b.re ? a.im < b.im : a.re < b.re);
export const maximum = (a: Complex, b: Complex): Complex => (isBelow(a, b) ? b : a);
export const minimum = (a: Complex, b: Complex): Complex => (isBelow(b, a) ? b : a);

export function exp({ re, im }: Complex): Complex {
  if (im === 0) return of(Math.exp(re), im);
  if (isInfinite(re) && !Number.isFinite(im)) return re < 0 ? of(0, 0) : of(re, NaN);
  // In two halves, since exp(re) may overflow where the products do not.
  const isHuge = re > 700;
  const first = Math.exp(isHuge ? re / 2 : re);
  const second = isHuge ? first : 1;
  return of(first * Math.cos(im) * second, first * Math.sin(im) * second);
}

export function expm1(z: Complex): Complex {
  if (!(Math.abs(z.re) < 1)) return subtract(exp(z), ONE);
  return of(Math.expm1(z.re) * Math.cos(z.im) - 2 * Math.sin(z.im / 2) ** 2, Math.exp(z.re) * Math.sin(z.im));
}

export function log(z: Complex): Complex {
  const large = Math.max(Math.abs(z.re), Math.abs(z.im));
  const small = Math.min(Math.abs(z.re), Math.abs(z.im));
  const isPlain = isFinite(z) && large > 0;
  const size = isPlain ? Math.log(large) + Math.log1p((small / large) ** 2) / 2 : Math.log(abs(z));
  return of(size, Math.atan2(z.im, z.re));
}

export function log1p(z: Complex): Complex {
  if (!(abs(z) < 0.5)) return log(of(1 + z.re, z.im));
  return of(Math.log1p(z.re * (2 + z.re) + z.im * z.im) / 2, Math.atan2(z.im, 1 + z.re));
}

export const rsqrt = (z: Complex): Complex => divide(ONE, sqrt(z));

export function power(base: Complex, exponent: Complex): Complex {
  if ((exponent.re === 0 && exponent.im === 0) || (base.re === 1 && base.im === 0)) return ONE;
  const isRealLimit = (base.re === 0 && exponent.re > 0) || base.re === Infinity;
  if (base.im === 0 && exponent.im === 0 && isRealLimit) return of(Math.abs(base.re) ** exponent.re, 0);
  return exp(multiply(exponent, log(base)));
}

export const cbrt = (z: Complex): Complex => power(z, of(1 / 3, 0));
export const logistic = (z: Complex): Complex => divide(ONE, add(ONE, exp(negate(z))));

export const sinh = ({ re, im }: Complex): Complex =>
  of(times(Math.cos(im), Math.sinh(re)), times(Math.cosh(re), Math.sin(im)));
export const cosh = ({ re, im }: Complex): Complex =>
  of(Math.cosh(re) * Math.cos(im), re === 0 ? times(Math.sin(im), re) : times(Math.sinh(re), Math.sin(im)));

/** Kahan's form, which does not cancel near the poles. */
export function tanh({ re, im }: Complex): Complex {
  if (im === 0) return of(Math.tanh(re), im);
  if (isInfinite(re)) return of(Math.sign(re), copySign(0, Math.sin(2 * im)));
  if (Math.abs(re) > 22) {
    const tail = 4 * Math.sin(im) * Math.cos(im) * Math.exp(-2 * Math.abs(re));
    return of(Number.isFinite(im) ? Math.sign(re) : NaN, tail);
  }
  const tangent = Math.tan(im);
  const hyperbolic = Math.sinh(re);
  const secantSquared = 1 + tangent * tangent;
  const denominator = 1 + secantSquared * hyperbolic * hyperbolic;
  return of((secantSquared * Math.cosh(re) * hyperbolic) / denominator, tangent / denominator);
}

export const sin = (z: Complex): Complex => overI(sinh(timesI(z)));
export const cos = (z: Complex): Complex => cosh(timesI(z));
export const tan = (z: Complex): Complex => overI(tanh(timesI(z)));

export function asin(z: Complex): Complex {
  const below = sqrt(of(1 - z.re, -z.im));
  const above = sqrt(of(1 + z.re, z.im));
  return of(Math.atan2(z.re, multiply(below, above).re), Math.asinh(multiply(conjugate(below), above).im));
}

export function acos(z: Complex): Complex {
  const below = sqrt(of(1 - z.re, -z.im));
  const above = sqrt(of(1 + z.re, z.im));
  return of(2 * Math.atan2(below.re, above.re), Math.asinh(multiply(conjugate(above), below).im));
}

export function acosh(z: Complex): Complex {
  const { re, im } = acos(z);
  return of(Math.abs(im), copySign(re, z.im));
}

export const asinh = (z: Complex): Complex => overI(asin(timesI(z)));
export const atanh = (z: Complex): Complex => scale(subtract(log1p(z), log1p(negate(z))), 0.5);

export const atan2 = (y: Complex, x: Complex): Complex =>
  overI(log(divide(add(x, timesI(y)), sqrt(add(multiply(x, x), multiply(y, y))))));
