// Reshapes, transposes and reversals.
import { at, isAscending, op, pick, range, rule } from "../../../toolkit/index.js";
import { transposeOf } from "./build.js";
import { complete, keepsOrder, survivors } from "./dimensions.js";
import { keepsDims, usedOnce, type Topic } from "./match.js";

export const reshapeMerges = [
  rule("reshape-to-same", op("reshape", "x").where(keepsDims), ({ x }) => x),
  rule("merge-reshapes", op("reshape", op("reshape", "x")), ({ root, x }, b) => b.reshape(x, root.dims)),
];

const exact = [
  ...reshapeMerges,
  rule(
    "transpose-is-reshape",
    op("transpose", "x"),
    ({ root, x }, b) => keepsOrder(x.dims, root.attrs.dimensions) && b.reshape(x, root.dims),
  ),
  rule("merge-transposes", op("transpose", op("transpose", "x").as("inner")), ({ root, inner, x }, b) =>
    transposeOf(b, x, pick(inner.attrs.dimensions, root.attrs.dimensions)),
  ),
  // Dimensions of size 1 that come and go do not keep two transposes apart.
  rule(
    "merge-transposes-across-reshape",
    op("transpose", op("reshape", op("transpose", "x").as("inner")).where(usedOnce).as("between")),
    ({ root, between, inner, x }, b) => {
      const origins = survivors(between.dims, inner.dims);
      const moved = complete(root.attrs.dimensions.filter((d) => between.dims[d] !== 1).map((d) => origins[d]));
      if (!moved || !(inner.hasOneUse || isAscending(pick(inner.attrs.dimensions, moved)))) return false;
      const units = range(x.dims.length).filter((d) => x.dims[d] === 1);
      return b.reshape(transposeOf(b, x, [...units, ...pick(inner.attrs.dimensions, moved)]), root.dims);
    },
  ),
  rule(
    "reverse-nothing",
    op("reverse", "x"),
    ({ root, x }) => root.attrs.dimensions.every((d) => at(x.dims, d) <= 1) && x,
  ),
  rule("merge-reverses", op("reverse", op("reverse", "x").as("inner")), ({ root, inner, x }, b) => {
    const flipsOnce = (d: number): boolean => root.attrs.dimensions.includes(d) !== inner.attrs.dimensions.includes(d);
    return b.emit("reverse", [x], { dimensions: range(x.dims.length).filter(flipsOnce) });
  }),
];

export const reshapes: Topic = { exact, inexact: [] };
