// Constants, and the ops that rearrange elements. A `dynamic_` op with a static result is the plain op.
import type { PaddingDimension, SliceDimension } from "../../../../ir/attributes.js";
import { ensure } from "../../../../ir/error.js";
import type { Instruction } from "../../../../ir/instruction.js";
import { at, range, sameList } from "../../../../ir/lists.js";
import { arrayShape, elementCount, isDynamic } from "../../../../ir/shape.js";
import { readSliceDimension } from "../../../../parser/attributes.js";
import { constantIn } from "../body.js";
import type { Lowerings, Site } from "../site.js";

/** One value for all is a broadcast, so that it takes no room. */
function constant(site: Site): Instruction {
  const { array, body } = site;
  ensure(!isDynamic(array), () => "a constant needs a static shape");
  const literal = site.attributes.need("value").literal(array);
  const stored = body.add("constant", [], { literal }, literal?.shape ?? array);
  return stored.dims.length === array.dims.length ? stored : site.emit("broadcast", { dimensions: [] }, [stored]);
}

function broadcastInDim(site: Site): Instruction {
  const x = site.operand(0);
  const dimensions = site.attributes.need("broadcast_dimensions").integers();
  const { dims } = site.array;
  const stretches = x.dims.some((size, d) => size !== dims[dimensions[d] ?? -1]);
  return stretches ? site.b.broadcastInDim(x, dims, dimensions) : site.emit("broadcast", { dimensions }, [x]);
}

function ensureSameLength(first: readonly number[], ...others: (readonly number[])[]): void {
  ensure(
    others.every(({ length }) => length === first.length),
    () => "its lists of numbers must be of one length",
  );
}

function slices(starts: number[], limits: number[], strides: number[]): SliceDimension[] {
  ensureSameLength(starts, limits, strides);
  return starts.map((start, d) => ({ start, limit: at(limits, d), stride: at(strides, d) }));
}

function slice(site: Site): Instruction {
  const { attributes } = site;
  const ranges = attributes.get("ranges")?.read((cursor) => cursor.list("[", "]", () => readSliceDimension(cursor)));
  const list = (name: string): number[] => attributes.need(name).integers();
  return site.emit("slice", { slice: ranges ?? slices(list("start_indices"), list("limit_indices"), list("strides")) });
}

function realDynamicSlice(site: Site): Instruction {
  const { b, array } = site;
  const x = site.operand(0);
  const starts = site.operand(1);
  const strides = site.integersAt(3);
  if (constantIn(starts) && constantIn(site.operand(2))) {
    return site.emit("slice", { slice: slices(site.integersAt(1), site.integersAt(2), strides) }, [x]);
  }
  ensure(!isDynamic(array), () => "HLO needs the size of a slice to be static");
  ensureSameLength(array.dims, strides);
  const spans = array.dims.map((size, d) => (size === 0 ? 0 : (size - 1) * at(strides, d) + 1));
  const scalars = range(spans.length).map((d) => b.reshape(b.sliceInDim(starts, d, d + 1), []));
  return b.slice(
    b.dynamicSlice(x, scalars, spans),
    spans.map(() => 0),
    spans,
    strides,
  );
}

function pad(site: Site, lows: number[], highs: number[], interiors: number[]): Instruction {
  ensureSameLength(lows, highs, interiors);
  const padding = lows.map((low, d): PaddingDimension => ({ low, high: at(highs, d), interior: at(interiors, d) }));
  const x = site.operand(0);
  // HLO text cannot spell the padding of a scalar.
  return x.dims.length + padding.length === 0 ? x : site.emit("pad", { padding }, [x, site.operand(1)]);
}

function dynamicReshape(site: Site): Instruction {
  const { b, array } = site;
  const x = site.operand(0);
  if (!isDynamic(array) && elementCount(x.shape) === elementCount(array)) return site.emit("reshape", {}, [x]);
  const sizes = b.convert(site.operand(1), "s32");
  const scalars = array.dims.map((_, d) => b.reshape(b.sliceInDim(sizes, d, d + 1), []));
  return site.emit("dynamic-reshape", {}, [x, ...scalars]);
}

const iota = (site: Site): Instruction =>
  site.emit("iota", { iota_dimension: site.attributes.need("iota_dimension").integer() }, []);
export const oneDimension = ({ attributes }: Site, name = "dimension"): { dimensions: number[] } => ({
  dimensions: [attributes.need(name).integer()],
});

/** Where the shape is an operand, the result's type must agree with it. */
function withStaticShape(site: Site, index: number): Site {
  const { dims } = site.array;
  ensure(!isDynamic(site.array), () => "HLO needs its result to have a static shape");
  const given = constantIn(site.operand(index)) ? site.integersAt(index) : dims;
  ensure(sameList(given, dims), () => `the result must have the dimensions [${given.join()}]`);
  return site;
}

export const movementOps: Lowerings = {
  constant,
  "arith.constant": constant,
  "chlo.constant": constant,
  "sdy.constant": constant,
  iota,
  dynamic_iota: (site) => iota(withStaticShape(site, 0)),
  broadcast_in_dim: broadcastInDim,
  dynamic_broadcast_in_dim: (site) => broadcastInDim(withStaticShape(site, 1)),
  broadcast(site) {
    const rank = site.array.dims.length;
    return site.emit("broadcast", { dimensions: range(site.attributes.integers("broadcast_sizes").length, rank) });
  },
  dynamic_reshape: dynamicReshape,
  transpose: (site) => site.emit("transpose", { dimensions: site.attributes.need("permutation").integers() }),
  reverse: (site) => site.emit("reverse", { dimensions: site.attributes.need("dimensions").integers() }),
  slice,
  real_dynamic_slice: realDynamicSlice,
  dynamic_slice(site) {
    const dynamic_slice_sizes = site.attributes.need("slice_sizes").integers();
    return site.operands.length === 1 ? site.operand(0) : site.emit("dynamic-slice", { dynamic_slice_sizes });
  },
  dynamic_update_slice: (site) => (site.operands.length === 2 ? site.operand(1) : site.emit("dynamic-update-slice")),
  concatenate: (site) => site.emit("concatenate", oneDimension(site)),
  pad(site) {
    const list = (name: string): number[] => site.attributes.need(name).integers();
    return pad(site, list("edge_padding_low"), list("edge_padding_high"), list("interior_padding"));
  },
  dynamic_pad: (site) => pad(site, site.integersAt(2), site.integersAt(3), site.integersAt(4)),
  get_dimension_size: (site) => site.emit("get-dimension-size", oneDimension(site)),
  set_dimension_size(site) {
    const attrs = oneDimension(site);
    const { type, dims, dynamic } = site.array;
    // Older StableHLO gives a static type to a result whose size is set at run time.
    const isSet = (d: number): boolean => attrs.dimensions.includes(d) && !constantIn(site.operand(1));
    const flags = dims.map((_, d) => dynamic?.[d] === true || isSet(d));
    return site.body.add("set-dimension-size", site.operands, attrs, arrayShape(type, dims, undefined, flags));
  },
};
