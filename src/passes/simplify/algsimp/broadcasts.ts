// Broadcasts and iotas. They move toward the result, so that work is done on the smallest array that will do.
import type { Emit } from "../../../ir/computation.js";
import { isComplex } from "../../../ir/element-type.js";
import { broadcastTo, reshapeTo, splat } from "../../../ir/emit.js";
import { operandsOf, type Instruction } from "../../../ir/instruction.js";
import { at, invert, isAscending, pick, product, sameList } from "../../../ir/lists.js";
import { arrayShape, elementCount } from "../../../ir/shape.js";
import { rule } from "../../../rewrite/rule.js";
import { applyTo, sliceOf, takesAll, transposeOf } from "./build.js";
import { hasWholeNumbers } from "./conversions.js";
import { complete, survivors } from "./dimensions.js";
import { anyOp, elementwiseOn, isPlain, op, type Topic } from "./match.js";
import { filled, isUniform, resized, sourceOf } from "./uniform.js";

const BROADCAST = op("broadcast", "x").as("inner");
const isSpread = (instr: Instruction): boolean => instr.opcode === "broadcast" || isUniform(instr);
const ON_BROADCASTS = elementwiseOn(({ opcode }) => opcode === "broadcast").where((instr) =>
  operandsOf(instr).every(isSpread),
);
const IOTA = anyOp("iota").as("iota");
const SPREAD = filled((instr) => instr.dims.length > 0 && isUniform(instr)).as("uniform");

const iotaLike = (emit: Emit, like: Instruction, iota_dimension: number): Instruction =>
  emit("iota", [], { iota_dimension }, arrayShape(like.type, like.dims));

/** f(broadcast a, broadcast b) = broadcast f(a, b), where all vary along the same dimensions or along none. */
function sinkBroadcasts({ root }: { root: Instruction }, emit: Emit): Instruction | undefined {
  if (root.dims.length === 0) return undefined;
  let dimensions: readonly number[] = [];
  for (const operand of operandsOf(root)) {
    if (isUniform(operand)) continue;
    if (operand.opcode !== "broadcast" || !isPlain(operand)) return undefined;
    if (dimensions.length > 0 && !sameList(dimensions, operand.attrs.dimensions)) return undefined;
    ({ dimensions } = operand.attrs);
  }
  const dims = pick(root.dims, dimensions);
  if (product(dims) >= elementCount(root.shape) && dimensions.length > 0) return undefined;
  const operands = operandsOf(root).map((operand) =>
    isUniform(operand) ? resized(emit, operand, dims) : sourceOf(operand),
  );
  return broadcastTo(emit, applyTo(root, operands, dims), root.dims, dimensions);
}

const exact = [
  rule("merge-broadcasts", op("broadcast", BROADCAST), ({ root, inner, x }, emit) =>
    broadcastTo(emit, x, root.dims, pick(root.attrs.dimensions, inner.attrs.dimensions)),
  ),
  rule("broadcast-adds-nothing", op("broadcast", "x"), ({ root, x }, emit) => {
    if (elementCount(x.shape) !== elementCount(root.shape) || x.dims.includes(0)) return false;
    const { dimensions } = root.attrs;
    if (isAscending(dimensions)) return reshapeTo(emit, x, root.dims);
    return x.dims.length === root.dims.length && transposeOf(emit, x, invert(dimensions));
  }),
  rule("broadcast-of-reshape", op("broadcast", op("reshape", "x").as("inner")), ({ root, inner, x }, emit) => {
    const kept = complete(survivors(x.dims, inner.dims));
    return kept && broadcastTo(emit, x, root.dims, pick(root.attrs.dimensions, kept));
  }),
  rule(
    "rearrange-uniform",
    op(["reshape", "transpose", "reverse", "slice", "broadcast"], SPREAD),
    ({ root, uniform }, emit) => resized(emit, uniform, root.dims),
  ),
  rule("reshape-of-broadcast", op("reshape", BROADCAST), ({ root, inner, x }, emit) => {
    const places = survivors(inner.dims, root.dims);
    const varying = inner.attrs.dimensions.filter((d) => inner.dims[d] !== 1 || places[d] !== undefined);
    const dimensions = complete(varying.map((d) => places[d]));
    if (!dimensions || (varying.length < x.dims.length && !inner.hasOneUse)) return false;
    return broadcastTo(emit, reshapeTo(emit, x, pick(inner.dims, varying)), root.dims, dimensions);
  }),
  rule("transpose-of-broadcast", op("transpose", BROADCAST), ({ root, inner, x }, emit) => {
    const dimensions = pick(invert(root.attrs.dimensions), inner.attrs.dimensions);
    return isAscending(dimensions) && broadcastTo(emit, x, root.dims, dimensions);
  }),
  rule(
    "reverse-of-broadcast",
    op("reverse", BROADCAST),
    ({ root, inner }) => root.attrs.dimensions.every((d) => !inner.attrs.dimensions.includes(d)) && inner,
  ),
  rule("slice-of-broadcast", op("slice", BROADCAST), ({ root, inner, x }, emit) => {
    const { dimensions } = inner.attrs;
    const slice = pick(root.attrs.slice, dimensions);
    const addsNothing = inner.hasOneUse || slice.every((each, d) => takesAll(each, x.dims[d]));
    const spreads = product(pick(root.dims, dimensions)) < elementCount(root.shape);
    return (addsNothing || !spreads) && broadcastTo(emit, sliceOf(emit, x, slice), root.dims, dimensions);
  }),
  rule(
    "bitcast-convert-of-broadcast",
    op("bitcast-convert", BROADCAST),
    ({ root, inner, x }, emit) =>
      sameList(root.dims, inner.dims) &&
      broadcastTo(emit, applyTo(root, [x], x.dims), root.dims, inner.attrs.dimensions),
  ),
  rule("sink-broadcasts", ON_BROADCASTS, sinkBroadcasts),

  rule(
    "iota-of-one",
    anyOp("iota"),
    ({ root }, emit) => root.dims[root.attrs.iota_dimension] === 1 && splat(emit, root.shape, 0),
  ),
  rule("broadcast-of-iota", op("broadcast", IOTA), ({ root, iota }, emit) =>
    iotaLike(emit, root, at(root.attrs.dimensions, iota.attrs.iota_dimension)),
  ),
  rule("reshape-of-iota", op("reshape", IOTA), ({ root, iota }, emit) => {
    const place = survivors(iota.dims, root.dims)[iota.attrs.iota_dimension];
    return place !== undefined && iotaLike(emit, root, place);
  }),
  rule("transpose-of-iota", op("transpose", IOTA), ({ root, iota }, emit) =>
    iotaLike(emit, root, root.attrs.dimensions.indexOf(iota.attrs.iota_dimension)),
  ),
  rule("slice-of-iota", op("slice", IOTA), ({ root, iota }, emit) => {
    const axis = iota.attrs.iota_dimension;
    const { start, stride } = at(root.attrs.slice, axis);
    if (root.dims[axis] === 1) return splat(emit, root.shape, start);
    return start === 0 && stride === 1 && iotaLike(emit, root, axis);
  }),
  rule("convert-of-iota", op("convert", IOTA), ({ root, iota }, emit) => {
    const last = BigInt(at(iota.dims, iota.attrs.iota_dimension) - 1);
    const fits = [iota.type, root.type].every(
      (type) => type !== "pred" && !isComplex(type) && hasWholeNumbers(type, 0n, last),
    );
    return fits && iotaLike(emit, root, iota.attrs.iota_dimension);
  }),
];

export const broadcasts: Topic = { exact, inexact: [] };
