// The functions of doubles that JavaScript lacks, or defines otherwise than C does.

export const roundAwayFromZero = (x: number): number => (x < 0 ? -Math.round(-x) : Math.round(x));

export function roundToEven(x: number): number {
  const up = Math.round(x);
  return up - x === 0.5 && up % 2 !== 0 ? up - 1 : up;
}

export const power = (x: number, y: number): number => (x === 1 || (x === -1 && Math.abs(y) === Infinity) ? 1 : x ** y);

export function logistic(x: number): number {
  const small = Math.exp(-Math.abs(x));
  return (x < 0 ? small : 1) / (1 + small);
}

export function erf(x: number): number {
  const square = x * x;
  if (!(square < 36)) return Math.sign(x);
  if (square < 1) {
    // erf x = 2/√π · x · Σ (-x²)ⁿ / (n! (2n+1)), summed from its smallest term.
    let sum = 0;
    for (let n = 18; n > 0; n--) sum = (-square / n) * (1 / (2 * n + 1) + sum);
    return (2 / Math.sqrt(Math.PI)) * x * (1 + sum);
  }
  // Laplace's continued fraction for erfc, two of its steps at a time. It converges faster as x grows.
  let tail = 0;
  for (let n = Math.ceil(90 / square) - 2; n > 0; n--) tail = (n * (n - 0.5)) / (square + 2 * n + 0.5 - tail);
  return Math.sign(x) - (x * Math.exp(-square)) / (Math.sqrt(Math.PI) * (square + 0.5 - tail));
}

const double = new Float64Array(1);
const words = new Int32Array(double.buffer);

/** ⌊log₂|x|⌋ for a normal double; -1023 for zero and subnormals. */
export function exponentOf(x: number): number {
  double[0] = x;
  return ((words[1]! >>> 20) & 0x7ff) - 1023;
}

export function hasSignBit(x: number): boolean {
  double[0] = x;
  return words[1]! < 0;
}

/** Negative, zero or positive as `x` comes before, with or after `y` in -NaN < -∞ < -0 < +0 < +∞ < +NaN. */
export function totalOrder(x: number, y: number): number {
  if (x < y) return -1;
  if (x > y) return 1;
  double[0] = x;
  const xLow = words[0]! >>> 0;
  const xHigh = words[1]!;
  double[0] = y;
  const yLow = words[0]! >>> 0;
  const yHigh = words[1]!;
  const byBits = xHigh - yHigh || xLow - yLow;
  return xHigh < 0 && yHigh < 0 ? -byBits : byBits;
}
