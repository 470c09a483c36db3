// A similarity that is exact and makes eigenvalues less sensitive to rounding, after Parlett and Reinsch.
import { isZero } from "./complex.js";
import type { Matrix } from "./matrix.js";
import type { Vector } from "./vector.js";

/** Entry (i, j) of the balanced matrix is entry (order[i], order[j]) of the given one, times scales[j] / scales[i]. */
export interface Balancing {
  readonly order: readonly number[];
  readonly scales: Float64Array;
}

/** Larger scales could overflow the entries. */
const MOST_DOUBLINGS = 450;
/** A scaling must shrink a row and its column to this share at least, so that the search ends. */
const WORTHWHILE = 0.95;

/** Moves the rows and columns that show an eigenvalue to the ends, and evens out the others by powers of two. */
export function balance(a: Matrix): Balancing {
  const order = Array.from({ length: a.rows }, (_, i) => i);
  const exchange = (i: number, j: number): void => {
    a.column(i).swap(a.column(j));
    a.row(i).swap(a.row(j));
    const displaced = order[i]!;
    order[i] = order[j]!;
    order[j] = displaced;
  };
  let low = 0;
  let end = a.rows;
  for (let before = -1; before !== end;) {
    before = end;
    for (let i = end - 1; i >= 0; i--) if (isZeroBeside(a.row(i, 0, end), i)) exchange(i, --end);
  }
  for (let before = -1; before !== low;) {
    before = low;
    for (let j = low; j < end; j++) if (isZeroBeside(a.column(j, low, end), j - low)) exchange(j, low++);
  }
  return { order, scales: evenOut(a, low, end) };
}

function isZeroBeside(line: Vector, index: number): boolean {
  for (let i = 0; i < line.length; i++) if (i !== index && !isZero(line.get(i))) return false;
  return true;
}

function evenOut(a: Matrix, low: number, end: number): Float64Array {
  const doublings = new Float64Array(a.rows);
  for (let hasChanged = true; hasChanged;) {
    hasChanged = false;
    for (let i = low; i < end; i++) {
      const column = a.column(i, low, end).norm();
      const row = a.row(i, low, end).norm();
      if (column === 0 || row === 0) continue;
      const wanted = doublings[i]! + Math.round((Math.log2(row) - Math.log2(column)) / 2);
      const total = Math.min(Math.max(wanted, -MOST_DOUBLINGS), MOST_DOUBLINGS);
      const factor = 2 ** (total - doublings[i]!);
      if (!(column * factor + row / factor < WORTHWHILE * (column + row))) continue;
      const diagonal = a.get(i, i);
      a.column(i).scale(factor);
      a.row(i).scale(1 / factor);
      a.set(i, i, diagonal);
      doublings[i] = total;
      hasChanged = true;
    }
  }
  return doublings.map((count) => 2 ** count);
}
