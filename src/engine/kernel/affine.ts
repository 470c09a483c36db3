// Indices as sums of multiples of loop counters. Data movement is arithmetic on these, and costs nothing at run time.
//
// Kernels compute indices in 32 bits. A partial sum may wrap without harm, but a value that is divided, compared or
// used as an address may not. So no `Index` exists whose value could leave the range of s32.
import { stridesOf } from "../../ir/shape.js";
import { remembered } from "../../ir/remembered.js";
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

export const LARGEST_INDEX = 2 ** 31 - 1;
/** Factors and constants stay far enough below 2⁵³ that doubles hold them, and their sums, exactly. */
const LARGEST_SUMMAND = 2 ** 40;
/** A longer sum is divided as a whole, so that a chain of reshapes does not make ever longer ones. */
const MOST_SPLIT_SUMMANDS = 16;

/** Thrown instead of making an index that might not fit s32. */
export class IndexOverflow extends Error {}

export function boundsOf(summands: readonly Summand[], constant: number): [min: number, max: number] {
  let min = constant;
  let max = constant;
  for (const [atom, factor] of summands) {
    min += factor * (factor > 0 ? atom.min : atom.max);
    max += factor * (factor > 0 ? atom.max : atom.min);
  }
  return [min, max];
}

/** How far from zero a sum can get on its way, with nothing cancelled. */
function reachOf(summands: readonly Summand[], constant: number): number {
  return summands.reduce((reach, [atom, factor]) => reach + Math.abs(factor) * atom.max, Math.abs(constant));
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
    if (this.min < -LARGEST_INDEX || this.max > LARGEST_INDEX) throw new IndexOverflow("an index passes 32 bits");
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
    if (typeof other === "number") {
      return new Index(this.summands, this.constant + other, this.min + other, this.max + other);
    }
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
    const isHuge = reachOf(this.summands, this.constant) * Math.abs(factor) > LARGEST_SUMMAND;
    const { summands, constant, min, max } = isHuge ? this.dividedWhole(1) : this;
    const scaled = summands.map(([atom, own]): Summand => [atom, own * factor]);
    const ends = [min * factor, max * factor];
    return new Index(scaled, constant * factor, Math.min(...ends), Math.max(...ends));
  }

  /** Rounds down. Only the summands that `divisor` does not divide are left to divide at run time. */
  over(divisor: number): Index {
    if (divisor === 1) return this;
    const low = Math.floor(this.min / divisor);
    const high = Math.floor(this.max / divisor);
    if (low === high) return Index.of(low);
    // Summands that cancel each other may be far larger than their sum, and must then stay together.
    const partsFit = reachOf(this.summands, this.constant) + divisor <= LARGEST_INDEX;
    if (!partsFit || this.summands.length > MOST_SPLIT_SUMMANDS) return this.dividedWhole(divisor);
    const whole = this.summands
      .filter(([, factor]) => factor % divisor === 0)
      .map(([atom, factor]): Summand => [atom, factor / divisor]);
    const rest = new Index(
      this.summands.filter(([, factor]) => factor % divisor !== 0),
      this.constant,
    );
    const carried = Math.floor(rest.min / divisor);
    const sum = new Index(whole, carried).plus(simplifiedQuotient(rest.plus(-carried * divisor), divisor));
    return new Index(sum.summands, sum.constant, low, high);
  }

  private dividedWhole(divisor: number): Index {
    const carried = Math.floor(this.min / divisor);
    return quotient(this.plus(-carried * divisor), divisor).plus(carried);
  }

  modulo(divisor: number): Index {
    const { summands, constant } = this.plus(this.over(divisor).times(-divisor));
    return new Index(summands, constant, 0, divisor - 1);
  }

  factorOf(loop: Loop): number {
    return this.summands.find(([atom]) => atom === loop)?.[1] ?? 0;
  }

  /** Its value where `loop` is at zero. */
  without(loop: Loop): Index {
    const others = this.summands.filter(([atom]) => atom !== loop);
    return new Index(others, this.constant, this.min, this.max);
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

function simplifiedQuotient(dividend: Index, divisor: number): Index {
  // (16 i + j) / 64 is i / 4 when j is below 16.
  for (const [, factor] of dividend.summands) {
    if (factor <= 1 || divisor % factor !== 0) continue;
    const [min, max] = boundsOf(
      dividend.summands.filter(([, other]) => other % factor !== 0),
      dividend.constant % factor,
    );
    if (min >= 0 && max < factor) return dividend.over(factor).over(divisor / factor);
  }
  return quotient(dividend, divisor);
}

/** The quotients made so far, filed under the first atom of their dividends. */
const knownQuotients = new WeakMap<Atom, Map<string, Quotient>>();

/** Equal quotients are one atom. Its key does not spell out the dividend, or keys would double with every reshape. */
function quotient(dividend: Index, divisor: number): Index {
  const max = Math.floor(dividend.max / divisor);
  if (max === 0) return Index.ZERO;
  const [first] = dividend.summands[0]!;
  const known = remembered(knownQuotients, first, () => new Map<string, Quotient>());
  const atom = remembered(known, `${dividend.key}/${divisor}`, (): Quotient => {
    const key = `${first.key}q${known.size}`;
    return { kind: "quotient", key, loops: dividend.loops, min: 0, max, dividend, divisor };
  });
  return Index.of(atom);
}

/** One index for each dimension of an array. */
export type Point = readonly Index[];

export function flatten(point: Point, dims: readonly number[]): Index {
  return stridesOf(dims).reduce((flat, stride, d) => flat.plus(point[d]!.times(stride)), Index.ZERO);
}

/** Built so that flattening the result gives `flat` again, with every quotient cancelled. */
export function unflatten(flat: Index, dims: readonly number[]): Index[] {
  const quotients = stridesOf(dims).map((stride) => flat.over(stride));
  return quotients.map((own, d) => (d === 0 ? own : own.plus(quotients[d - 1]!.times(-dims[d]!)).within(dims[d]!)));
}
