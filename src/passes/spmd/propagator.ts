// Spreads axes along factors until nothing changes. An array's axes only ever grow, so the work is linear.
import { at, product, type Axes, type ArrayFactors, type DeviceAxes, type Factor } from "../../toolkit/index.js";
import { dealOut, gatherUp, startsWith, takeWhile } from "./splits.js";
import type { Statement } from "./statements.js";

/** The sharding of one array, as far as it is known. */
export class Slot {
  readonly split: Axes[];
  readonly links: Link[] = [];
  readonly size: number;
  statement: Statement | undefined;
  /** The axes that it must not take, besides those that it has. */
  barred: Axes = [];
  /** Those that are the same value, and the axes along which devices hold terms of that. */
  readonly twins: Slot[] = [];
  unreduced: Axes = [];
  /** Whether it comes of constants and scalars alone. Each user can have its own, so it says nothing to another. */
  isMadeUp = false;

  constructor(readonly dims: readonly number[]) {
    this.split = dims.map(() => []);
    this.size = product(dims);
  }

  /** The first statement holds. Its dimensions show their axes only once their round has come. */
  state(statement: Statement | undefined): void {
    if (!statement || this.statement) return;
    this.statement = statement;
    this.unreduced = statement.unreduced;
    const { replicated, manual, unreduced, split } = statement;
    this.barred = [...this.barred, ...replicated, ...manual, ...unreduced, ...split.flat()];
  }
}

/** An array, and the factors of its dimensions in some op. */
export interface End {
  readonly slot: Slot;
  readonly factors: ArrayFactors;
  /** Set if axes must not flow into it. */
  readonly isSourceOnly?: boolean;
}

/** Arrays that share factors. Results come first, and win where all else is equal. */
export interface Link {
  readonly ends: readonly End[];
  /** Whether axes flow along a factor here. */
  readonly carries: (factor: Factor) => boolean;
  /** Links of a lower level are all settled before one of a higher is followed. */
  readonly level: 0 | 1 | 2;
}

interface Offer {
  readonly axes: Axes;
  /** The size of the array that it comes from. */
  readonly weight: number;
}

export class Propagator {
  readonly #slots = new Set<Slot>();
  readonly #pending = [new Set<Link>(), new Set<Link>(), new Set<Link>()];
  #round = 0;

  constructor(readonly system: DeviceAxes) {}

  add(link: Link): void {
    if (link.ends.every(({ slot }) => slot.dims.length === 0)) return;
    for (const { slot } of link.ends) {
      slot.links.push(link);
      this.#slots.add(slot);
    }
  }

  /** `slots` are those that no link may have. */
  run(slots: Iterable<Slot>): void {
    const stated = [...new Set([...slots, ...this.#slots])].filter(
      ({ statement }) => statement?.system === this.system,
    );
    stated.sort((a, b) => b.size - a.size);
    const rounds = new Set(stated.flatMap(({ statement }) => statement?.priorities ?? []));
    for (this.#round of [...rounds].sort((a, b) => a - b)) {
      const due = stated.filter(({ statement }) => statement?.priorities.includes(this.#round));
      for (const { statement, split } of due)
        statement?.split.forEach((axes, d) => {
          if (statement.priorities[d] === this.#round) split[d] = axes;
        });
      // One source at a time fills what it can, so two that differ meet at few places.
      const woken = new Set<Link>();
      for (const { links } of due) {
        this.#wake(links.filter((link) => !woken.has(link)));
        for (const link of links) woken.add(link);
        this.#settle(1);
      }
      this.#settle(this.#pending.length);
    }
  }

  #settle(levels: number): void {
    // An iterator that is kept does not have to skip again what was deleted before it.
    const queues = this.#pending.slice(0, levels).map((links) => ({ links, iterator: links.values() }));
    for (
      let queue = queues.find(({ links }) => links.size > 0);
      queue;
      queue = queues.find(({ links }) => links.size > 0)
    ) {
      const link = queue.iterator.next().value!;
      queue.links.delete(link);
      this.#follow(link);
    }
  }

  #set(slot: Slot, d: number, axes: Axes): void {
    slot.split[d] = axes;
    this.#wake(slot.links);
  }

  #wake(links: readonly Link[]): void {
    for (const link of links) at(this.#pending, link.level).add(link);
  }

  #follow({ ends, carries }: Link): void {
    const offers = new Map<Factor, Offer>();
    const isAllMadeUp = at(ends, 0).slot.isMadeUp;
    for (const { slot, factors } of ends) {
      if (slot.isMadeUp && !isAllMadeUp) continue;
      factors.forEach((parts, d) => {
        if (at(slot.split, d).length === 0) return;
        dealOut(this.system, at(slot.split, d), parts).forEach((axes, i) => {
          const factor = at(parts, i);
          if (axes.length > 0 && carries(factor))
            offers.set(factor, better(offers.get(factor), { axes, weight: slot.size }));
        });
      });
    }
    for (const end of ends) if (!end.isSourceOnly) this.#extend(end, offers);
  }

  /** Where two dimensions are offered one axis, the offer of the larger array wins. */
  #extend({ slot, factors }: End, offers: ReadonlyMap<Factor, Offer>): void {
    const mayGrow = (parts: readonly Factor[], d: number): boolean =>
      parts.length > 1 || parts.some((factor) => (offers.get(factor)?.axes.length ?? 0) > at(slot.split, d).length);
    if (!factors.some(mayGrow)) return;
    const weightOf = (parts: readonly Factor[]): number =>
      Math.max(0, ...parts.map((factor) => offers.get(factor)?.weight ?? 0));
    const dimensions = [...factors.entries()].filter(([d, parts]) => weightOf(parts) > 0 && this.#isOpen(slot, d));
    for (const [d, parts] of dimensions.sort(([, a], [, b]) => weightOf(b) - weightOf(a))) {
      const own = at(slot.split, d);
      const dealt = dealOut(this.system, own, parts);
      const offered = gatherUp(this.system, parts, (factor) => {
        const has = at(dealt, parts.indexOf(factor));
        const axes = offers.get(factor)?.axes;
        return axes && startsWith(axes, has) ? axes : has;
      });
      if (offered.length <= own.length || !startsWith(offered, own)) continue;
      const isFree = (axis: number): boolean =>
        !slot.barred.includes(axis) && !slot.split.some((axes) => axes.includes(axis));
      // More shards than positions would only be padding.
      const isUseful = (i: number): boolean => this.system.sizeOf(offered.slice(0, i)) < at(slot.dims, d);
      const axes = takeWhile(offered, (axis, i) => i < own.length || (isFree(axis) && isUseful(i)));
      if (axes.length > own.length) this.#set(slot, d, axes);
    }
  }

  #isOpen({ statement }: Slot, d: number): boolean {
    return (
      !statement ||
      (statement.system === this.system && at(statement.open, d) && at(statement.priorities, d) <= this.#round)
    );
  }
}

/** The longer where one continues the other, and otherwise that of the larger array. */
function better(known: Offer | undefined, offer: Offer): Offer {
  if (!known) return offer;
  const weight = Math.max(known.weight, offer.weight);
  if (startsWith(known.axes, offer.axes)) return { axes: known.axes, weight };
  if (startsWith(offer.axes, known.axes)) return { axes: offer.axes, weight };
  return offer.weight > known.weight ? offer : known;
}
