import { REACH } from "../kernel/emitter.js";
import type { Place } from "./buffers.js";

const ALIGNMENT = 64;
/** Memory goes on this far on both sides of the arrays. */
export const MARGIN = REACH + ALIGNMENT;
/** The bytes on each side of a guarded place. */
export const CANARY_BYTES = 32;

interface Gap {
  readonly start: number;
  readonly end: number;
}

const binFor = (bytes: number): number => Math.floor(Math.log2(bytes));
/** Gaps that are looked at in each bin, which keeps the search constant in time. */
const MOST_TRIES = 8;

/** Hands out address ranges and takes them back, each in constant time. */
class Arena {
  private readonly byStart = new Map<number, Gap>();
  private readonly byEnd = new Map<number, Gap>();
  /** Gaps by the logarithm of their size. */
  private readonly bins: Set<Gap>[] = [];

  constructor(public top: number) {}

  take(bytes: number): number {
    const gap = this.find(bytes) ?? this.byEnd.get(this.top);
    const start = gap?.start ?? this.top;
    if (gap) this.remove(gap);
    if (gap && gap.end > start + bytes) this.insert({ start: start + bytes, end: gap.end });
    this.top = Math.max(this.top, start + bytes);
    return start;
  }

  release(start: number, bytes: number): void {
    const before = this.byEnd.get(start);
    const after = this.byStart.get(start + bytes);
    if (before) this.remove(before);
    if (after) this.remove(after);
    this.insert({ start: before?.start ?? start, end: after?.end ?? start + bytes });
  }

  private find(bytes: number): Gap | undefined {
    for (const bin of this.bins.slice(binFor(bytes))) {
      let tries = 0;
      for (const gap of bin ?? []) {
        if (gap.end - gap.start >= bytes) return gap;
        tries++;
        if (tries === MOST_TRIES) break;
      }
    }
    return undefined;
  }

  private binOf({ start, end }: Gap): Set<Gap> {
    const bin = binFor(end - start);
    this.bins[bin] ??= new Set();
    return this.bins[bin];
  }
  private insert(gap: Gap): void {
    this.byStart.set(gap.start, gap);
    this.byEnd.set(gap.end, gap);
    this.binOf(gap).add(gap);
  }
  private remove(gap: Gap): void {
    this.byStart.delete(gap.start);
    this.byEnd.delete(gap.end);
    this.binOf(gap).delete(gap);
  }
}

/** Lets places whose times do not overlap share addresses. Returns the size of memory. */
export function assignAddresses(places: readonly Place[], firstAddress: number): number {
  const arena = new Arena(firstAddress + MARGIN);
  const footprint = ({ bytes }: Place): number => Math.max(1, Math.ceil(bytes / ALIGNMENT)) * ALIGNMENT;
  const ending = places.filter(({ end }) => end < Infinity).sort((a, b) => b.end - a.end);
  for (const place of places.toSorted((a, b) => a.start - b.start)) {
    while (ending.length > 0 && ending.at(-1)!.end < place.start) {
      const ended = ending.pop()!;
      arena.release(ended.address, footprint(ended));
    }
    place.address = arena.take(footprint(place));
  }
  return arena.top + MARGIN;
}

/** Packs places end to end at odd addresses, none shared, with a canary on each side. Returns the size of memory. */
export function assignGuardedAddresses(places: readonly Place[], firstAddress: number): number {
  let top = firstAddress + MARGIN;
  for (const place of places) {
    place.address = top + CANARY_BYTES + 1 - (top % 2);
    top = place.address + place.bytes + CANARY_BYTES;
  }
  return top + MARGIN;
}
