// The results of a module are allocated before it runs. Until one is written, XLA keeps other arrays in its memory.
import { at } from "../../ir/lists.js";
import { bytesOf, type Value } from "./lifetimes.js";

/** Memory that is free from one step up to, but not including, another. */
export interface Room {
  readonly bytes: number;
  readonly from: number;
  readonly until: number;
}

/** Keeps the search linear. What finds no room within its share of these is counted on its own. */
const MOST_TRIES = 2_000_000;

/** The index of the first item that passes `test`, which all later ones pass too. */
function firstWhere<T>(items: readonly T[], test: (item: T) => boolean): number {
  let low = 0;
  for (let high = items.length; low < high;) {
    const middle = (low + high) >> 1;
    if (test(at(items, middle))) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** Those of `values` that find room: the largest first, each in the smallest that is free while it lives. */
export function lodgersIn(rooms: readonly Room[], values: readonly Value[]): Set<Value> {
  const bySize = rooms.map((room) => ({ ...room, guests: new Array<Value>() })).sort((a, b) => a.bytes - b.bytes);
  const tries = Math.max(MOST_TRIES / values.length, 16);
  const lodgers = new Set<Value>();
  for (const value of values.toSorted((a, b) => bytesOf(b) - bytesOf(a))) {
    const first = firstWhere(bySize, ({ bytes }) => bytes >= bytesOf(value));
    for (let i = first; i < Math.min(bySize.length, first + tries) && !lodgers.has(value); i++) {
      const { from, until, guests } = at(bySize, i);
      if (value.firstStep < from || value.lastStep >= until) continue;
      const place = firstWhere(guests, ({ lastStep }) => lastStep >= value.firstStep);
      if ((guests[place]?.firstStep ?? Infinity) <= value.lastStep) continue;
      guests.splice(place, 0, value);
      lodgers.add(value);
    }
  }
  return lodgers;
}
