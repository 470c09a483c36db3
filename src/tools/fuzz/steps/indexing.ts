// Steps that read and write at computed positions.
import type { ElementType } from "../../../ir/element-type.js";
import { operandsOf, type Instruction } from "../../../ir/instruction.js";
import { at, omit, pick, range, sameList, sorted } from "../../../ir/lists.js";
import type { Indexing } from "../../../ir/ops/indexing.js";
import { arrayShape } from "../../../ir/shape.js";
import type { Grower, Step } from "../grower.js";
import { combiner } from "./combiners.js";
import { axesOf } from "./movement.js";

const indexType = (g: Grower): ElementType => g.dice.oneOf(["s32", "s32", "s32", "s32", "s64", "u32", "s8", "u8"]);

const sizesWithin = (g: Grower, x: Instruction): number[] =>
  x.dims.map((size) => (g.dice.chance(0.3) ? size : g.dice.between(Math.min(size, 1), size)));

interface Window {
  readonly sizes: readonly number[];
  /** Takes the next operands. */
  readonly starts: () => readonly Instruction[];
}

/** A window in `x`, which often is all or part of that of an earlier read or write. */
function windowIn(g: Grower, x: Instruction): Window {
  const earlier = g.graph
    .instructions()
    .filter(({ opcode }) => opcode === "dynamic-slice" || opcode === "dynamic-update-slice")
    .findLast((instr) => sameList(at(operandsOf(instr), 0).dims, x.dims));
  const isRead = earlier?.opcode === "dynamic-slice";
  const known = earlier && g.dice.chance(0.8) ? operandsOf(earlier).slice(isRead ? 1 : 2) : [];
  const knownSizes = earlier && g.dice.chance(0.8) && (isRead ? earlier : at(operandsOf(earlier), 1)).dims;
  const type = known[0]?.type ?? indexType(g);
  const startOf = (d: number): Instruction =>
    g.operand(type, [], () => (g.dice.chance(0.9) && known[d]) || g.like(type, []));
  return { sizes: knownSizes || sizesWithin(g, x), starts: () => axesOf(x).map(startOf) };
}

function read(g: Grower, x: Instruction): Instruction {
  const { sizes, starts } = windowIn(g, x);
  return g.emit("dynamic-slice", [x, ...starts()], { dynamic_slice_sizes: sizes });
}

function write(g: Grower, x: Instruction): Instruction {
  const { sizes, starts } = windowIn(g, x);
  return g.emit("dynamic-update-slice", [x, g.operand(x.type, sizes), ...starts()]);
}

interface Lookup extends Indexing {
  readonly indices: Instruction;
  readonly sizes: readonly number[];
  /** Those of the gathered array, or of the updates. */
  readonly dims: readonly number[];
}

/** Any dimension numbers of a gather or a scatter on `x`. Takes the next operand for the indices. */
function lookupIn(g: Grower, x: Instruction): Lookup {
  const { dice } = g;
  const filled = axesOf(x).filter((d) => x.dims[d] !== 0);
  const inputBatching = dice.chance(0.15) ? dice.someOf(filled).slice(0, 1) : [];
  const others = filled.filter((d) => !inputBatching.includes(d));
  const indexMap = dice.shuffled(dice.chance(0.5) ? dice.someOf(others) : dice.shuffled(others).slice(0, 1));
  const isWhole = dice.chance(0.3);
  const collapsed = isWhole ? [] : dice.someOf(dice.chance(0.8) ? sorted(indexMap) : others);
  const dropped = [...collapsed, ...inputBatching];
  const sizes = (isWhole ? x.dims : sizesWithin(g, x)).map((size, d) => (dropped.includes(d) ? 1 : size));
  const batch = [...pick(x.dims, inputBatching), ...range(dice.oneOf([0, 1, 1, 1, 2])).map(() => g.size())];
  const isImplicit = dice.chance(0.5) && indexMap.length === 1;
  const indexVectorDim = isImplicit ? batch.length : dice.between(0, batch.length);
  const indicesDims = isImplicit ? batch : batch.toSpliced(indexVectorDim, 0, indexMap.length);
  const spans = omit(sizes, dropped);
  const all = range(batch.length + spans.length);
  const windowDims = sorted((dice.chance(0.5) ? all : dice.shuffled(all)).slice(batch.length));
  const order = [...omit(all, windowDims), ...windowDims];
  return {
    indices: g.operand(indexType(g), indicesDims),
    sizes,
    dims: all.map((d) => at([...batch, ...spans], order.indexOf(d))),
    indexVectorDim,
    indexMap,
    collapsed,
    inputBatching,
    indicesBatching: inputBatching.map(() => (indexVectorDim === 0 ? 1 : 0)),
    windowDims,
  };
}

export const indexingSteps = {
  "dynamic-slice": read,
  "dynamic-update-slice": write,
  gather: (g, x) => {
    const lookup = lookupIn(g, x);
    return g.emit("gather", [x, lookup.indices], {
      offset_dims: lookup.windowDims,
      collapsed_slice_dims: lookup.collapsed,
      start_index_map: lookup.indexMap,
      operand_batching_dims: lookup.inputBatching,
      start_indices_batching_dims: lookup.indicesBatching,
      index_vector_dim: lookup.indexVectorDim,
      slice_sizes: lookup.sizes,
    });
  },
  scatter: (g, x) => {
    const lookup = lookupIn(g, x);
    const scalar = arrayShape(x.type);
    // Of several updates that overwrite one element, any may win.
    const overwrites = g.dice.chance(0.3) && lookup.dims.length === lookup.windowDims.length;
    return g.emit("scatter", [x, lookup.indices, g.operand(x.type, lookup.dims)], {
      update_window_dims: lookup.windowDims,
      inserted_window_dims: lookup.collapsed,
      scatter_dims_to_operand_dims: lookup.indexMap,
      input_batching_dims: lookup.inputBatching,
      scatter_indices_batching_dims: lookup.indicesBatching,
      index_vector_dim: lookup.indexVectorDim,
      to_apply: overwrites
        ? g.emit.computation("overwrite", [scalar, scalar], (_, ...pair) => at(pair, 1))
        : combiner(g, x.type),
    });
  },
} satisfies Record<string, Step>;

export const indexingIdioms = {
  writtenBack: (g, x) => {
    const part = read(g, x);
    return g.emit("dynamic-update-slice", [x, part, ...windowIn(g, x).starts()]);
  },
} satisfies Record<string, Step>;
