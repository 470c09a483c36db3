// What each NaN and infinity of an array carries: where it was made, and the way that it has come.
import { remembered } from "../../../ir/remembered.js";
import type { Finding } from "./finding.js";
import type { Kind } from "./kinds.js";
import type { Route, Step } from "./route.js";

/** What a witness knows of one element. */
export interface Testimony {
  /** Present if the element was made, or let in, here. */
  readonly origin?: { readonly finding: Finding; readonly rank: number; readonly step: Step; readonly bit: bigint };
  /** The element that it came from: for a NaN that was made here, an infinity. */
  readonly earlier?: Label | undefined;
  readonly isApproximate?: boolean;
}

/** One turn of an instruction, with the values needed to say later where any one of its elements came from. */
export interface Witness {
  /** Counts up as the run goes on. */
  readonly id: number;
  /** About how much memory it keeps alive. */
  readonly bytes: number;
  /** Whether it must run an instruction again to answer. */
  readonly isSlow: boolean;
  at(element: number): Testimony;
}

/** What many elements share. */
export interface Trail {
  readonly kind: Kind;
  /** Where several meet in one element, the lowest goes on. See `Origins`. */
  readonly rank: number;
  /** When its origin ran. */
  readonly born: number;
  /** A bit for each instruction whose NaNs or infinities have flowed into it. */
  readonly makers: bigint;
  /** Whether it is a constant that has only been moved. */
  readonly isConstant: boolean;
  readonly witness: Witness;
  /** The way from the witness to here. */
  readonly route: Route;
}

export interface Label {
  readonly trail: Trail;
  /** The element of the witness's array that this one comes from. */
  readonly element: number;
}

/** Negative if the first goes before the second, and 0 if they come from one element. */
export const compareLabels = (a: Trail, ofA: number, b: Trail, ofB: number): number =>
  a.rank - b.rank || a.witness.id - b.witness.id || ofA - ofB;

const joins = new WeakMap<Trail, Map<bigint, Trail>>();

export function withMakers(trail: Trail, others: bigint): Trail {
  if (trail.makers === others) return trail;
  const makers = trail.makers | others;
  if (makers === trail.makers) return trail;
  const known = remembered(joins, trail, () => new Map<bigint, Trail>());
  return remembered(known, makers, () => ({ ...trail, makers }));
}

/** A label, or none, for each element of an array. */
export class Labels {
  constructor(
    readonly trails: (Trail | undefined)[],
    readonly elements: Int32Array,
  ) {}

  static none(length: number): Labels {
    return new Labels(new Array<Trail | undefined>(length), new Int32Array(length));
  }

  static filled(length: number, trail: Trail): Labels {
    const labels = Labels.none(length);
    labels.trails.fill(trail);
    return labels;
  }

  get length(): number {
    return this.elements.length;
  }

  at(i: number): Label | undefined {
    const trail = this.trails[i];
    return trail && { trail, element: this.elements[i]! };
  }

  set(i: number, trail: Trail | undefined, element: number): void {
    this.trails[i] = trail;
    this.elements[i] = element;
  }

  /** Element `i` has this source too. The earlier of the two stays, and remembers who made the other. */
  merge(i: number, trail: Trail, element: number): void {
    const own = this.trails[i];
    if (!own) this.set(i, trail, element);
    else if (compareLabels(trail, element, own, this.elements[i]!) < 0) {
      this.set(i, own === trail ? trail : withMakers(trail, own.makers), element);
    } else if (own !== trail) this.trails[i] = withMakers(own, trail.makers);
  }

  copy(): Labels {
    return new Labels(this.trails.slice(), this.elements.slice());
  }
}

/** `change`, done once for each trail. Neighbouring elements mostly share theirs, which saves the look-up. */
export function perTrail<T>(change: (trail: Trail) => T): (trail: Trail) => T {
  const known = new Map<Trail, T>();
  let last: { readonly trail: Trail; readonly value: T } | undefined;
  return (trail) => {
    if (last?.trail !== trail) last = { trail, value: remembered(known, trail, () => change(trail)) };
    return last.value;
  };
}
