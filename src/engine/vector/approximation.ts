// The constants of the vector functions are derived here from their definitions.
import { product, range } from "../../ir/lists.js";

/** The polynomial that meets `f` at the Chebyshev points of an interval, constant term first. */
export function interpolate(f: (x: number) => number, low: number, high: number, degree: number): number[] {
  const points = range(degree + 1).map(
    (i) => (low + high + (high - low) * Math.cos((Math.PI * (i + 0.5)) / (degree + 1))) / 2,
  );
  const differences = points.map(f);
  for (let order = 1; order <= degree; order++) {
    for (let i = degree; i >= order; i--) {
      differences[i] = (differences[i]! - differences[i - 1]!) / (points[i]! - points[i - order]!);
    }
  }
  return differences.reduceRight<number[]>(
    (inner, difference, i) => [difference, ...inner].map((c, power) => c - points[i]! * (inner[power] ?? 0)),
    [],
  );
}

export const factorial = (n: number): number => product(range(1, n + 1));

export const evaluatePolynomial = (coefficients: readonly number[], x: number): number =>
  coefficients.reduceRight((sum, c) => sum * x + c, 0);

export interface Approximation {
  readonly single: readonly number[];
  readonly double: readonly number[];
}

/** A power series cut to `terms` for f64, and a short polynomial that follows it over an interval for f32. */
export function series(
  term: (n: number) => number,
  terms: number,
  [low, high]: readonly [number, number],
  degree: number,
): Approximation {
  const double = range(terms).map(term);
  return { double, single: interpolate((x) => evaluatePolynomial(double, x), low, high, degree) };
}

const FRACTION_BITS = 256n;

/** The sum over odd n of sign^((n-1)/2) / (n q^n) in fixed point: atan(1/q) or atanh(1/q). */
function inverseTangent(q: bigint, sign: bigint): bigint {
  let sum = 0n;
  let power = (1n << FRACTION_BITS) / q;
  for (let n = 1n; power !== 0n; n += 2n) {
    sum += power / n;
    power = (sign * power) / (q * q);
  }
  return sum;
}

export const HALF_PI = 8n * inverseTangent(5n, -1n) - 2n * inverseTangent(239n, -1n);
export const LN2 = 2n * inverseTangent(3n, 1n);

/** Splits a constant into `count` numbers of `bits` bits, whose products with small integers are exact, and the rest. */
export function pieces(constant: bigint, bits: number, count: number): number[] {
  const toNumber = (fixed: bigint): number => Number(fixed) / 2 ** Number(FRACTION_BITS);
  let rest = constant;
  const leading = range(count).map(() => {
    const dropped = BigInt(rest.toString(2).length - bits);
    const piece = (rest >> dropped) << dropped;
    rest -= piece;
    return toNumber(piece);
  });
  return [...leading, toNumber(rest)];
}
