// The Schur form Z T Zᴴ, by QR steps on a Hessenberg matrix: Francis's double steps if it is real, single ones if not.
// Shifts and deflation follow LAPACK's rules for small matrices, so that eigenvalues come in the same order.
import { MOST_SWEEPS } from "./band.js";
import {
  add,
  copySign,
  divide,
  isZero,
  multiply,
  of,
  ONE,
  scale,
  sqrt,
  subtract,
  sumOfParts,
  ZERO,
  type Complex,
} from "./complex.js";
import { Matrix } from "./matrix.js";
import { productOf, Reflector } from "./reflector.js";
import { rotationOnto, TINY, type Rotation } from "./rotation.js";
import { Vector } from "./vector.js";

/**
 * T is upper triangular, but a real one has a 2 × 2 block for each pair of complex eigenvalues, with equal entries on
 * its diagonal and opposite signs off it. If Z has no rows, only the diagonal and those blocks of T are right.
 */
export interface Schur {
  readonly t: Matrix;
  readonly z: Matrix;
}

/** After so many steps without a deflation, one takes an unusual shift to break a cycle. */
const PATIENCE = 10;

/** Overwrites `t`. Gives nothing if the iteration does not converge. */
export function schur(t: Matrix, wantsVectors: boolean, roundoff: number): Schur | undefined {
  const { rows: size, width } = t;
  const reflectors = Array.from({ length: Math.max(size - 2, 0) }, (_, k) => {
    const reflector = clearBelow(t.column(k, k + 1));
    reflector.applyRight(t.block(0, k + 1));
    reflector.adjoint().applyLeft(t.block(k + 1, k + 1));
    return reflector;
  });
  const form = { t, z: wantsVectors ? productOf(reflectors, size, size, width) : Matrix.zeros(0, size, width) };
  const spacing = 2 * roundoff;
  const largest = t.largestPart();
  for (let last = size - 1, steps = 0; last >= 0;) {
    // Underflow can stall the steps on a widely graded matrix. Then what is small beside the whole has to do.
    const floor = steps > PATIENCE ** 2 ? roundoff * largest : TINY;
    let first = last;
    while (first > 0 && sizeAt(t, first, first - 1) > floor && !isNegligible(t, first, spacing)) first--;
    if (first > 0) t.set(first, first - 1, ZERO);
    const isPair = width === 1 && first === last - 1;
    if (isPair) standardizePair(form, first);
    if (isPair || first === last) {
      last = first - 1;
      steps = 0;
    } else if (++steps > MOST_SWEEPS * Math.max(size, PATIENCE)) return undefined;
    else sweep(form, first, last, shiftFor(t, first, last, steps), spacing);
  }
  return form;
}

function clearBelow(x: Vector): Reflector {
  const reflector = Reflector.annihilating(x);
  for (let i = 1; i < x.length; i++) x.set(i, ZERO);
  return reflector;
}

const sizeAt = (t: Matrix, row: number, column: number): number =>
  column >= 0 && row < t.rows ? sumOfParts(t.get(row, column)) : 0;

/** Whether the entry left of the diagonal in row `k` may become zero, by the test of Ahues and Tisseur. */
function isNegligible(t: Matrix, k: number, spacing: number): boolean {
  const below = sizeAt(t, k, k - 1);
  const around = sizeAt(t, k - 1, k - 1) + sizeAt(t, k, k) || sizeAt(t, k - 1, k - 2) + sizeAt(t, k + 1, k);
  if (below > spacing * around) return false;
  const gap = sumOfParts(subtract(t.get(k - 1, k - 1), t.get(k, k)));
  const above = sizeAt(t, k - 1, k);
  const unit = Math.max(below, above, gap, sizeAt(t, k, k));
  return below * (above / unit) <= Math.max(TINY, spacing * gap * (sizeAt(t, k, k) / unit));
}

/** The eigenvalue of the last two rows that is nearer to the last entry. A real matrix takes its conjugate too. */
function shiftFor(t: Matrix, first: number, last: number, steps: number): Complex {
  if (steps % PATIENCE === 0) {
    const isAtTop = steps % (2 * PATIENCE) !== 0;
    const k = isAtTop ? first : last;
    const row = isAtTop ? first + 1 : last;
    const second = isAtTop ? first + 2 : last - 1;
    const size = sizeAt(t, row, row - 1) + (t.width === 1 ? sizeAt(t, second, second - 1) : 0);
    return add(t.get(k, k), scale(of(0.75, t.width === 1 ? Math.sqrt(1 - 0.75 ** 2) : 0), size));
  }
  const corner = t.get(last, last);
  const halfGap = scale(subtract(t.get(last - 1, last - 1), corner), 0.5);
  const coupling = multiply(sqrt(t.get(last - 1, last)), sqrt(t.get(last, last - 1)));
  if (isZero(coupling)) return corner;
  const unit = of(Math.max(sumOfParts(halfGap), sumOfParts(coupling)), 0);
  const p = divide(halfGap, unit);
  const q = divide(coupling, unit);
  const root = sqrt(add(multiply(p, p), multiply(q, q)));
  const farther = p.re * root.re + p.im * root.im < 0 ? subtract(p, root) : add(p, root);
  return subtract(corner, multiply(coupling, divide(q, farther)));
}

/** The direction of the first column of T - σ, or of (T - σ)(T - σ̄) if T is real, for a step that starts at row `k`. */
function leadingColumn(t: Matrix, k: number, shift: Complex): Vector {
  const shifted = subtract(t.get(k, k), shift);
  const below = t.get(k + 1, k);
  if (t.width === 2) return new Vector(Float64Array.of(shifted.re, shifted.im, below.re, below.im), 2);
  const unit = sumOfParts(shifted) + Math.abs(below.re);
  const share = below.re / unit;
  const top = share * t.get(k, k + 1).re + shifted.re * (shifted.re / unit) + shifted.im * (shifted.im / unit);
  const middle = share * (shifted.re + t.get(k + 1, k + 1).re - shift.re);
  return new Vector(Float64Array.of(top, middle, share * t.get(k + 2, k + 1).re), 1);
}

/** Whether a step may start at row `k`, since what it would put into the column before is lost in rounding. */
function mayStartAt(t: Matrix, k: number, lead: Vector, spacing: number): boolean {
  const around = sizeAt(t, k - 1, k - 1) + sizeAt(t, k, k) + sizeAt(t, k + 1, k + 1);
  const spill = lead.slice(1).norm() / sumOfParts(lead.get(0));
  return sizeAt(t, k, k - 1) * spill <= spacing * around;
}

/** One implicit step on the rows from `first` to `last`, which chases a bulge down the subdiagonal. */
function sweep({ t, z }: Schur, first: number, last: number, shift: Complex, spacing: number): void {
  const reach = t.width === 1 ? 3 : 2;
  let start = last + 1 - reach;
  while (start > first && !mayStartAt(t, start, leadingColumn(t, start, shift), spacing)) start--;
  const top = z.rows > 0 ? 0 : first;
  const end = z.rows > 0 ? t.columns : last + 1;
  for (let k = start; k < last; k++) {
    const span = Math.min(reach, last + 1 - k);
    const reflector = clearBelow(k === start ? leadingColumn(t, k, shift) : t.column(k - 1, k, k + span));
    const adjoint = reflector.adjoint();
    if (k === start && k > first) t.set(k, k - 1, multiply(t.get(k, k - 1), subtract(ONE, adjoint.tau)));
    adjoint.applyLeft(t.block(k, k, span, end - k));
    reflector.applyRight(t.block(top, k, Math.min(k + span, last) + 1 - top, span));
    reflector.applyRight(z.block(0, k, z.rows, span));
  }
}

/** Rotates the real block at row `k` until it is triangular, or has the form that stands for two complex eigenvalues. */
function standardizePair({ t, z }: Schur, k: number): void {
  const entry = (row: number, column: number): number => t.get(k + row, k + column).re;
  const rotate = (rotation: Rotation): void => {
    t.row(k, k).rotate(t.row(k + 1, k), rotation);
    t.column(k, 0, k + 2).rotate(t.column(k + 1, 0, k + 2), rotation);
    z.column(k).rotate(z.column(k + 1), rotation);
  };
  const setDiagonal = (upper: number, lower: number): void => {
    t.set(k, k, of(upper, 0));
    t.set(k + 1, k + 1, of(lower, 0));
  };
  const halfGap = (): number => (entry(0, 0) - entry(1, 1)) / 2;
  const coupling = (): number => Math.sqrt(Math.abs(entry(0, 1))) * Math.sqrt(Math.abs(entry(1, 0)));
  const hasOppositeSigns = (): boolean => entry(0, 1) < 0 !== entry(1, 0) < 0;
  const isComplex = (): boolean => hasOppositeSigns() && coupling() > Math.abs(halfGap());
  if (isComplex() && halfGap() !== 0) {
    const mean = (entry(0, 0) + entry(1, 1)) / 2;
    const angle = Math.atan((-2 * halfGap()) / (entry(0, 1) + entry(1, 0))) / 2;
    rotate({ c: Math.cos(angle), s: Math.sin(angle) });
    setDiagonal(mean, mean);
  }
  if (isComplex() || entry(1, 0) === 0) return;
  // The first eigenvalue is the last entry plus `offset`, and has the vector (offset, entry(1, 0)).
  const gap = Math.abs(halfGap());
  const unit = Math.max(gap, coupling());
  const product = (entry(0, 1) / unit) * (entry(1, 0) / unit);
  const root = unit * Math.sqrt(Math.max((gap / unit) ** 2 + product, 0));
  const offset = entry(0, 1) === 0 ? 0 : copySign(gap + root, halfGap());
  const upper = entry(1, 1) + offset;
  const lower = offset === 0 ? entry(0, 0) : entry(1, 1) - (entry(0, 1) / offset) * entry(1, 0);
  const { c, s } = rotationOnto(offset, entry(1, 0));
  rotate(offset < 0 ? { c: -c, s: -s } : { c, s });
  setDiagonal(upper, lower);
  t.set(k + 1, k, ZERO);
}
