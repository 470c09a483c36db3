// The list arithmetic of dimensions.
import { fail } from "./error.js";

/** `items[index]`, where an index out of range is a fault of the module. */
export function at<T>(items: ArrayLike<T>, index: number): T {
  return items[index] ?? fail(`index ${index} is out of range for ${items.length} items`);
}

export function range(start: number, end?: number): number[] {
  const numbers = [];
  for (let n = end === undefined ? 0 : start; n < (end ?? start); n++) numbers.push(n);
  return numbers;
}

export const pick = <T>(items: readonly T[], indices: readonly number[]): T[] => indices.map((i) => at(items, i));
export const omit = <T>(items: readonly T[], indices: readonly number[]): T[] =>
  items.filter((_, i) => !indices.includes(i));
export const product = (numbers: readonly number[]): number => numbers.reduce((a, b) => a * b, 1);
export const sum = (numbers: readonly number[]): number => numbers.reduce((a, b) => a + b, 0);
export const gcd = (a: number, b: number): number => (b === 0 ? a : gcd(b, a % b));
export const sorted = (numbers: readonly number[]): number[] => numbers.toSorted((a, b) => a - b);
export const isIdentity = (permutation: readonly number[]): boolean => permutation.every((d, i) => d === i);
export const isPermutation = (numbers: readonly number[], rank: number): boolean =>
  numbers.length === rank && isIdentity(sorted(numbers));
export const isAscending = (numbers: readonly number[]): boolean =>
  numbers.every((n, i) => i === 0 || at(numbers, i - 1) < n);
export const isDistinct = (items: readonly unknown[]): boolean => new Set(items).size === items.length;

export function invert(permutation: readonly number[]): number[] {
  const inverse = [...permutation];
  permutation.forEach((from, to) => (inverse[from] = to));
  return inverse;
}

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
