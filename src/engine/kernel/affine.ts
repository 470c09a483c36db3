// Indices as sums of multiples of loop counters. Data movement is arithmetic on these, and costs nothing at run time.
import { stridesOf } from "../../ir/shape.js";
import type { Term } from "./terms.js";

interface Bounded {
  readonly key: string;
  /** A bit for each loop that it depends on. */
  readonly loops: number;
  readonly min: number;
  readonly max: number;
}

/** A counter from 0 to below `extent`. */
export class Loop implements Bounded {
  readonly kind = "loop";
  readonly key: string;
  readonly loops: number;
  readonly min = 0;

  constructor(
    number: number,
    /** Changes once, if the loop is merged with a neighbour. */
    public extent: number,
  ) {
    this.key = `i${number}`;
    this.loops = 1 << number;
  }

  get max(): number {
    return this.extent - 1;
  }
}

/** Its dividend is never negative. */
export interface Quotient extends Bounded {
  readonly kind: "quotient";
  readonly dividend: Index;
  readonly divisor: number;
}

/** An s32 that is computed from data. */
export interface Computed extends Bounded {
  readonly kind: "computed";
  readonly term: Term;
}

export type Atom = Loop | Quotient | Computed;
export type Summand = readonly [atom: Atom, factor: number];

export function boundsOf(summands: readonly Summand[], constant: number): [min: number, max: number] {
  let [min, max] = [constant, constant];
  for (const [atom, factor] of summands) {
    min += factor * (factor > 0 ? atom.min : atom.max);
    max += factor * (factor > 0 ? atom.max : atom.min);
  }
  return [min, max];
}

export class Index implements Bounded {
  readonly key: string;
  readonly loops: number = 0;
  readonly min: number;
  readonly max: number;

  /** `min` and `max` may tell more than the summands do: x - 8 (x / 8) is below 8. */
  private constructor(
    readonly summands: readonly Summand[],
    readonly constant: number,
    min = -Infinity,
    max = Infinity,
  ) {
    const bounds = boundsOf(summands, constant);
    this.min = Math.max(min, bounds[0]);
    this.max = Math.min(max, bounds[1]);
    this.key = String(constant);
    for (const [atom, factor] of summands) {
      this.key += `+${factor}${atom.key}`;
      this.loops |= atom.loops;
    }
  }

  static readonly ZERO = new Index([], 0);

  static of(value: Atom | number): Index {
    if (typeof value === "number") return new Index([], value);
    return value.min === value.max ? new Index([], value.min) : new Index([[value, 1]], 0);
  }

  plus(other: Index | number): Index {
    if (other === 0 || other === Index.ZERO) return this;
    if (typeof other === "number")
      return new Index(this.summands, this.constant + other, this.min + other, this.max + other);
    const merged = [...this.summands];
    for (const [atom, factor] of other.summands) {
      const at = merged.findIndex(([mine]) => mine.key === atom.key);
      if (at < 0) merged.push([atom, factor]);
      else merged[at] = [atom, merged[at]![1] + factor];
    }
    const summands = merged.filter(([, factor]) => factor !== 0).sort(([a], [b]) => (a.key < b.key ? -1 : 1));
    return new Index(summands, this.constant + other.constant, this.min + other.min, this.max + other.max);
  }

  times(factor: number): Index {
    if (factor === 1) return this;
    if (factor === 0) return Index.ZERO;
    const [a, b] = [this.min * factor, this.max * factor];
    const summands = this.summands.map(([atom, own]): Summand => [atom, own * factor]);
    return new Index(summands, this.constant * factor, Math.min(a, b), Math.max(a, b));
  }

  /** Rounds down. Only the summands that `divisor` does not divide are left to divide at run time. */
  over(divisor: number): Index {
    if (divisor === 1) return this;
    const [low, high] = [Math.floor(this.min / divisor), Math.floor(this.max / divisor)];
    if (low === high) return Index.of(low);
    const whole = this.summands
      .filter(([, factor]) => factor % divisor === 0)
      .map(([atom, factor]): Summand => [atom, factor / divisor]);
    const rest = new Index(
      this.summands.filter(([, factor]) => factor % divisor !== 0),
      this.constant,
    );
    const carried = Math.floor(rest.min / divisor);
    const sum = new Index(whole, carried).plus(quotientOf(rest.plus(-carried * divisor), divisor));
    return new Index(sum.summands, sum.constant, low, high);
  }

  modulo(divisor: number): Index {
    const { summands, constant } = this.plus(this.over(divisor).times(-divisor));
    return new Index(summands, constant, 0, divisor - 1);
  }

  factorOf(loop: Loop): number {
    return this.summands.find(([atom]) => atom === loop)?.[1] ?? 0;
  }

  /** How far one step of `loop` moves it; nothing if that varies. */
  strideAlong(loop: Loop): number | undefined {
    const isLinear = this.summands.every(([atom]) => atom === loop || (atom.loops & loop.loops) === 0);
    return isLinear ? this.factorOf(loop) : undefined;
  }

  /** The same index, now known to lie below `size` and not below zero. */
  within(size: number): Index {
    return new Index(this.summands, this.constant, Math.max(this.min, 0), Math.min(this.max, size - 1));
  }
}

function quotientOf(dividend: Index, divisor: number): Index {
  // (16 i + j) / 64 is i / 4 when j is below 16.
  for (const [, factor] of dividend.summands) {
    if (factor <= 1 || divisor % factor !== 0) continue;
    const [min, max] = boundsOf(
      dividend.summands.filter(([, other]) => other % factor !== 0),
      dividend.constant % factor,
    );
    if (min >= 0 && max < factor) return dividend.over(factor).over(divisor / factor);
  }
  const key = `(${dividend.key})/${divisor}`;
  return Index.of({
    kind: "quotient",
    key,
    loops: dividend.loops,
    min: 0,
    max: Math.floor(dividend.max / divisor),
    dividend,
    divisor,
  });
}

/** One index for each dimension of an array. */
export type Point = readonly Index[];

export function flatten(point: Point, dims: readonly number[]): Index {
  return stridesOf(dims).reduce((flat, stride, d) => flat.plus(point[d]!.times(stride)), Index.ZERO);
}

/** Built so that flattening the result gives `flat` again, with every quotient cancelled. */
export function unflatten(flat: Index, dims: readonly number[]): Index[] {
  const quotients = stridesOf(dims).map((stride) => flat.over(stride));
  return quotients.map((quotient, d) =>
    d === 0 ? quotient : quotient.plus(quotients[d - 1]!.times(-dims[d]!)).within(dims[d]!),
  );
}
