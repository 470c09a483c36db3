// Ops that index single positions of a split dimension: each device serves the indices that fall in its shard.
import {
  at,
  combinerOf,
  gatherIndexing,
  identityOf,
  isUnsigned,
  omit,
  operandsOf,
  range,
  scalarLiteral,
  scatterIndexing,
  typeInfo,
  type ArrayFactors,
  type Builder,
  type Factor,
  type Factors,
  type Indexing,
  type Instruction,
} from "../../../../toolkit/index.js";
import { isAllReducible, sumOf } from "../device.js";
import { withoutPadding, type Method, type Task } from "./method.js";
import { canSum } from "./sums.js";

/** In a type from which an offset can be taken. */
function signed(b: Builder, index: Instruction): Instruction {
  const { bits } = typeInfo[index.type];
  if (bits < 32 || index.type === "s32") return b.convert(index, "s32");
  return b.convert(bits === 64 && isUnsigned(index.type) ? b.min(index, 2n ** 62n) : index, "s64");
}

/** Whether dimension `d` of the first operand is split, but not as a parallel factor. */
const isIndexedSplit = (factors: Factors, { splits }: Task, d: number): boolean =>
  at(at(splits, 0), d).length > 0 && factorAt(factors, d).kind !== "parallel";

const factorAt = ({ operands }: Factors, d: number): Factor => at(at(at(operands, 0), d), 0);

const canIndex = (factors: Factors, dimensions: readonly number[], factor: Factor): boolean =>
  factor.size > 0 && dimensions.some((d) => factorAt(factors, d) === factor);

/** An index into dimension `d` of the first operand, counted from the start of the device's shard. */
function withinShard({ device, operands, splits }: Task, d: number, index: Instruction): Instruction {
  const offset = device.offsetAlong(at(at(splits, 0), d), at(at(operands, 0).dims, d));
  return device.b.sub(index, device.b.convert(offset, index.type));
}

/** For ops that clamp their indices: the index within the shard, and whether it is. */
function locate(
  task: Task,
  instr: Instruction,
  d: number,
  given: Instruction,
): { index: Instruction; isOwn: Instruction } {
  const { b } = task.device;
  const index = withinShard(task, d, b.clamp(0, signed(b, given), at(at(operandsOf(instr), 0).dims, d) - 1));
  return { index, isOwn: b.and(b.ge(index, 0), b.lt(index, at(at(task.operands, 0).dims, d))) };
}

/** The indices with each component changed, all of one signed type. */
function mapComponents(
  b: Builder,
  indices: Instruction,
  { indexVectorDim, indexMap }: Indexing,
  change: (component: Instruction, d: number) => Instruction,
): Instruction {
  const isImplicit = indexVectorDim === indices.dims.length;
  const components = indexMap.map((d, k) =>
    change(signed(b, isImplicit ? indices : b.sliceInDim(indices, k, k + 1, indexVectorDim)), d),
  );
  return b.concatenate(components, indexVectorDim);
}

/** The sizes of a part of the first operand, where a dimension that it spans is now a shard's. */
const localSizes = (factors: Factors, { operands }: Task, sizes: readonly number[]): number[] =>
  sizes.map((size, d) =>
    factorAt(factors, d).kind === "parallel" ? Math.min(size, at(at(operands, 0).dims, d)) : size,
  );

const onlyParallel = (array: ArrayFactors): ArrayFactors =>
  array.map((factors) => factors.filter(({ kind }) => kind === "parallel"));

export function gatherMethod(instr: Instruction<"gather">, given: Factors): Method {
  const indexing = gatherIndexing(instr.attrs);
  const { slice_sizes } = instr.attrs;
  const factors = { ...given, results: given.results.map(onlyParallel) };
  const single = indexing.indexMap.filter((d) => slice_sizes[d] === 1);
  return {
    factors,
    canSplit: (factor) => canSum(instr) && canIndex(factors, single, factor),
    combiner: sumOf(instr.type),
    emit(task) {
      const { b } = task.device;
      const attrs = { slice_sizes: localSizes(factors, task, slice_sizes) };
      if (task.partial.length === 0) return task.run({ attrs });
      const owned: Instruction[] = [];
      const indices = mapComponents(b, at(task.operands, 1), indexing, (component, d) => {
        if (!isIndexedSplit(factors, task, d)) return component;
        const { index, isOwn } = locate(task, instr, d, component);
        owned.push(b.reshape(isOwn, omit(isOwn.dims, [indexing.indexVectorDim])));
        return index;
      });
      const part = task.run({ operands: task.operands.with(1, indices), attrs });
      const isOwn = b.broadcastInDim(
        owned.reduce((x, y) => b.and(x, y)),
        part.dims,
        omit(range(part.dims.length), indexing.windowDims),
      );
      return b.select(isOwn, part, b.splat(part.shape, identityOf(sumOf(part.type), part.type)));
    },
  };
}

export function scatterMethod(instr: Instruction<"scatter">, factors: Factors): Method {
  const indexing = scatterIndexing(instr.attrs);
  const count = factors.results.length;
  const combiner = combinerOf(instr.attrs.to_apply);
  const single = indexing.indexMap.filter((d) => indexing.collapsed.includes(d));
  return {
    factors,
    canSplit: (factor) =>
      factor.kind === "reduced"
        ? combiner !== undefined && isAllReducible(combiner, instr.type)
        : canIndex(factors, single, factor),
    combiner,
    emit(task) {
      const { device, partial } = task;
      const { b } = device;
      const operands = [...task.operands];
      if (single.some((d) => isIndexedSplit(factors, task, d)))
        operands[count] = mapComponents(b, at(operands, count), indexing, (index, d) =>
          isIndexedSplit(factors, task, d) ? withinShard(task, d, index) : index,
        );
      if (!combiner || partial.length === 0) return task.run({ operands });
      const { type } = at(operands, 2);
      const updates = withoutPadding(task, instr, 2, () => b.constant(scalarLiteral(type, identityOf(combiner, type))));
      // The indices in the padding are arbitrary.
      const attrs = updates === operands[2] ? {} : { indices_are_sorted: false, unique_indices: false };
      return task.run({ operands: [device.once(partial, at(operands, 0), combiner), at(operands, 1), updates], attrs });
    },
  };
}

/** The starts within the shard, and whether the part lies there. Nothing if no indexed dimension is split. */
function localStarts(
  task: Task,
  instr: Instruction,
  factors: Factors,
  given: readonly Instruction[],
): { starts: Instruction[]; isOwn: Instruction } | undefined {
  const { b } = task.device;
  const found = given.map((start, d) => (isIndexedSplit(factors, task, d) ? locate(task, instr, d, start) : undefined));
  const owned = found.flatMap((each) => each?.isOwn ?? []);
  if (owned.length === 0) return undefined;
  return {
    starts: given.map((start, d) => found[d]?.index ?? signed(b, start)),
    isOwn: owned.reduce((x, y) => b.and(x, y)),
  };
}

const singleDimensions = (sizes: readonly number[]): number[] => range(sizes.length).filter((d) => sizes[d] === 1);

/** A part of the first operand, as a sum of what each device has of it. */
function partMethod(instr: Instruction, given: Factors, startsOf: (task: Task) => readonly Instruction[]): Method {
  const factors = { ...given, results: given.results.map(onlyParallel) };
  return {
    factors,
    canSplit: () => canSum(instr),
    combiner: sumOf(instr.type),
    emit(task) {
      const { device, shape } = task;
      const { b } = device;
      const input = at(task.operands, 0);
      const starts = startsOf(task);
      const indexed = range(starts.length).filter((d) => isIndexedSplit(factors, task, d));
      if (indexed.length === 0) return b.dynamicSlice(input, starts, shape.dims);
      if (indexed.every((d) => shape.dims[d] === 1)) {
        const local = localStarts(task, instr, factors, starts)!;
        return device.onlyIf(local.isOwn, b.dynamicSlice(input, local.starts, shape.dims));
      }
      // A start outside the shard is clamped to the margin, which adds nothing.
      const margins = shape.dims.map((size, d) => (indexed.includes(d) ? size : 0));
      const padded = b.pad(
        input,
        b.constant(scalarLiteral(input.type, identityOf(sumOf(input.type), input.type))),
        margins.map((size) => ({ low: size, high: size })),
      );
      const shifted = starts.map((start, d) => {
        if (!indexed.includes(d)) return signed(b, start);
        const last = at(at(operandsOf(instr), 0).dims, d) - at(instr.dims, d);
        return b.add(withinShard(task, d, b.clamp(0, signed(b, start), last)), at(margins, d));
      });
      return b.dynamicSlice(padded, shifted, shape.dims);
    },
  };
}

export const dynamicSliceMethod = (instr: Instruction<"dynamic-slice">, factors: Factors): Method =>
  partMethod(instr, factors, ({ operands }) => operands.slice(1));

/** For a slice that is small beside the halos that it would need. */
export function smallSliceMethods(instr: Instruction<"slice">, factors: Factors): Method[] {
  const { slice } = instr.attrs;
  if (slice.some(({ stride }) => stride > 1)) return [];
  return [partMethod(instr, factors, ({ device }) => slice.map(({ start }) => device.b.scalar("s32", start)))];
}

export function dynamicUpdateMethod(instr: Instruction<"dynamic-update-slice">, given: Factors): Method {
  const factors = { ...given, operands: given.operands.with(1, onlyParallel(at(given.operands, 1))) };
  return {
    factors,
    canSplit: (factor) => canIndex(factors, singleDimensions(instr.operands[1].dims), factor),
    emit(task) {
      const { b } = task.device;
      const local = localStarts(task, instr, factors, task.operands.slice(2));
      if (!local) return task.run();
      const [input, update] = [at(task.operands, 0), at(task.operands, 1)];
      const written = b.select(
        b.broadcast(local.isOwn, update.dims),
        update,
        b.dynamicSlice(input, local.starts, update.dims),
      );
      return task.run({ operands: [input, written, ...local.starts] });
    },
  };
}
