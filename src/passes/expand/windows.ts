// What gather and scatter share: a list of windows into an array.
import {
  at,
  atBounds,
  Builder,
  integerRange,
  isUnsigned,
  omit,
  product,
  range,
  typeInfo,
  type ElementType,
  type Indexing,
  type Instruction,
} from "../../toolkit/index.js";

export interface Windows {
  /** The dimensions of the indices that number the windows. */
  readonly batchDims: readonly number[];
  readonly count: number;
  /** The signed type of the starts, and of a window's number. */
  readonly type: ElementType;
  /** The dimensions of the input in which a window may start above 0: the index map, then the batching ones. */
  readonly dimensions: readonly number[];
  /** For each of those, a vector of every window's start. */
  readonly starts: readonly Instruction[];
}

/** The narrower of s32 and s64 that can number `count` things. */
export const indexTypeFor = (count: number): ElementType => (count < 2 ** 31 ? "s32" : "s64");

export function listWindows(b: Builder, input: Instruction, given: Instruction, indexing: Indexing): Windows {
  const { indexVectorDim, indexMap, inputBatching, indicesBatching } = indexing;
  const batchDims = omit(given.dims, [indexVectorDim]);
  const count = product(batchDims);
  const type = typeInfo[given.type].bits > 32 ? "s64" : indexTypeFor(Math.max(count, ...input.dims));
  let indices = atBounds(b, given);
  // An unsigned index that is too large must not turn into one that is too small.
  if (isUnsigned(indices.type) && typeInfo[indices.type].bits === typeInfo[type].bits) {
    indices = b.min(indices, integerRange(type)[1]);
  }
  indices = b.convert(indices, type);
  const indexed = indexMap.filter((d) => !inputBatching.includes(d));
  const component = (k: number): Instruction =>
    indexMap.length === 1 ? indices : b.sliceInDim(indices, k, k + 1, indexVectorDim);
  const starts = [
    ...indexed.map((d) => component(indexMap.indexOf(d))),
    ...indicesBatching.map((d) => b.iota(type, batchDims, d > indexVectorDim ? d - 1 : d)),
  ].map((start) => b.reshape(start, [count]));
  return { batchDims, count, type, dimensions: [...indexed, ...inputBatching], starts };
}

/** The starts of row `i` of an array, for a dynamic slice or update. */
export const rowStart = (array: Instruction, i: Instruction): (Instruction | number)[] =>
  array.dims.map((_, d) => (d === 0 ? i : 0));

export const rowOf = (b: Builder, array: Instruction, i: Instruction): Instruction =>
  b.reshape(b.dynamicSlice(array, rowStart(array, i), array.dims.with(0, 1)), array.dims.slice(1));

/** Where window `i` starts in each dimension of an input of this rank. */
export function cornerOf(
  b: Builder,
  { dimensions, starts }: Pick<Windows, "dimensions" | "starts">,
  rank: number,
  i: Instruction,
): (Instruction | number)[] {
  return range(rank).map((d) => (dimensions.includes(d) ? rowOf(b, at(starts, dimensions.indexOf(d)), i) : 0));
}

/** The indices as a matrix with a row for each window. */
export function indexRows(b: Builder, indices: Instruction, indexVectorDim: number): Instruction {
  const order = range(indices.dims.length);
  const vectorLast = [...omit(order, [indexVectorDim]), ...order.slice(indexVectorDim, indexVectorDim + 1)];
  const count = product(omit(indices.dims, [indexVectorDim]));
  return b.reshape(b.transpose(indices, vectorLast), [count, indices.dims[indexVectorDim] ?? 1]);
}

/** Whether the indices are such a matrix, and the windows are stacked along dimension 0 with none of theirs left out. */
export const isRowByRow = (indices: Instruction, indexing: Indexing): boolean =>
  indices.dims.length === 2 &&
  indexing.indexVectorDim === 1 &&
  indexing.collapsed.length + indexing.inputBatching.length === 0 &&
  !indexing.windowDims.includes(0);

/** The dimensions of a gather's result or a scatter's updates, with those that number the windows first. */
export const batchFirst = ({ dims }: Instruction, windowDims: readonly number[]): number[] => [
  ...omit(range(dims.length), windowDims),
  ...windowDims,
];
