import { isZero, negate, sumOfParts } from "./complex.js";
import type { Matrix } from "./matrix.js";

export interface Pivoting {
  /** The row that was swapped with each row in turn, counted from 1. */
  readonly pivots: readonly number[];
  /** 0, or the first pivot that is exactly zero, counted from 1. */
  readonly info: number;
}

/** Overwrites `a` with L below the diagonal and U from there up, where L U is `a` with its rows swapped. */
export function factorLu(a: Matrix): Pivoting {
  const pivots = [];
  let info = 0;
  for (let k = 0; k < Math.min(a.rows, a.columns); k++) {
    const pivotRow = k + a.column(k, k).indexOfLargest(sumOfParts);
    pivots.push(pivotRow + 1);
    if (pivotRow !== k) a.row(k).swap(a.row(pivotRow));
    const multipliers = a.column(k, k + 1);
    if (isZero(a.get(k, k))) info ||= k + 1;
    else multipliers.divide(a.get(k, k));
    for (let j = k + 1; j < a.columns; j++) a.column(j, k + 1).addScaled(negate(a.get(k, j)), multipliers);
  }
  return { pivots, info };
}
