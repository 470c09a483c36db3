// Splits, and how they look from an op's factors.
import {
  arrayShape,
  at,
  remembered,
  sameList,
  type ArrayShape,
  type Axes,
  type DeviceAxes,
  type Factor,
  type Shape,
  type Split,
} from "../../toolkit/index.js";

export const unsplit = ({ dims }: Pick<Shape, "dims">): Split => dims.map(() => []);
export const isUnsplit = (split: Split): boolean => split.every((axes) => axes.length === 0);
export const sameSplit = (a: Split, b: Split): boolean => a.every((axes, d) => sameList(axes, at(b, d)));

const keys = new WeakMap<Split, string>();
export const splitKey = (split: Split): string => remembered(keys, split, () => split.join(";"));

export const startsWith = (axes: Axes, start: Axes): boolean => start.every((axis, i) => axes[i] === axis);
export const without = (axes: Axes, others: Axes): Axes => axes.filter((axis) => !others.includes(axis));

/** The start of `axes`, up to the first that fails `test`. */
export function takeWhile(axes: Axes, test: (axis: number, index: number) => boolean): Axes {
  const end = axes.findIndex((axis, index) => !test(axis, index));
  return end < 0 ? axes : axes.slice(0, end);
}

/** The last shards are padded where a size does not divide. */
export const shardDims = (system: DeviceAxes, dims: readonly number[], split: Split): number[] =>
  dims.map((size, d) => Math.ceil(size / system.sizeOf(at(split, d))));

export const shardShape = (system: DeviceAxes, shape: ArrayShape, split: Split): ArrayShape =>
  isUnsplit(split) ? shape : arrayShape(shape.type, shardDims(system, shape.dims, split), shape.layout, shape.dynamic);

/** The axes of each factor of a dimension. A minor factor gets some only once those before it are cut to single positions. */
export function dealOut(system: DeviceAxes, axes: Axes, factors: readonly Factor[]): Axes[] {
  if (factors.length === 1) return [axes];
  let next = 0;
  let isBlocked = false;
  return factors.map(({ size }) => {
    const start = next;
    let left = size;
    for (; !isBlocked && next < axes.length && left > 1 && left % at(system.sizes, at(axes, next)) === 0; next++)
      left /= at(system.sizes, at(axes, next));
    isBlocked ||= left > 1;
    return axes.slice(start, next);
  });
}

/** The inverse of `dealOut`, as far as the factors' axes fit together. */
export function gatherUp(system: DeviceAxes, factors: readonly Factor[], axesOf: (factor: Factor) => Axes): Axes {
  if (factors.length === 1) return axesOf(at(factors, 0));
  const dealt = dealOut(system, factors.flatMap(axesOf), factors);
  const fitting: number[] = [];
  for (const [i, factor] of factors.entries()) {
    const own = axesOf(factor);
    const shared = takeWhile(own, (axis, k) => at(dealt, i)[k] === axis);
    fitting.push(...shared);
    if (shared.length < own.length || system.sizeOf(shared) < factor.size) break;
  }
  return fitting;
}
