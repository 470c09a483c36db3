import type { WindowDimension } from "../../ir/attributes.js";
import type { Index, Point } from "../kernel/affine.js";
import type { Term } from "../kernel/terms.js";
import type { Tracer } from "../kernel/tracer.js";

/** Where a position falls among `size` elements that stand `spacing` apart, and whether it falls on one. */
export function undilated(t: Tracer, position: Index, size: number, spacing: number): { index: Index; isInside: Term } {
  const isInRange = t.terms.within(position, (size - 1) * spacing + 1);
  return {
    index: position.over(spacing),
    isInside: t.terms.all([isInRange, t.terms.within(position.modulo(spacing), 1)]),
  };
}

/** The input element under one tap of the window at `point`, and whether there is one. */
export function underWindow(
  t: Tracer,
  window: readonly WindowDimension[],
  inputDims: readonly number[],
  point: Point,
  tap: Point,
): { point: Point; isInside: Term } {
  const places = window.map(({ stride, windowDilation, padLow, baseDilation }, d) =>
    undilated(
      t,
      point[d]!.times(stride).plus(tap[d]!.times(windowDilation)).plus(-padLow),
      inputDims[d]!,
      baseDilation,
    ),
  );
  return { point: places.map(({ index }) => index), isInside: t.terms.all(places.map(({ isInside }) => isInside)) };
}
