// Broadcasts and iotas. They move toward the result, so that work is done on the smallest array that will do.
import {
  anyOp,
  arrayShape,
  at,
  Builder,
  elementCount,
  hasWholeNumbers,
  invert,
  isAscending,
  isComplex,
  op,
  operandsOf,
  pick,
  product,
  rule,
  sameList,
  sourceOf,
  type Instruction,
} from "../../../toolkit/index.js";
import { sliceOf, takesAll, transposeOf } from "./build.js";
import { complete, survivors } from "./dimensions.js";
import { elementwiseOn, isPlain, keepsCount, type Topic } from "./match.js";
import { filled, isUniform, resized } from "./uniform.js";

const BROADCAST = op("broadcast", "x").as("inner");
const isSpread = (instr: Instruction): boolean => instr.opcode === "broadcast" || isUniform(instr);
const ON_BROADCASTS = elementwiseOn(({ opcode }) => opcode === "broadcast").where((instr) =>
  operandsOf(instr).every(isSpread),
);
const IOTA = anyOp("iota").as("iota");
const SPREAD = filled((instr) => instr.dims.length > 0 && isUniform(instr)).as("uniform");

const iotaLike = (b: Builder, like: Instruction, iota_dimension: number): Instruction =>
  b.emit("iota", [], { iota_dimension }, arrayShape(like.type, like.dims));

/** f(broadcast a, broadcast b) = broadcast f(a, b), where all vary along the same dimensions or along none. */
function sinkBroadcasts({ root }: { root: Instruction }, b: Builder): Instruction | undefined {
  if (root.dims.length === 0) return undefined;
  let dimensions: readonly number[] = [];
  for (const operand of operandsOf(root)) {
    if (isUniform(operand)) continue;
    if (operand.opcode !== "broadcast" || !isPlain(operand)) return undefined;
    if (dimensions.length > 0 && !sameList(dimensions, operand.attrs.dimensions)) return undefined;
    dimensions = operand.attrs.dimensions;
  }
  const dims = pick(root.dims, dimensions);
  if (product(dims) >= elementCount(root.shape) && dimensions.length > 0) return undefined;
  const operands = operandsOf(root).map((operand) =>
    isUniform(operand) ? resized(b, operand, dims) : sourceOf(operand),
  );
  return b.broadcastInDim(b.like(root, operands, dims), root.dims, dimensions);
}

const exact = [
  rule("merge-broadcasts", op("broadcast", BROADCAST), ({ root, inner, x }, b) =>
    b.broadcastInDim(x, root.dims, pick(root.attrs.dimensions, inner.attrs.dimensions)),
  ),
  rule("broadcast-adds-nothing", op("broadcast", "x").where(keepsCount), ({ root, x }, b) => {
    if (x.dims.includes(0)) return false;
    const { dimensions } = root.attrs;
    if (isAscending(dimensions)) return b.reshape(x, root.dims);
    return x.dims.length === root.dims.length && transposeOf(b, x, invert(dimensions));
  }),
  rule("broadcast-of-reshape", op("broadcast", op("reshape", "x").as("inner")), ({ root, inner, x }, b) => {
    const kept = complete(survivors(x.dims, inner.dims));
    return kept && b.broadcastInDim(x, root.dims, pick(root.attrs.dimensions, kept));
  }),
  rule(
    "rearrange-uniform",
    op(["reshape", "transpose", "reverse", "slice", "broadcast"], SPREAD),
    ({ root, uniform }, b) => resized(b, uniform, root.dims),
  ),
  rule("reshape-of-broadcast", op("reshape", BROADCAST), ({ root, inner, x }, b) => {
    const places = survivors(inner.dims, root.dims);
    const varying = inner.attrs.dimensions.filter((d) => inner.dims[d] !== 1 || places[d] !== undefined);
    const dimensions = complete(varying.map((d) => places[d]));
    if (!dimensions || (varying.length < x.dims.length && !inner.hasOneUse)) return false;
    return b.broadcastInDim(b.reshape(x, pick(inner.dims, varying)), root.dims, dimensions);
  }),
  rule("transpose-of-broadcast", op("transpose", BROADCAST), ({ root, inner, x }, b) => {
    const dimensions = pick(invert(root.attrs.dimensions), inner.attrs.dimensions);
    return isAscending(dimensions) && b.broadcastInDim(x, root.dims, dimensions);
  }),
  rule(
    "reverse-of-broadcast",
    op("reverse", BROADCAST),
    ({ root, inner }) => root.attrs.dimensions.every((d) => !inner.attrs.dimensions.includes(d)) && inner,
  ),
  rule("slice-of-broadcast", op("slice", BROADCAST), ({ root, inner, x }, b) => {
    const { dimensions } = inner.attrs;
    const slice = pick(root.attrs.slice, dimensions);
    const addsNothing = inner.hasOneUse || slice.every((each, d) => takesAll(each, x.dims[d]));
    const spreads = product(pick(root.dims, dimensions)) < elementCount(root.shape);
    return (addsNothing || !spreads) && b.broadcastInDim(sliceOf(b, x, slice), root.dims, dimensions);
  }),
  rule(
    "bitcast-convert-of-broadcast",
    op("bitcast-convert", BROADCAST),
    ({ root, inner, x }, b) =>
      sameList(root.dims, inner.dims) && b.broadcastInDim(b.like(root, [x], x.dims), root.dims, inner.attrs.dimensions),
  ),
  rule("sink-broadcasts", ON_BROADCASTS, sinkBroadcasts),

  rule(
    "iota-of-one",
    anyOp("iota"),
    ({ root }, b) => root.dims[root.attrs.iota_dimension] === 1 && b.splat(root.shape, 0),
  ),
  rule("broadcast-of-iota", op("broadcast", IOTA), ({ root, iota }, b) =>
    iotaLike(b, root, at(root.attrs.dimensions, iota.attrs.iota_dimension)),
  ),
  rule("reshape-of-iota", op("reshape", IOTA), ({ root, iota }, b) => {
    const place = survivors(iota.dims, root.dims)[iota.attrs.iota_dimension];
    return place !== undefined && iotaLike(b, root, place);
  }),
  rule("transpose-of-iota", op("transpose", IOTA), ({ root, iota }, b) =>
    iotaLike(b, root, root.attrs.dimensions.indexOf(iota.attrs.iota_dimension)),
  ),
  rule("slice-of-iota", op("slice", IOTA), ({ root, iota }, b) => {
    const axis = iota.attrs.iota_dimension;
    const { start, stride } = at(root.attrs.slice, axis);
    if (root.dims[axis] === 1) return b.splat(root.shape, start);
    return start === 0 && stride === 1 && iotaLike(b, root, axis);
  }),
  rule("convert-of-iota", op("convert", IOTA), ({ root, iota }, b) => {
    const last = BigInt(at(iota.dims, iota.attrs.iota_dimension) - 1);
    const fits = [iota.type, root.type].every(
      (type) => type !== "pred" && !isComplex(type) && hasWholeNumbers(type, 0n, last),
    );
    return fits && iotaLike(b, root, iota.attrs.iota_dimension);
  }),
];

export const broadcasts: Topic = { exact, inexact: [] };
