import type { Matrix } from "./matrix.js";
import { productOf, Reflector } from "./reflector.js";
import type { Vector } from "./vector.js";

/** Clears column `k` below the diagonal, where the reflector's vector is then stored. */
export function eliminateColumn(a: Matrix, k: number): Reflector {
  const reflector = Reflector.annihilating(a.column(k, k));
  reflector.adjoint().applyLeft(a.block(k, k + 1));
  return reflector;
}

/** Overwrites `a` with R, and below the diagonal with the vectors of the reflectors whose product is Q. */
export const factorQr = (a: Matrix): Reflector[] =>
  Array.from({ length: Math.min(a.rows, a.columns) }, (_, k) => eliminateColumn(a, k));

/** As many columns of Q as `packed` has, from what `factorQr` left in it and each reflector's τ. */
export function unpackQ(packed: Matrix, taus: Vector): Matrix {
  const reflectors = Array.from({ length: taus.length }, (_, k) =>
    Reflector.storedIn(packed.column(k, k), taus.get(k)),
  );
  return productOf(reflectors, packed.rows, packed.columns, packed.width);
}
