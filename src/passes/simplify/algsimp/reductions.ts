// Reductions, over whole dimensions and over windows.
import {
  anyOp,
  at,
  Builder,
  elementsOf,
  isArray,
  isAscending,
  isIdempotent,
  isIdentityOf,
  op,
  pick,
  product,
  range,
  rule,
  sorted,
  type Combiner,
  type Instruction,
  type PaddingDimension,
  type Rule,
  type WindowDimension,
} from "../../../toolkit/index.js";
import { sliceOf, span } from "./build.js";
import { combinersAt, isOrderFree } from "./combiners.js";
import { afterDropping, complete, others, survivors } from "./dimensions.js";
import { ofDiscrete, ofPreds, ofReals, usedOnce, type Topic } from "./match.js";
import { isUniform, resized, roundedTo, sameValue, UNIFORM } from "./uniform.js";

type Reduce = Instruction<"reduce">;
type Reduction = Instruction<"reduce" | "reduce-window">;

const givesArray = (instr: Instruction): boolean => isArray(instr.shape);
const combinerAt = (instr: Reduction): Combiner | undefined =>
  givesArray(instr) ? combinersAt(instr)?.[0] : undefined;
const keptBy = (reduce: Reduce): number[] => others(at(reduce.operands, 0).dims.length, reduce.attrs.dimensions);

const reduceLike = (
  b: Builder,
  { attrs: { to_apply } }: Reduction,
  x: Instruction,
  init: Instruction,
  dimensions: readonly number[],
): Instruction => b.emit("reduce", [x, init], { dimensions: sorted(dimensions), to_apply });

/** The reducer takes and gives the type of the elements, so that a copy of the reduction has that type too. */
const keepsType = (instr: Reduction): boolean =>
  givesArray(instr) && instr.attrs.to_apply.root.shape.type === instr.type;

/** Each result is its initial value combined with one element. */
function combineOnce({ root }: { root: Reduction }, b: Builder): Instruction | undefined {
  const results = combinersAt(root)?.map((combiner, i, { length }) => {
    const { dims } = at(elementsOf(root.shape), i);
    const x = at(root.operands, i);
    const init = at(root.operands, length + i);
    return b.emit(combiner, [b.reshape(x, dims), b.broadcast(init, dims)]);
  });
  return results && (givesArray(root) ? results[0] : b.tuple(results));
}

const isUnpadded = ({ padLow, padHigh, baseDilation }: WindowDimension): boolean =>
  padLow === 0 && padHigh === 0 && baseDilation === 1;

/** The window that sees in an array what `window` sees in it once padded. Cropping is left where it is. */
export function absorbPadding(
  window: WindowDimension,
  { low, high, interior }: PaddingDimension,
): WindowDimension | undefined {
  if (low < 0 || high < 0) return undefined;
  const step = window.baseDilation;
  return {
    ...window,
    padLow: window.padLow + low * step,
    padHigh: window.padHigh + high * step,
    baseDilation: step * (interior + 1),
  };
}

/** Rules that regroup or reorder the elements, which only sums and products of floats notice. */
function regroupings(domain: string, isInDomain: (combiner: Combiner, root: Instruction) => boolean): Rule[] {
  const holds = (root: Reduce): boolean => {
    const combiner = combinerAt(root);
    return combiner !== undefined && isInDomain(combiner, root);
  };
  return [
    rule(
      `${domain}-merge-reduces`,
      op("reduce", op("reduce", "x", "innerInit").where(usedOnce).as("inner"), "init").where(holds),
      ({ root, inner, x, init, innerInit }, b) => {
        const combiner = combinerAt(inner);
        if (!combiner || combiner !== combinerAt(root)) return false;
        const dimensions = [...inner.attrs.dimensions, ...pick(keptBy(inner), root.attrs.dimensions)];
        return (
          (isIdentityOf(combiner, innerInit) || (isIdempotent(combiner) && sameValue(init, innerInit))) &&
          reduceLike(b, root, x, init, dimensions)
        );
      },
    ),
    rule(
      `${domain}-reduce-of-transpose`,
      op("reduce", op("transpose", "x").as("inner"), "init").where(holds),
      ({ root, inner, x, init }, b) => {
        const { dimensions } = inner.attrs;
        return (
          isAscending(pick(dimensions, keptBy(root))) &&
          reduceLike(b, root, x, init, pick(dimensions, root.attrs.dimensions))
        );
      },
    ),
    rule(
      `${domain}-reduce-of-reverse`,
      op("reduce", op("reverse", "x").as("inner"), "init").where(holds),
      ({ root, inner, x, init }, b) =>
        inner.attrs.dimensions.every((d) => root.attrs.dimensions.includes(d)) &&
        reduceLike(b, root, x, init, root.attrs.dimensions),
    ),
    // n copies of x sum to n·x, and their maximum is x.
    rule(
      `${domain}-reduce-of-copies`,
      op("reduce", op("broadcast", "x").as("inner"), "init").where(holds),
      ({ root, inner, x, init }, b) => {
        const combiner = combinerAt(root);
        const { dimensions: varying } = inner.attrs;
        const repeated = root.attrs.dimensions.filter((d) => !varying.includes(d));
        const copies = product(pick(inner.dims, repeated));
        if (!combiner || inner.dims.length === x.dims.length || copies === 0) return false;
        const scales = repeated.length > 0 && !isIdempotent(combiner);
        if (scales && (combiner !== "add" || !canCount(root, copies))) return false;
        if (scales && !inner.hasOneUse && !isUniform(inner)) return false;

        const terms = scales ? b.mul(x, b.splat(x.shape, copies)) : x;
        const reduced = range(varying.length).filter((d) => root.attrs.dimensions.includes(at(varying, d)));
        const places = varying
          .filter((d) => !root.attrs.dimensions.includes(d))
          .map((d) => afterDropping(d, root.attrs.dimensions));
        return isAscending(places) && b.broadcastInDim(reduceLike(b, root, terms, init, reduced), root.dims, places);
      },
    ),
  ];
}

/** Whether `count` is a number of this type, roughly at least. A sum of preds does not count. */
export function canCount(instr: Instruction, count: number): boolean {
  if (ofDiscrete(instr)) return !ofPreds(instr) && Number.isSafeInteger(count);
  return ofReals(instr) && Math.abs(roundedTo(instr.type, count) - count) <= count / 256;
}

const exact = [
  rule(
    "reduce-one-element",
    anyOp("reduce").where(({ operands, attrs }) => product(pick(at(operands, 0).dims, attrs.dimensions)) === 1),
    combineOnce,
  ),
  rule(
    "window-of-one-element",
    anyOp("reduce-window").where(({ attrs }) =>
      attrs.window.every((each) => each.size === 1 && each.stride === 1 && isUnpadded(each)),
    ),
    combineOnce,
  ),
  // The elements are met in the same order.
  rule(
    "reduce-of-reshape",
    op("reduce", op("reshape", "x").as("inner"), "init").where(keepsType),
    ({ root, inner, x, init }, b) => {
      const origins = survivors(inner.dims, x.dims);
      const kept = complete(keptBy(root).map((d) => origins[d]));
      return kept && !x.dims.includes(0) && reduceLike(b, root, x, init, others(x.dims.length, kept));
    },
  ),
  rule(
    "reduce-drops-units",
    op("reshape", op("reduce", "x", "init").where(usedOnce).where(keepsType).as("inner")),
    ({ root, inner, x, init }, b) => {
      const kept = complete(survivors(root.dims, inner.dims));
      return (
        kept &&
        !root.dims.includes(0) &&
        reduceLike(b, inner, x, init, others(x.dims.length, pick(keptBy(inner), kept)))
      );
    },
  ),
  rule(
    "window-of-whole-dimensions",
    op("reshape", op("reduce-window", "x", "init").where(usedOnce).where(keepsType).as("inner")),
    ({ root, inner, x, init }, b) => {
      const { window } = inner.attrs;
      const whole = range(window.length).filter((d) => at(window, d).size === x.dims[d]);
      const isReduce = window.every(
        (each, d) =>
          isUnpadded(each) &&
          each.windowDilation === 1 &&
          !each.reversed &&
          (whole.includes(d) || (each.size === 1 && each.stride === 1)),
      );
      return isReduce && b.reshape(reduceLike(b, inner, x, init, whole), root.dims);
    },
  ),
  // The last of a running sum is the whole sum.
  rule(
    "last-of-scan",
    op("slice", op("reduce-window", "x", "init").where(usedOnce).where(keepsType).as("inner")),
    ({ root, inner, x, init }, b) => {
      const { window } = inner.attrs;
      const isPointwise = (each: WindowDimension): boolean => each.size === 1 && each.stride === 1 && isUnpadded(each);
      const scanned = range(window.length).filter((d) => !isPointwise(at(window, d)));
      const seesAll = (d: number): boolean => {
        const { size, stride, padLow, baseDilation, windowDilation, reversed } = at(window, d);
        const isDense = baseDilation === 1 && windowDilation === 1 && !reversed;
        return isDense && root.dims[d] === 1 && size === x.dims[d] && at(root.attrs.slice, d).start * stride === padLow;
      };
      if (!scanned.every(seesAll)) return false;
      const slice = root.attrs.slice.map((each, d) => (scanned.includes(d) ? span(0, at(x.dims, d)) : each));
      return scanned.length > 0 && b.reshape(reduceLike(b, inner, sliceOf(b, x, slice), init, scanned), root.dims);
    },
  ),
  ...regroupings("orderless", isOrderFree),

  rule("window-of-uniform", op("reduce-window", UNIFORM.as("x"), "init").where(keepsType), ({ root, x, init }, b) => {
    const { window, to_apply } = root.attrs;
    if (window.length === 0 || !window.every(isUnpadded) || to_apply.hasSideEffect) return false;
    const sizes = window.map(({ size }) => size);
    const taps = resized(b, x, sizes);
    return b.broadcast(reduceLike(b, root, taps, init, range(window.length)), root.dims);
  }),
  rule(
    "window-of-pad",
    op("reduce-window", op("pad", "x", "fill").as("pad"), "init"),
    ({ root, pad, x, fill, init }) => {
      const combiner = combinerAt(root);
      const window = complete(root.attrs.window.map((each, d) => absorbPadding(each, at(pad.attrs.padding, d))));
      const isUnseen = combiner && ofReals(root) && isIdentityOf(combiner, fill) && sameValue(fill, init);
      return (
        isUnseen && window && !x.dims.includes(0) && root.parent.clone(root, { operands: [x, init], attrs: { window } })
      );
    },
  ),
];

const inexact = regroupings("float", (combiner, root) => !isOrderFree(combiner, root));

export const reductions: Topic = { exact, inexact };
