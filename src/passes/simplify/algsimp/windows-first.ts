// Ops that see only a part of an array, moved ahead of work on the whole of it.
import {
  at,
  Builder,
  factorsOf,
  invert,
  op,
  pick,
  rule,
  sameList,
  type Factor,
  type Instruction,
  type PaddingDimension,
} from "../../../toolkit/index.js";
import { sliceOf } from "./build.js";
import { survivors } from "./dimensions.js";
import { READ, WRITE } from "./indexing.js";
import { isPlain, usedOnce, type Topic } from "./match.js";
import { isUniform, resized } from "./uniform.js";

const NO_PADDING: PaddingDimension = { low: 0, high: 0, interior: 0 };
const adds = ({ low, high, interior }: PaddingDimension): boolean => low !== 0 || high !== 0 || interior !== 0;
const PAD = op("pad", "x", "fill").where(usedOnce).as("pad");

/** The gather of a padded `x` as the padded gather of `x`, if it only hands on the dimensions that are padded. */
function gatherFirst(
  b: Builder,
  gather: Instruction<"gather">,
  x: Instruction,
  fill: Instruction,
  padding: readonly PaddingDimension[],
): Instruction | undefined {
  const factors = factorsOf(gather);
  // A gather splits no dimension, so each has one factor.
  const [ofInput = [], ofIndices = []] = factors?.operands.map((each) => each.flat()) ?? [];
  const ofResult = factors?.results.flat(2) ?? [];
  const canMove = (each: PaddingDimension, d: number): boolean =>
    ofInput[d]?.kind === "parallel" && ofResult.includes(at(ofInput, d)) && each.low >= 0 && each.high >= 0;
  if (x.dims.includes(0) || gather.dims.includes(0)) return undefined;
  if (!padding.every((each, d) => !adds(each) || canMove(each, d))) return undefined;

  const paddingOf = (factor: Factor): PaddingDimension => padding[ofInput.indexOf(factor)] ?? NO_PADDING;
  const [, indices] = gather.operands;
  const inside = ofIndices.map(paddingOf).map(({ low, high, interior }, d) => ({
    start: low,
    limit: at(indices.dims, d) - high,
    stride: interior + 1,
  }));
  const slice_sizes = gather.attrs.slice_sizes.map((size, d) => Math.min(size, at(x.dims, d)));
  const gathered = b.emit("gather", [x, sliceOf(b, indices, inside)], { ...gather.attrs, slice_sizes });
  return b.emit("pad", [gathered, fill], { padding: ofResult.map(paddingOf) });
}

const exact = [
  rule("gather-of-pad", op("gather", PAD, "indices"), ({ root, pad, x, fill }, b) =>
    gatherFirst(b, root, x, fill, pad.attrs.padding),
  ),
  rule(
    "gather-of-reshaped-pad",
    op("gather", op("reshape", PAD).where(usedOnce).as("input"), "indices"),
    ({ root, input, pad, x, fill }, b) => {
      const origins = survivors(input.dims, pad.dims);
      if (!pad.attrs.padding.every((each, d) => !adds(each) || origins.includes(d))) return false;
      const dims = origins.map((origin, d) => (origin === undefined ? at(input.dims, d) : at(x.dims, origin)));
      const padding = origins.map((origin) => (origin === undefined ? NO_PADDING : at(pad.attrs.padding, origin)));
      return gatherFirst(b, root, b.reshape(x, dims), fill, padding);
    },
  ),
  rule("read-of-transpose", READ, ({ root }, b) => {
    const [turned, ...starts] = root.operands;
    if (turned.opcode !== "transpose" || !turned.hasOneUse || !isPlain(turned)) return false;
    const back = invert(turned.attrs.dimensions);
    const window = b.dynamicSlice(turned.operands[0], pick(starts, back), pick(root.dims, back));
    return b.transpose(window, turned.attrs.dimensions);
  }),
  // Only dimensions of size 1 come and go.
  rule("reshape-of-sparse-write", op("reshape", WRITE.where(usedOnce).as("write")), ({ root, write }, b) => {
    const [fill, update, ...starts] = write.operands;
    const origins = survivors(root.dims, write.dims);
    const [first] = starts;
    if (!first || !isUniform(fill) || !fill.hasOneUse) return false;
    if (origins.some((origin, d) => origin === undefined && root.dims[d] !== 1)) return false;
    const sizes = origins.map((origin) => (origin === undefined ? 1 : at(update.dims, origin)));
    const corner = origins.map((origin) => (origin === undefined ? b.scalar(first.type, 0) : at(starts, origin)));
    return b.dynamicUpdateSlice(resized(b, fill, root.dims), b.reshape(update, sizes), corner);
  }),
  rule("select-of-write", op("select", "p", WRITE.where(usedOnce).as("write"), "x"), ({ p, write, x }, b) => {
    const [written, update, ...starts] = write.operands;
    if (written !== x || !sameList(p.dims, x.dims)) return false;
    const windowOf = (whole: Instruction): Instruction => b.dynamicSlice(whole, starts, update.dims);
    return b.dynamicUpdateSlice(x, b.select(windowOf(p), update, windowOf(x)), starts);
  }),
];

export const windowsFirst: Topic = { exact, inexact: [] };
