// Orders of devices, kept as a transposed iota for as long as XLA would keep them so.
import { ensure } from "../error.js";
import { LIMITS } from "../limits.js";
import { at, isIdentity, isPermutation, pick, product, range, sameList, sorted } from "../lists.js";
import { stridesOf } from "../shape.js";

/** One digit of a device's position: it counts to `size`, and each step adds `stride` to the id. */
export interface Digit {
  readonly size: number;
  readonly stride: number;
}

/** Device ids in some order. They are listed only on demand, as a few characters can stand for a million. */
export interface DeviceOrder {
  readonly count: number;
  /** In XLA's spelling. */
  readonly text: string;
  /** Major first; absent for a list. */
  readonly iota?: readonly Digit[];
  ids(): readonly number[];
}

const idsOf = (digits: readonly Digit[]): number[] =>
  digits.reduce((ids, { size, stride }) => ids.flatMap((id) => range(size).map((i) => id + i * stride)), [0]);

function digitsOf(dims: readonly number[], permutation: readonly number[]): Digit[] {
  const strides = stridesOf(dims);
  return permutation.map((d) => ({ size: at(dims, d), stride: at(strides, d) }));
}

/** 0, 1, 2… laid out as `dims`, transposed, and read off again. */
export const transposedIota = (dims: readonly number[], permutation: readonly number[]): number[] =>
  idsOf(digitsOf(dims, permutation));

const majorFirst = (digits: readonly Digit[]): Digit[] => digits.toSorted((a, b) => b.stride - a.stride);

/** XLA drops digits of size 1, and merges neighbours that count as one. */
function fromDigits(digits: readonly Digit[]): DeviceOrder {
  const iota: Digit[] = [];
  for (const { size, stride } of digits) {
    if (size === 1) continue;
    const major = iota.at(-1)?.stride === size * stride ? iota.pop() : undefined;
    iota.push({ size: size * (major?.size ?? 1), stride });
  }
  const { dims, permutation } = transpositionOf(iota);
  const text = `[${dims.join()}]${isIdentity(permutation) ? "" : `T(${permutation.join()})`}`;
  return { count: product(dims), text, iota, ids: () => idsOf(iota) };
}

/** The arguments of `iotaOrder`. */
export interface Transposition {
  readonly dims: readonly number[];
  readonly permutation: readonly number[];
}

function transpositionOf(iota: readonly Digit[]): Transposition {
  if (iota.length === 0) return { dims: [1], permutation: [0] };
  const inPlace = majorFirst(iota);
  return { dims: inPlace.map(({ size }) => size), permutation: iota.map((digit) => inPlace.indexOf(digit)) };
}

/** Nothing for a list. */
export const iotaOf = (order: DeviceOrder): Transposition | undefined => order.iota && transpositionOf(order.iota);

export const iotaOrder = (dims: readonly number[], permutation: readonly number[]): DeviceOrder =>
  fromDigits(digitsOf(dims, permutation));

export const listedOrder = (ids: readonly number[]): DeviceOrder => ({
  count: ids.length,
  text: ids.join(),
  ids: () => ids,
});

/** An iota that cannot be cut becomes a list, which takes room in the text for every device. */
function listed(order: DeviceOrder): readonly number[] {
  const { listedDevices: limit } = LIMITS;
  ensure(!order.iota || order.count <= limit, () => `this sharding would list more devices than the limit of ${limit}`);
  return order.ids();
}

/** The digits of each of `dims`, if the order is an iota that can be cut where they meet. */
export function cutOrder({ iota }: DeviceOrder, dims: readonly number[]): Digit[][] | undefined {
  if (!iota) return undefined;
  const left = iota.toReversed();
  const parts: Digit[][] = [];
  for (let wanted of dims) {
    const part: Digit[] = [];
    while (wanted > 1) {
      const digit = left.pop();
      if (!digit || Math.max(digit.size, wanted) % Math.min(digit.size, wanted) !== 0) return undefined;
      const size = Math.min(digit.size, wanted);
      if (size < digit.size) left.push({ size: digit.size / size, stride: digit.stride });
      part.push({ size, stride: (digit.stride * digit.size) / size });
      wanted /= size;
    }
    parts.push(part);
  }
  return parts;
}

/** The order laid out as `dims`, and read off along `axes`, which may leave out dimensions of size 1. */
export function transposeOrder(order: DeviceOrder, dims: readonly number[], axes: readonly number[]): DeviceOrder {
  const parts = cutOrder(order, dims);
  return parts ? fromDigits(pick(parts, axes).flat()) : listedOrder(pick(listed(order), transposedIota(dims, axes)));
}

/** The order with each run of `size` devices sorted. */
export function sortGroups(order: DeviceOrder, size: number): DeviceOrder {
  const [across, within] = cutOrder(order, [order.count / size, size]) ?? [];
  if (across && within) return fromDigits([...across, ...majorFirst(within)]);
  const ids = listed(order);
  return listedOrder(range(order.count / size).flatMap((g) => sorted(ids.slice(g * size, (g + 1) * size))));
}

/** The same order as an iota if it is one, so that equal orders have one spelling. */
export function simplestOrder(order: DeviceOrder): DeviceOrder {
  if (order.iota) return order;
  const ids = order.ids();
  const digits: Digit[] = [];
  for (let step = 1; step < ids.length;) {
    const stride = at(ids, step);
    let size = 2;
    while (ids[size * step] === size * stride) size++;
    digits.unshift({ size, stride });
    step *= size;
  }
  const isIota = product(digits.map(({ size }) => size)) === ids.length && isPermutation(ids, ids.length);
  return isIota && sameList(idsOf(digits), ids) ? fromDigits(digits) : order;
}
