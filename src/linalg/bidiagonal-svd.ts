// Singular values of a real upper bidiagonal matrix, by the QR iteration of Demmel and Kahan, which finds even the
// smallest to high relative accuracy.
import { Band, floorOf, MOST_SWEEPS } from "./band.js";
import { copySign } from "./complex.js";
import { sortWithColumns, type Matrix } from "./matrix.js";
import { rotationOnto, type Rotation } from "./rotation.js";

/** U B Vᴴ, where B has `d` on its diagonal and `e` above. */
export interface Bidiagonal {
  readonly d: Float64Array;
  readonly e: Float64Array;
  readonly u: Matrix;
  readonly v: Matrix;
}

/** Keeps the product while B becomes diagonal, with descending entries of 0 or more. False if it does not converge. */
export function diagonalizeBidiagonal(form: Bidiagonal, roundoff: number): boolean {
  const { d, e, u, v } = form;
  const tolerance = roundoff * Math.min(Math.max(roundoff ** -0.125, 10), 100);
  const least = d.length > 0 ? leastEstimate(new Band(d, e, 0, d.length - 1)) / Math.sqrt(d.length) : 0;
  const floor = Math.max(tolerance * least, floorOf(d, e));
  let sweepsLeft = MOST_SWEEPS * d.length;
  let previous: Band | undefined;
  for (let end = d.length; end > 0;) {
    const block = new Band(d, e, 0, end - 1).lastBlock((k) => Math.abs(e[k]!) <= floor);
    if (block.size === 2) solvePair(block, form);
    if (block.size <= 2) {
      end -= block.size;
      continue;
    }
    // A part of the block that was last swept keeps its direction.
    const isNew = !previous || block.last < Math.min(previous.first, previous.last);
    const band: Band = isNew ? block.fromLargerEnd() : previous?.isUpwards ? block.part(block.size - 1, 0) : block;
    if (split(band, tolerance)) continue;
    if (sweepsLeft-- === 0) return false;
    previous = band;
    const shift = shiftFor(band, roundoff, d.length * tolerance, Math.max(roundoff, tolerance / 100));
    if (shift === 0) sweepWithoutShift(band, form);
    else sweep(band, shift, form);
  }
  // LAPACK gives the sign of a lone value to U, and all others to V.
  const signed = d.length === 1 ? u : v;
  for (let k = 0; k < d.length; k++) {
    if (d[k]! < 0) signed.column(k).scale(-1);
    d[k] = Math.abs(d[k]!);
  }
  sortWithColumns(d, [u, v], (x, y) => x > y);
  return true;
}

/** For each row, about the least singular value of the rows up to it. */
function estimates(band: Band): number[] {
  const all = [Math.abs(band.d(0))];
  for (let k = 1; k < band.size; k++) {
    const before = all[k - 1]!;
    all.push(before && Math.abs(band.d(k)) * (before / (before + Math.abs(band.e(k - 1)))));
  }
  return all;
}

const leastEstimate = (band: Band): number => estimates(band).reduce((a, b) => Math.min(a, b));

/** Clears one coupling, if there is one that changes no singular value by more than its `tolerance`. */
function split(band: Band, tolerance: number): boolean {
  const last = band.size - 2;
  const isSmall = (size: number, k: number): boolean => k <= last && Math.abs(band.e(k)) <= tolerance * size;
  const k = isSmall(Math.abs(band.d(last + 1)), last) ? last : estimates(band).findIndex(isSmall);
  if (k >= 0) band.setE(k, 0);
  return k >= 0;
}

/** The lesser singular value of the last two rows; 0 where a shift would drown the least of all, or change nothing. */
function shiftFor(band: Band, roundoff: number, allowedError: number, shiftError: number): number {
  let largest = Math.abs(band.d(0));
  for (let k = 1; k < band.size; k++) largest = Math.max(largest, Math.abs(band.d(k)), Math.abs(band.e(k - 1)));
  if (allowedError * (leastEstimate(band) / largest) <= shiftError) return 0;
  const f = Math.abs(band.d(band.size - 2));
  const g = band.e(band.size - 2);
  const h = Math.abs(band.d(band.size - 1));
  const shift = (2 * f * h) / (Math.hypot(f + h, g) + Math.hypot(f - h, g));
  return (shift / band.d(0)) ** 2 < roundoff ? 0 : shift;
}

/** Takes up the rotations of columns and of rows `k` and `k + 1`. Read upwards, B is transposed. */
function accumulate(band: Band, k: number, ofColumns: Rotation, ofRows: Rotation, { u, v }: Bidiagonal): void {
  const i = band.index(k);
  const j = band.index(k + 1);
  u.column(i).rotate(u.column(j), band.isUpwards ? ofColumns : ofRows);
  v.column(i).rotate(v.column(j), band.isUpwards ? ofRows : ofColumns);
}

function sweep(band: Band, shift: number, form: Bidiagonal): void {
  const last = band.size - 1;
  const lead = (Math.abs(band.d(0)) - shift) * (copySign(1, band.d(0)) + shift / band.d(0));
  let bulge = band.e(0);
  for (let k = 0; k < last; k++) {
    const right = rotationOnto(k === 0 ? lead : band.e(k - 1), bulge);
    if (k > 0) band.setE(k - 1, right.r);
    const left = rotationOnto(right.c * band.d(k) + right.s * band.e(k), right.s * band.d(k + 1));
    const above = right.c * band.e(k) - right.s * band.d(k);
    const below = right.c * band.d(k + 1);
    band.setD(k, left.r);
    band.setE(k, left.c * above + left.s * below);
    band.setD(k + 1, left.c * below - left.s * above);
    if (k + 1 < last) {
      bulge = left.s * band.e(k + 1);
      band.setE(k + 1, left.c * band.e(k + 1));
    }
    accumulate(band, k, right, left, form);
  }
}

/** It subtracts nothing, so every entry keeps its relative accuracy. */
function sweepWithoutShift(band: Band, form: Bidiagonal): void {
  const last = band.size - 1;
  let right = rotationOnto(1, 0);
  let left = right;
  for (let k = 0; k < last; k++) {
    right = rotationOnto(right.c * band.d(k), band.e(k));
    if (k > 0) band.setE(k - 1, left.s * right.r);
    left = rotationOnto(left.c * right.r, right.s * band.d(k + 1));
    band.setD(k, left.r);
    accumulate(band, k, right, left, form);
  }
  const corner = right.c * band.d(last);
  band.setE(last - 1, left.s * corner);
  band.setD(last, left.c * corner);
}

/** Diagonalizes two rows directly, with the singular value of the larger size first. */
function solvePair(block: Band, form: Bidiagonal): void {
  const band = block.fromLargerEnd();
  const size = Math.max(Math.abs(band.d(0)), Math.abs(band.e(0)));
  const f = band.d(0) / size;
  const g = band.e(0) / size;
  const h = band.d(1) / size;
  const angle = Math.atan2(2 * f * g, (f - h) * (f + h) - g * g) / 2;
  const right = { c: Math.cos(angle), s: Math.sin(angle) };
  const left = rotationOnto(f * right.c + g * right.s, h * right.s);
  const lesser = (f / left.r) * band.d(1);
  block.setD(0, left.r * size);
  block.setD(1, lesser);
  block.setE(0, 0);
  const mirrored = ({ c, s }: Rotation): Rotation => ({ c: s, s: c });
  if (band.isUpwards) accumulate(block, 0, mirrored(left), mirrored(right), form);
  else accumulate(block, 0, right, left, form);
}
