// Slices and pads.
import {
  anyOp,
  at,
  Builder,
  op,
  product,
  rule,
  sameList,
  type Instruction,
  type PaddingDimension,
  type SliceDimension,
} from "../../../toolkit/index.js";
import { sliceOf, span, takesAll } from "./build.js";
import { complete, survivors } from "./dimensions.js";
import { keepsDims, usedOnce, type Topic } from "./match.js";
import { resized, sameValue, UNIFORM } from "./uniform.js";

/** `count` elements from `start` on, `stride` apart. */
const strided = (start: number, count: number, stride: number): SliceDimension =>
  count <= 1 ? span(count === 0 ? 0 : start, count) : { start, limit: start + (count - 1) * stride + 1, stride };

/** Interior padding needs two elements to stand between. */
const gapsIn = ({ interior }: PaddingDimension, size: number | undefined): number => ((size ?? 0) > 1 ? interior : 0);

interface SliceOfPad {
  readonly root: Instruction<"slice">;
  readonly pad: Instruction<"pad">;
  readonly x: Instruction;
  readonly fill: Instruction;
}

/** Keeps just the padding, just the array, or the whole array with less padding. */
function sliceOfPad({ root, pad, x, fill }: SliceOfPad, b: Builder): Instruction | undefined {
  const axes = root.attrs.slice.map(({ start, stride }, d) => {
    const padding = at(pad.attrs.padding, d);
    const size = at(x.dims, d);
    const count = at(root.dims, d);
    const step = gapsIn(padding, size) + 1;
    // Positions are counted from the array's first element.
    const first = start - padding.low;
    const last = start - padding.low + (count - 1) * stride;
    const end = (size - 1) * step;
    const keepsPhase = count === 1 || stride % step === 0;
    return {
      missesArray: last < 0 || first > end || (keepsPhase && first % step !== 0),
      inside: first >= 0 && last <= end && keepsPhase ? strided(first / step, count, stride / step) : undefined,
      around:
        stride === 1 && first <= 0 && last >= end
          ? { low: 0 - first, high: last - end, interior: step - 1 }
          : undefined,
    };
  });
  if (axes.some((axis) => axis.missesArray)) return b.broadcast(fill, root.dims);
  const slice = complete(axes.map((axis) => axis.inside));
  const padding = complete(axes.map((axis) => axis.around));
  return slice ? sliceOf(b, x, slice) : padding && b.emit("pad", [x, fill], { padding });
}

/** `cut`, a slice of a reshape of `x`, as a reshape of a slice, if the reshape keeps each dimension that is cut. */
function sliceFirst(b: Builder, cut: Instruction<"slice">, x: Instruction): Instruction | undefined {
  const { dims } = cut.operands[0];
  const { slice } = cut.attrs;
  const places = survivors(x.dims, dims);
  if (!slice.every((each, d) => takesAll(each, dims[d]) || places.includes(d))) return undefined;
  const earlier = places.map((place, d) => (place === undefined ? span(0, at(x.dims, d)) : at(slice, place)));
  return b.reshape(sliceOf(b, x, earlier), cut.dims);
}

const exact = [
  // A run of leading rows is one stretch of elements in any dimensions.
  rule(
    "rows-through-reshapes",
    op("reshape", op("slice", op("reshape", "x").as("flat")).as("part")),
    ({ root, part, flat, x }, b) => {
      const [rows, ...rest] = part.attrs.slice;
      const row = x.dims.slice(1);
      if (rows?.stride !== 1 || !rest.every((each, d) => takesAll(each, flat.dims[d + 1]))) return false;
      if (x.dims.length === 0 || root.dims.length !== x.dims.length || !sameList(root.dims.slice(1), row)) return false;
      const first = (rows.start * product(flat.dims.slice(1))) / product(row);
      const slice = root.dims.map((size, d) => span(d === 0 ? first : 0, size));
      return Number.isInteger(first) && sliceOf(b, x, slice);
    },
  ),
  rule("slice-all", op("slice", "x").where(keepsDims), ({ x }) => x),
  rule("merge-slices", op("slice", op("slice", "x").as("inner")), ({ root, inner, x }, b) => {
    const slice = root.attrs.slice.map(({ start, stride }, d) => {
      const base = at(inner.attrs.slice, d);
      return strided(base.start + start * base.stride, at(root.dims, d), stride * base.stride);
    });
    return sliceOf(b, x, slice);
  }),
  rule("slice-of-pad", op("slice", op("pad", "x", "fill").as("pad")), sliceOfPad),
  rule("slice-of-reverse", op("slice", op("reverse", "x").as("inner")), ({ root, inner, x }, b) => {
    const dimensions = inner.attrs.dimensions.filter((d) => at(root.dims, d) > 1);
    if (dimensions.length > 0 && !inner.hasOneUse) return false;
    const slice = root.attrs.slice.map((each, d) => {
      const last = each.start + (at(root.dims, d) - 1) * each.stride;
      return inner.attrs.dimensions.includes(d)
        ? strided(at(x.dims, d) - 1 - last, at(root.dims, d), each.stride)
        : each;
    });
    return b.emit("reverse", [sliceOf(b, x, slice)], { dimensions });
  }),
  // Slicing first brings two slices, or two reshapes, together.
  rule("slice-across-reshape", op("slice", op("reshape", anyOp("slice").as("x")).where(usedOnce)), ({ root, x }, b) =>
    sliceFirst(b, root, x),
  ),
  rule(
    "reshape-across-slice",
    op("reshape", op("slice", op("reshape", "x").where(usedOnce)).where(usedOnce).as("cut")),
    ({ root, cut, x }, b) => {
      const result = sliceFirst(b, cut, x);
      return result && b.reshape(result, root.dims);
    },
  ),

  rule("pad-only-crops", op("pad", "x", "fill"), ({ root, x }, b) => {
    const { padding } = root.attrs;
    const crops = padding.every((each, d) => each.low <= 0 && each.high <= 0 && gapsIn(each, x.dims[d]) === 0);
    if (!crops) return false;
    const slice = padding.map(({ low }, d) => span(0 - low, at(root.dims, d)));
    return sliceOf(b, x, slice);
  }),
  rule(
    "pad-with-own-value",
    op("pad", UNIFORM.as("x"), "fill"),
    ({ root, x, fill }, b) => sameValue(x, fill) && resized(b, x, root.dims),
  ),
  rule(
    "merge-pads",
    op("pad", op("pad", "x", "innerFill").as("inner"), "fill"),
    ({ root, inner, x, fill, innerFill }, b) => {
      const padding = complete(
        root.attrs.padding.map(({ low, high, interior }, d) => {
          const first = at(inner.attrs.padding, d);
          // What the first pad crops must not come back.
          if (first.low < 0 || first.high < 0 || x.dims[d] === 0) return undefined;
          const step = interior + 1;
          return {
            low: low + first.low * step,
            high: high + first.high * step,
            interior: (first.interior + 1) * step - 1,
          };
        }),
      );
      return padding && sameValue(fill, innerFill) && b.emit("pad", [x, fill], { padding });
    },
  ),
];

export const slices: Topic = { exact, inexact: [] };
