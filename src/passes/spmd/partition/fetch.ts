// Each device along a split dimension reads a run of its positions, and is sent what its own shard lacks.
import { at, range, sum, type Axes, type Instruction } from "../../../toolkit/index.js";
import type { Device } from "./device.js";

/** Each shard that an op reads from costs a permute, so beyond this many another way is better. */
const MOST_HOPS = 16;

/** Device `k` of `parts` reads `length` positions from `start + k * step`. Only those in `from..to` matter. */
export interface Reach {
  readonly start: number;
  readonly step: number;
  readonly length: number;
  readonly from: number;
  readonly to: number;
  readonly parts: number;
  /** How far apart the devices' shards begin: their size, or 0 if each has the whole dimension. */
  readonly shard: number;
}

/** Positions, counted from where a device's own shard begins. */
interface Span {
  readonly first: number;
  readonly end: number;
}

/** The `readers` take these positions from the device that is `distance` places after them. */
interface Hop extends Span {
  readonly distance: number;
  readonly readers: ReadonlySet<number>;
}

/** For each device that reads something that matters. */
const needsOf = ({ start, step, length, from, to, parts, shard }: Reach): (Span & { readonly place: number })[] =>
  range(parts)
    .map((place) => ({
      place,
      first: Math.max(from, start + place * step) - place * shard,
      end: Math.min(to, start + place * step + length) - place * shard,
    }))
    .filter(({ first, end }) => first < end);

const hullOf = (spans: readonly Span[]): Span =>
  spans.reduce((a, b) => ({ first: Math.min(a.first, b.first), end: Math.max(a.end, b.end) }));

/** Whether each reach reads something, and together they read from only a few shards. */
export function canFetch(reaches: readonly Reach[]): boolean {
  const hops = reaches.map((reach) => {
    const needs = needsOf(reach);
    if (needs.length === 0) return Infinity;
    const { first, end } = hullOf(needs);
    return reach.shard === 0 ? 1 : Math.ceil(end / reach.shard) - Math.floor(first / reach.shard);
  });
  return sum(hops) <= MOST_HOPS;
}

function hopsOf(reach: Reach): Hop[] {
  const { shard } = reach;
  const needs = needsOf(reach);
  const hull = hullOf(needs);
  return range(Math.floor(hull.first / shard), Math.ceil(hull.end / shard)).map((distance) => {
    const first = Math.max(hull.first, distance * shard);
    const end = Math.min(hull.end, (distance + 1) * shard);
    const readers = needs.filter((need) => need.first < end && need.end > first).map(({ place }) => place);
    return { distance, first, end, readers: new Set(readers) };
  });
}

/** By all the devices together. */
export const positionsSent = (reach: Reach): number =>
  sum(hopsOf(reach).map(({ distance, first, end, readers }) => (distance === 0 ? 0 : (end - first) * readers.size)));

/** What a device reads of dimension `d`, given its shard `x`. Positions that do not matter hold anything. */
export function fetched(device: Device, x: Instruction, d: number, axes: Axes, reach: Reach): Instruction {
  const { b } = device;
  const { start, step, length, shard } = reach;
  function received({ distance, first, end, readers }: Hop): Instruction {
    const edge = b.sliceInDim(x, first - distance * shard, end - distance * shard, d);
    if (distance === 0 || readers.size === 0) return edge;
    const targetOf = (place: number): number => (readers.has(place - distance) ? place - distance : -1);
    return device.pass(edge, axes, `from ${distance} to ${[...readers].join()}`, targetOf);
  }
  const hops = shard === 0 ? [] : hopsOf(reach);
  const joined = shard === 0 ? x : b.concatenate(hops.map(received), d);

  // A dynamic slice moves a start that is out of bounds, so there must be room for every one that matters.
  const origin = start - (hops[0]?.first ?? 0);
  const starts = needsOf(reach).map(({ place }) => origin + place * (step - shard));
  const read = hullOf(starts.map((first) => ({ first, end: first + length })));
  const low = Math.max(0, -read.first);
  const high = Math.max(0, read.end - at(joined.dims, d));
  const padding = joined.dims.map((_, each) => (each === d ? { low, high } : {}));
  const padded = low + high > 0 ? b.pad(joined, 0, padding) : joined;
  if (read.end - read.first === length) return b.sliceInDim(padded, low + read.first, low + read.end, d);
  const own = b.add(device.offsetAlong(axes, step - shard), low + origin);
  return b.dynamicSlice(
    padded,
    padded.dims.map((_, each) => (each === d ? own : 0)),
    padded.dims.with(d, length),
  );
}
