import { abs, conjugate, copySign, isZero, multiply, negate, of, ONE, ZERO, type Complex } from "./complex.js";
import { Matrix } from "./matrix.js";
import { TINY } from "./rotation.js";
import type { Vector } from "./vector.js";

const SHORT = 3;

/** A Householder reflector H = I - τ v vᴴ, where v starts with 1. */
export class Reflector {
  private constructor(
    readonly v: Vector,
    readonly tau: Complex,
  ) {}

  /** The one whose vector is stored in `x`, after the first entry. */
  static storedIn(x: Vector, tau: Complex): Reflector {
    const v = x.copy();
    v.set(0, ONE);
    return new Reflector(v, tau);
  }

  /**
   * The one whose adjoint takes `x` to (β, 0, …), with β real and of the other sign than the first entry. It is the
   * identity if `x` has that form. Overwrites `x` with β and the rest of v.
   */
  static annihilating(x: Vector): Reflector {
    const alpha = x.get(0);
    const rest = x.slice(1);
    const restLength = rest.norm();
    if (restLength === 0 && alpha.im === 0) return Reflector.storedIn(x, ZERO);
    const length = Math.hypot(abs(alpha), restLength);
    if (length < TINY) {
      x.scale(1 / TINY);
      const reflector = Reflector.annihilating(x);
      x.slice(0, 1).scale(TINY);
      return reflector;
    }
    const beta = -copySign(length, alpha.re);
    rest.divide(of(alpha.re - beta, alpha.im));
    x.set(0, of(beta, 0));
    return Reflector.storedIn(x, of((beta - alpha.re) / beta, -alpha.im / beta));
  }

  get isIdentity(): boolean {
    return isZero(this.tau);
  }

  adjoint(): Reflector {
    return new Reflector(this.v, conjugate(this.tau));
  }

  /** Overwrites `a` with H a. */
  applyLeft(a: Matrix): void {
    const { v, tau } = this;
    if (this.isIdentity) return;
    // Loops along the rows are the longer ones.
    if (a.rows <= SHORT) return new Reflector(v.copy().conjugate(), tau).applyRight(a.transposed());
    for (let j = 0; j < a.columns; j++) {
      const column = a.column(j);
      column.addScaled(negate(multiply(tau, v.dot(column))), v);
    }
  }

  /** Overwrites `a` with a H. */
  applyRight(a: Matrix): void {
    const { v, tau } = this;
    if (this.isIdentity) return;
    const image = a.times(v);
    for (let j = 0; j < a.columns; j++) a.column(j).addScaled(negate(multiply(tau, conjugate(v.get(j)))), image);
  }
}

/** Overwrites `a` with H₀ H₁ … a. Each reflector acts on as many of the last rows as it is long. */
export function applyProduct(reflectors: readonly Reflector[], a: Matrix): void {
  for (const reflector of reflectors.toReversed()) reflector.applyLeft(a.block(a.rows - reflector.v.length, 0));
}

/** The first columns of H₀ H₁ …, where each reflector is shorter than the one before. */
export function productOf(reflectors: readonly Reflector[], rows: number, columns: number, width: number): Matrix {
  const q = Matrix.identity(rows, columns, width);
  for (const reflector of reflectors.toReversed()) {
    const first = rows - reflector.v.length;
    reflector.applyLeft(q.block(first, first));
  }
  return q;
}
