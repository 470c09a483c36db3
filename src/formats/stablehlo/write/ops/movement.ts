import type { Builder } from "../../../../builder/builder.js";
import { ensure } from "../../../../ir/error.js";
import { operandsOf, type Instruction } from "../../../../ir/instruction.js";
import { at, range } from "../../../../ir/lists.js";
import { gatherIndexing, type Indexing } from "../../../../ir/ops/indexing.js";
import type { movementOps } from "../../../../ir/ops/movement.js";
import { arrayShape, asArray, isArray, isDynamic, sameShape } from "../../../../ir/shape.js";
import { gatherExpander } from "../../../../passes/expand/gather-expander.js";
import { hasPlainBits, reinterpret, spellBitcast } from "../../../../builder/bitcasts.js";
import { expandedBy, expansionOf, redo } from "../expansions/expansion.js";
import { briefType, type Site, type Writers } from "../site.js";
import { i64Array, list, record } from "../syntax.js";
import { asLeaf, namesOf, type Value } from "../values.js";
import { identity } from "./values.js";

/** Old modules give all start indices as one vector, which is their last operand. */
function hasStartVector(instr: Instruction<"dynamic-slice" | "dynamic-update-slice">, arrays: number): boolean {
  return operandsOf(instr)[arrays]?.dims.length === 1;
}

function withScalarStarts(instr: Instruction, site: Site): Value {
  const scalarsOf = (b: Builder, vector: Instruction): Instruction[] =>
    range(at(vector.dims, 0)).map((d) => b.reshape(b.sliceInDim(vector, d, d + 1), []));
  return site.expand((b, ...operands) => {
    const starts = scalarsOf(b, at(operands, operands.length - 1));
    return redo(b, instr, [...operands.slice(0, -1), ...starts], instr.shape);
  });
}

function dynamicReshape(instr: Instruction<"dynamic-reshape">, site: Site): Value {
  const input = site.input(0);
  if (!isDynamic(instr.shape)) return site.pretty(`stablehlo.reshape ${input.name}`, { inputs: [input] });
  const scalars = instr.dims.map(() => arrayShape("s32"));
  const joining = expansionOf(instr, scalars, (b, ...sizes) =>
    b.concatenate(sizes.map((size) => b.reshape(size, [1]))),
  );
  const inputs = [input, asLeaf(site.inline(joining, site.operands.slice(1)))];
  return site.pretty(`stablehlo.dynamic_reshape ${namesOf(inputs)}`, { inputs });
}

/** StableHLO lets no index run along a batching dimension. */
export const indexesBatch = ({ indexMap, inputBatching }: Indexing): boolean =>
  indexMap.some((d) => inputBatching.includes(d));

export const movementWriters: Writers<keyof typeof movementOps | "gather"> = {
  broadcast: ({ attrs }, site) =>
    site.pretty(`stablehlo.broadcast_in_dim ${site.names}, dims = ${list(attrs.dimensions)}`),

  reshape(instr, site) {
    const keepsShape = sameShape(instr.shape, instr.operands[0].shape);
    if (keepsShape) return identity(instr, site);
    const dynamic = asArray(instr.shape).dynamic?.filter(Boolean) ?? [];
    ensure(dynamic.length < 2, () => "a reshape of StableHLO has one dynamic dimension at most");
    return site.pretty(`stablehlo.reshape ${site.names}`);
  },

  "dynamic-reshape": dynamicReshape,

  bitcast({ operands: [{ shape: from }], shape: to }, site) {
    return isArray(from) && isArray(to) ? site.expand((b, x) => spellBitcast(b, x, from, to)) : site.operand(0);
  },

  "bitcast-convert"({ operands: [input], type, dims }, site) {
    if (hasPlainBits(input.type) && hasPlainBits(type)) return site.pretty(`stablehlo.bitcast_convert ${site.names}`);
    return site.expand((b, x) => reinterpret(b, x, type, dims));
  },

  transpose: ({ attrs }, site) => site.pretty(`stablehlo.transpose ${site.names}, dims = ${list(attrs.dimensions)}`),

  reverse: ({ attrs }, site) =>
    site.pretty(`stablehlo.reverse ${site.names}, dims = ${list(attrs.dimensions)}`, undefined, briefType),

  slice({ attrs }, site) {
    const ranges = attrs.slice.map(
      ({ start, limit, stride }) => `${start}:${limit}${stride === 1 ? "" : `:${stride}`}`,
    );
    return site.pretty(`stablehlo.slice ${site.names} ${list(ranges)}`);
  },

  "dynamic-slice"(instr, site) {
    if (instr.dims.length === 0) return site.operand(0);
    if (hasStartVector(instr, 1)) return withScalarStarts(instr, site);
    return site.pretty(`stablehlo.dynamic_slice ${site.names}, sizes = ${list(instr.attrs.dynamic_slice_sizes)}`);
  },

  "dynamic-update-slice"(instr, site) {
    if (instr.dims.length === 0) return site.operand(1);
    if (hasStartVector(instr, 2)) return withScalarStarts(instr, site);
    return site.pretty(`stablehlo.dynamic_update_slice ${site.names}`);
  },

  concatenate: ({ attrs }, site) =>
    site.pretty(`stablehlo.concatenate ${site.names}, dim = ${at(attrs.dimensions, 0)}`),

  pad({ attrs: { padding } }, site) {
    const sides = (["low", "high", "interior"] as const).map(
      (side) => `${side} = ${list(padding.map((d) => d[side]))}`,
    );
    return site.pretty(`stablehlo.pad ${site.names}, ${sides.join(", ")}`);
  },

  "get-dimension-size": ({ attrs }, site) =>
    site.pretty(`stablehlo.get_dimension_size ${site.names}, dim = ${at(attrs.dimensions, 0)}`),

  "set-dimension-size": ({ attrs }, site) =>
    site.pretty(`stablehlo.set_dimension_size ${site.names}, dim = ${at(attrs.dimensions, 0)}`),

  gather(instr, site) {
    const { slice_sizes, indices_are_sorted, ...numbers } = instr.attrs;
    if (indexesBatch(gatherIndexing(instr.attrs))) return site.inline(expandedBy(gatherExpander(), instr));
    return site.generic("stablehlo.gather", {
      dimension_numbers: record("stablehlo.gather", {
        offset_dims: numbers.offset_dims,
        collapsed_slice_dims: numbers.collapsed_slice_dims,
        operand_batching_dims: numbers.operand_batching_dims,
        start_indices_batching_dims: numbers.start_indices_batching_dims,
        start_index_map: numbers.start_index_map,
        index_vector_dim: numbers.index_vector_dim,
      }),
      indices_are_sorted: String(indices_are_sorted),
      slice_sizes: i64Array(slice_sizes),
    });
  },
};
