import type { PaddingDimension, WindowDimension } from "../../ir/attributes.js";
import { product } from "../../ir/lists.js";
import { type Index, LARGEST_INDEX, type Point } from "../kernel/affine.js";
import type { Term } from "../kernel/terms.js";
import type { Tracer } from "../kernel/tracer.js";
import { type GraphBuilder, readFrom, supported } from "./builder.js";
import type { ArrayNode } from "./nodes.js";

/** Huge paddings and dilations can cancel, and leave a small array whose positions do not fit an index. */
function ensureIndexable(size: number, { low, high, interior }: PaddingDimension): void {
  supported(Math.abs(low) + Math.abs(high) + (size + 2) * (interior + 1) <= LARGEST_INDEX);
}

export function ensureWindowIndexable(window: readonly WindowDimension[], inputDims: readonly number[]): void {
  window.forEach(({ padLow, padHigh, baseDilation }, d) =>
    ensureIndexable(inputDims[d]!, { low: padLow, high: padHigh, interior: baseDilation - 1 }),
  );
}

/** Where a position falls among `size` elements that stand `spacing` apart, and whether it falls on one. */
function undilated(t: Tracer, position: Index, size: number, spacing: number): { index: Index; isInside: Term } {
  const isInRange = t.terms.within(position, (size - 1) * spacing + 1);
  return {
    index: position.over(spacing),
    isInside: t.terms.all([isInRange, t.terms.within(position.modulo(spacing), 1)]),
  };
}

function joined(t: Tracer, places: readonly { index: Index; isInside: Term }[]): { point: Point; isInside: Term } {
  return { point: places.map(({ index }) => index), isInside: t.terms.all(places.map(({ isInside }) => isInside)) };
}

/** The input element under one tap of the window at `point`, and whether there is one. */
export function underWindow(
  t: Tracer,
  window: readonly WindowDimension[],
  inputDims: readonly number[],
  point: Point,
  tap: Point,
): { point: Point; isInside: Term } {
  const places = window.map(({ stride, windowDilation, padLow, baseDilation }, d) => {
    const position = point[d]!.times(stride).plus(tap[d]!.times(windowDilation)).plus(-padLow);
    return undilated(t, position, inputDims[d]!, baseDilation);
  });
  return joined(t, places);
}

export function pad(
  b: GraphBuilder,
  input: ArrayNode,
  value: ArrayNode,
  padding: readonly PaddingDimension[],
): ArrayNode {
  padding.forEach((dimension, d) => ensureIndexable(input.dims[d]!, dimension));
  const dims = padding.map(({ low, high, interior }, d) => low + (input.dims[d]! - 1) * (interior + 1) + 1 + high);
  const operands = [input, value].map((node) => readFrom(node, product(dims)));
  return b.movement(`pad ${JSON.stringify(padding)}`, { type: input.type, dims }, operands, (t, point) => {
    const places = padding.map(({ low, interior }, d) =>
      undilated(t, point[d]!.plus(-low), input.dims[d]!, interior + 1),
    );
    const under = joined(t, places);
    return t.terms.choose(
      under.isInside,
      () => t.read(input, under.point),
      () => t.read(value),
    );
  });
}
