// Complex arithmetic, with C's treatment of infinities.

export const copySign = (magnitude: number, sign: number): number =>
  sign < 0 || Object.is(sign, -0) ? -Math.abs(magnitude) : Math.abs(magnitude);

export interface Complex {
  readonly re: number;
  readonly im: number;
}

export const of = (re: number, im: number): Complex => ({ re, im });
export const ZERO = of(0, 0);
export const ONE = of(1, 0);

export const isInfinite = (x: number): boolean => Math.abs(x) === Infinity;
const hasInfinity = ({ re, im }: Complex): boolean => isInfinite(re) || isInfinite(im);
export const isFinite = ({ re, im }: Complex): boolean => Number.isFinite(re) && Number.isFinite(im);
const isLost = ({ re, im }: Complex): boolean => Number.isNaN(re) && Number.isNaN(im);
/** Where an infinite number points: ±1 for each infinite part, ±0 for any other. */
const direction = ({ re, im }: Complex): Complex =>
  of(copySign(Number(isInfinite(re)), re), copySign(Number(isInfinite(im)), im));
export const scale = ({ re, im }: Complex, factor: number): Complex => of(re * factor, im * factor);
export const conjugate = ({ re, im }: Complex): Complex => of(re, -im);

export const abs = ({ re, im }: Complex): number => Math.hypot(re, im);
/** The cheap size by which LAPACK chooses pivots. */
export const sumOfParts = ({ re, im }: Complex): number => Math.abs(re) + Math.abs(im);
export const isZero = ({ re, im }: Complex): boolean => re === 0 && im === 0;
export const negate = ({ re, im }: Complex): Complex => of(-re, -im);
export const add = (a: Complex, b: Complex): Complex => of(a.re + b.re, a.im + b.im);
export const subtract = (a: Complex, b: Complex): Complex => of(a.re - b.re, a.im - b.im);
export const multiply = (a: Complex, b: Complex): Complex => of(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re);

/** Smith's method, which does not overflow on the way. */
export function divide(a: Complex, b: Complex): Complex {
  const isTall = Math.abs(b.re) < Math.abs(b.im);
  const ratio = isTall ? b.re / b.im : b.im / b.re;
  const denominator = isTall ? b.re * ratio + b.im : b.im * ratio + b.re;
  const quotient = isTall
    ? of((a.re * ratio + a.im) / denominator, (a.im * ratio - a.re) / denominator)
    : of((a.im * ratio + a.re) / denominator, (a.im - a.re * ratio) / denominator);
  if (!isLost(quotient)) return quotient;
  if (isZero(b)) return scale(a, copySign(Infinity, b.re));
  if (hasInfinity(a) && isFinite(b)) return scale(multiply(direction(a), conjugate(b)), Infinity);
  return hasInfinity(b) && isFinite(a) ? scale(multiply(a, conjugate(direction(b))), 0) : quotient;
}

export function sign(z: Complex): Complex {
  const size = abs(z);
  return size === 0 ? z : of(z.re / size, z.im / size);
}

export function sqrt(z: Complex): Complex {
  const { re, im } = z;
  if (isInfinite(im)) return of(Infinity, im);
  if (re === 0 && im === 0) return of(0, im);
  const largest = Math.max(Math.abs(re), Math.abs(im));
  if (largest > 2 ** 1020 && largest < Infinity) return scale(sqrt(scale(z, 1 / 16)), 4);
  if (largest < 2 ** -1020) return scale(sqrt(scale(z, 2 ** 108)), 2 ** -54);
  const root = Math.sqrt((Math.abs(re) + abs(z)) / 2);
  return re >= 0 ? of(root, im / (2 * root)) : of(Math.abs(im) / (2 * root), copySign(root, im));
}
