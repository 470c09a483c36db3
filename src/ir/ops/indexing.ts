import { computation, flag, int, ints, optionalInts, type Values } from "../attributes.js";
import { ensure, plural } from "../error.js";
import { at, isAscending, omit, pick, range, sameList, sum } from "../lists.js";
import { arrayShape, deviceBytes, extent, oneOrTuple, printShape, type ArrayShape, type Shape } from "../shape.js";
import { ensureDimensions, ensureKind, ensureReducer, ensureSameDims } from "./constraints.js";
import { defineOp } from "./define.js";
import { newFactors, type ArrayFactors, type FactorKind } from "./factors.js";
import { ensureFits } from "./movement.js";

/** What gather and scatter share, under one set of names. */
export interface Indexing {
  readonly indexVectorDim: number;
  readonly indexMap: readonly number[];
  readonly collapsed: readonly number[];
  readonly inputBatching: readonly number[];
  readonly indicesBatching: readonly number[];
  readonly windowDims: readonly number[];
}

const gatherAttrs = {
  offset_dims: ints,
  collapsed_slice_dims: ints,
  start_index_map: ints,
  operand_batching_dims: optionalInts,
  start_indices_batching_dims: optionalInts,
  index_vector_dim: int,
  slice_sizes: ints,
  indices_are_sorted: flag,
};

const scatterAttrs = {
  update_window_dims: ints,
  inserted_window_dims: ints,
  scatter_dims_to_operand_dims: ints,
  input_batching_dims: optionalInts,
  scatter_indices_batching_dims: optionalInts,
  index_vector_dim: int,
  indices_are_sorted: flag,
  unique_indices: flag,
  to_apply: computation,
};

/** The dimensions of the input that the windows' dimensions run along, in order. */
export const spannedDims = ({ collapsed, inputBatching }: Indexing, inputDims: readonly number[]): number[] =>
  omit(range(inputDims.length), [...collapsed, ...inputBatching]);

/** A gather's dimension numbers, under the names that it shares with scatter. */
export const gatherIndexing = (attrs: Values<typeof gatherAttrs>): Indexing => ({
  indexVectorDim: attrs.index_vector_dim,
  indexMap: attrs.start_index_map,
  collapsed: attrs.collapsed_slice_dims,
  inputBatching: attrs.operand_batching_dims,
  indicesBatching: attrs.start_indices_batching_dims,
  windowDims: attrs.offset_dims,
});

/** A scatter's dimension numbers, under the names that it shares with gather. */
export const scatterIndexing = (attrs: Values<typeof scatterAttrs>): Indexing => ({
  indexVectorDim: attrs.index_vector_dim,
  indexMap: attrs.scatter_dims_to_operand_dims,
  collapsed: attrs.inserted_window_dims,
  inputBatching: attrs.input_batching_dims,
  indicesBatching: attrs.scatter_indices_batching_dims,
  windowDims: attrs.update_window_dims,
});

/** Checks the dimension numbers, and gives the sizes of the indices' batch dimensions. */
function batchSizes(input: ArrayShape, indices: ArrayShape, indexing: Indexing): number[] {
  const { indexVectorDim, indexMap, collapsed, inputBatching, indicesBatching, windowDims } = indexing;
  const rank = input.dims.length;
  ensureKind(indices, ["signed", "unsigned"], "the indices");
  ensureDimensions([indexVectorDim], indices.dims.length + 1, "index_vector_dim");
  const vectorSize = indices.dims[indexVectorDim] ?? 1;
  ensure(
    indexMap.length === vectorSize,
    () => `the index map has ${plural(indexMap.length, "dimension")}, but each index has ${vectorSize}`,
  );
  ensureDimensions(indexMap, rank, "the index map");
  ensureDimensions([...collapsed, ...inputBatching], rank, "the collapsed and batching dimensions");
  ensureDimensions([...indicesBatching, indexVectorDim], indices.dims.length + 1, "the indices' batching dimensions");
  ensure(isAscending(collapsed) && isAscending(windowDims), () => "window and collapsed dimensions must be ascending");
  ensure(inputBatching.length === indicesBatching.length, () => "both sides need as many batching dimensions");
  ensure(
    windowDims.length + collapsed.length + inputBatching.length === rank,
    () => `window, collapsed and batching dimensions must add up to the rank of ${printShape(input)}`,
  );
  const sizes = omit(indices.dims, [indexVectorDim]);
  ensureDimensions(windowDims, sizes.length + windowDims.length, "the window dimensions");
  return sizes;
}

function ensureSameBatches(
  input: ArrayShape,
  inputDims: readonly number[],
  indices: ArrayShape,
  indicesDims: readonly number[],
): void {
  ensure(
    sameList(pick(input.dims, inputDims), pick(indices.dims, indicesDims)),
    () => `the batching dimensions of ${printShape(input)} and ${printShape(indices)} differ`,
  );
}

/**
 * The factors of the input, the indices and the array of windows, which a gather gives and a scatter takes.
 * `batchKind` is for a dimension that only numbers the windows.
 */
function indexingFactors(
  [input, indices, windows]: readonly [Shape, Shape, Shape],
  indexing: Indexing,
  batchKind: FactorKind,
): [input: ArrayFactors, indices: ArrayFactors, windows: ArrayFactors] {
  const { indexVectorDim, indexMap, inputBatching, indicesBatching, windowDims } = indexing;
  const spanned = spannedDims(indexing, input.dims);
  const isSpannedWhole = (d: number): boolean =>
    !indexMap.includes(d) && spanned.includes(d) && windows.dims[at(windowDims, spanned.indexOf(d))] === input.dims[d];
  const ofInput = newFactors(input, (d) => (inputBatching.includes(d) || isSpannedWhole(d) ? "parallel" : "whole"));
  const ofIndices = newFactors(indices, (d) => (d === indexVectorDim ? "whole" : batchKind)).map((own, d) =>
    indicesBatching.includes(d) ? at(ofInput, at(inputBatching, indicesBatching.indexOf(d))) : own,
  );
  const batch = omit(ofIndices, [indexVectorDim]);
  const batchDims = omit(range(windows.dims.length), windowDims);
  const ofWindows = windows.dims.map((_, d) =>
    windowDims.includes(d) ? at(ofInput, at(spanned, windowDims.indexOf(d))) : at(batch, batchDims.indexOf(d)),
  );
  return [ofInput, ofIndices, ofWindows];
}

export const indexingOps = {
  gather: defineOp({
    operands: ["input", "indices"],
    attrs: gatherAttrs,
    traits: ["data-movement", "picks-from-first", "reads-part", "costly"],
    infer([input, indices], attrs) {
      const { offset_dims, slice_sizes } = attrs;
      const batch = batchSizes(input, indices, gatherIndexing(attrs));
      ensureFits(slice_sizes, input, "slice_sizes");
      const dropped = [...attrs.collapsed_slice_dims, ...attrs.operand_batching_dims];
      ensure(
        pick(slice_sizes, dropped).every((size) => size <= 1),
        () => "a collapsed or batching dimension needs a slice size of 0 or 1",
      );
      const offsets = omit(slice_sizes, dropped);
      let nextBatch = 0;
      const dims = range(batch.length + offsets.length).map((d) =>
        offset_dims.includes(d) ? at(offsets, offset_dims.indexOf(d)) : at(batch, nextBatch++),
      );
      return arrayShape(input.type, dims);
    },
    checkRunnable: ([input, indices], attrs) =>
      ensureSameBatches(input, attrs.operand_batching_dims, indices, attrs.start_indices_batching_dims),
    factors(operands, attrs, results) {
      const [input, indices, result] = indexingFactors(
        [...operands, at(results, 0)],
        gatherIndexing(attrs),
        "parallel",
      );
      return { operands: [input, indices], results: [result] };
    },
  }),

  /** Takes N inputs, the indices, and N updates. */
  scatter: defineOp({
    operands: ["...operands"],
    attrs: scatterAttrs,
    traits: ["updates-part"],
    calls: "elements",
    infer(operands, attrs) {
      ensure(operands.length >= 3 && operands.length % 2 === 1, () => "takes N inputs, the indices and N updates");
      const count = operands.length >> 1;
      const inputs = operands.slice(0, count);
      const updates = operands.slice(count + 1);
      const input = at(inputs, 0);
      const update = at(updates, 0);
      const { update_window_dims: windowDims, inserted_window_dims, input_batching_dims } = attrs;
      const batch = batchSizes(input, at(operands, count), scatterIndexing(attrs));
      ensure(
        update.dims.length === batch.length + windowDims.length && sameList(omit(update.dims, windowDims), batch),
        () => `the updates, ${printShape(update)}, need the indices' sizes [${batch.join()}] outside their window`,
      );
      const bounds = omit(input.dims, [...inserted_window_dims, ...input_batching_dims]);
      ensureFits(pick(update.dims, windowDims), arrayShape(input.type, bounds), "the update window");
      for (const other of inputs) ensureSameDims(input, other);
      for (const other of updates) ensureSameDims(update, other);
      for (const side of [inputs, updates]) {
        ensureReducer(
          attrs.to_apply.signature,
          side.map((shape) => shape.type),
        );
      }
      return oneOrTuple(inputs);
    },
    checkRunnable(operands, attrs) {
      const input = at(operands, 0);
      const indices = at(operands, operands.length >> 1);
      ensureSameBatches(input, attrs.input_batching_dims, indices, attrs.scatter_indices_batching_dims);
    },
    factors(operands, attrs, results) {
      const shapes = [at(operands, 0), at(operands, results.length), at(operands, results.length + 1)] as const;
      const [input, indices, updates] = indexingFactors(shapes, scatterIndexing(attrs), "reduced");
      const inputs = results.map(() => input);
      return { operands: [...inputs, indices, ...results.map(() => updates)], results: inputs };
    },
    flops: (operands, { to_apply }, _, ofCallee) => extent(at(operands, operands.length - 1)) * ofCallee(to_apply),
    bytes(operands) {
      // Each update is read, and so is the element that it is then written over.
      const [indices = 0, ...updates] = operands.slice(operands.length >> 1).map(deviceBytes);
      return indices + 3 * sum(updates);
    },
  }),
};
