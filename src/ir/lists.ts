// The list arithmetic of dimensions.
import { fail } from "./error.js";

/** `items[index]`, where an index out of range is a fault of the module. */
export function at<T>(items: ArrayLike<T>, index: number): T {
  return items[index] ?? fail(`index ${index} is out of range for ${items.length} items`);
}

/** The numbers from 0 up to `start`, or from `start` up to `end`. */
export function range(start: number, end?: number): number[] {
  const numbers = [];
  for (let n = end === undefined ? 0 : start; n < (end ?? start); n++) numbers.push(n);
  return numbers;
}

/** The items at these indices, in their order. */
export const pick = <T>(items: readonly T[], indices: readonly number[]): T[] => indices.map((i) => at(items, i));
/** The items that are not at these indices. */
export const omit = <T>(items: readonly T[], indices: readonly number[]): T[] =>
  items.filter((_, i) => !indices.includes(i));
/** 1 for no numbers. */
export function product(numbers: readonly number[]): number {
  let result = 1;
  for (let i = 0; i < numbers.length; i++) result *= numbers[i]!;
  return result;
}
/** 0 for no numbers. */
export const sum = (numbers: readonly number[]): number => numbers.reduce((a, b) => a + b, 0);
/** The greatest common divisor. */
export const gcd = (a: number, b: number): number => (b === 0 ? a : gcd(b, a % b));
/** The nearest number to `x` from `low` to `high`. */
export const clamp = (low: number, x: number, high: number): number => Math.min(Math.max(x, low), high);
/** An ascending copy. */
export const sorted = (numbers: readonly number[]): number[] => numbers.toSorted((a, b) => a - b);
/** Whether it is 0, 1, 2 and so on. */
export const isIdentity = (permutation: readonly number[]): boolean => permutation.every((d, i) => d === i);
/** Whether it holds each number below `rank` once. */
export const isPermutation = (numbers: readonly number[], rank: number): boolean =>
  numbers.length === rank && isIdentity(sorted(numbers));
/** Whether each number is above the one before. */
export const isAscending = (numbers: readonly number[]): boolean =>
  numbers.every((n, i) => i === 0 || at(numbers, i - 1) < n);
export const isDistinct = (items: readonly unknown[]): boolean => new Set(items).size === items.length;

/** The permutation that undoes this one. */
export function invert(permutation: readonly number[]): number[] {
  const inverse = [...permutation];
  permutation.forEach((from, to) => (inverse[from] = to));
  return inverse;
}

/** Whether they hold the identical items in one order. */
export function sameList<T>(a: readonly T[], b: readonly T[]): boolean {
  if (a.length !== b.length) return false;
  for (let i = 0; i < a.length; i++) if (a[i] !== b[i]) return false;
  return true;
}

/** As `Map.groupBy`, which Node 20 lacks. */
export function groupBy<T, K>(items: Iterable<T>, keyOf: (item: T) => K): Map<K, T[]> {
  const groups = new Map<K, T[]>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

/** `starts` and all that they depend on, each once, and after its dependencies unless those form a cycle. */
export function dependenciesFirst<T extends object>(starts: Iterable<T>, dependenciesOf: (item: T) => T[]): T[] {
  const order: T[] = [];
  const finished = new Map<T, boolean>();
  const stack = [...starts].reverse();
  for (let top = stack.pop(); top; top = stack.pop()) {
    const state = finished.get(top);
    if (state === false) order.push(top);
    finished.set(top, state !== undefined);
    if (state !== undefined) continue;
    stack.push(top);
    const others = dependenciesOf(top);
    for (let i = others.length - 1; i >= 0; i--) if (!finished.has(others[i]!)) stack.push(others[i]!);
  }
  return order;
}
