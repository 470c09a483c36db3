// What gather and scatter share: a list of windows into an array, and a loop over it.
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

/** Gives the next `state`. `outer` gives, for a value from outside the loop, the one to use inside it. */
type Step = (
  b: Builder,
  i: Instruction,
  state: readonly Instruction[],
  outer: (value: Instruction) => Instruction,
) => readonly Instruction[];

/** Runs `step` on each window in turn, and gives the last state. `captured` are the values that it reads. */
export function forEachWindow(
  b: Builder,
  { count, type }: Windows,
  initial: readonly Instruction[],
  captured: readonly Instruction[],
  step: Step,
): Instruction[] {
  const zero = b.scalar(type, 0);
  if (count === 1) return [...step(b, zero, initial, (value) => value)];
  const loop = b.while(
    b.tuple([zero, ...initial, ...captured]),
    (c, carried) => c.lt(c.getTupleElement(carried, 0), count),
    (c, carried) => {
      const i = c.getTupleElement(carried, 0);
      const state = initial.map((_, k) => c.getTupleElement(carried, 1 + k));
      const invariants = captured.map((_, k) => c.getTupleElement(carried, 1 + initial.length + k));
      const next = step(c, i, state, (value) => at(invariants, captured.indexOf(value)));
      return c.tuple([c.add(i, 1), ...next, ...invariants]);
    },
  );
  return initial.map((_, k) => b.getTupleElement(loop, 1 + k));
}
