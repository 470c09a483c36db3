import type { ElementType } from "../../ir/element-type.js";
import { ensure } from "../../ir/error.js";
import { arrayLiteral, type ArrayLiteral } from "../../ir/literal.js";
import { at, clamp, omit, pick, product, range } from "../../ir/lists.js";
import type { contractionOps } from "../../ir/ops/contractions.js";
import type { Attrs } from "../../ir/ops/index.js";
import { arrayShape, asArray, printShape, stridesOf, type ArrayShape } from "../../ir/shape.js";
import type { Context } from "../context.js";
import { domainOf, lanesOf, load, numbersOf, store, widthOf } from "../lanes.js";
import { converted, mapElements } from "../map-elements.js";
import { arithmetic } from "../scalar/operations.js";
import { materialize, offsetsOf, reshaped, transposed } from "../strided.js";
import { convolve } from "./convolution.js";
import type { Kernels } from "./kernel.js";
import { PANEL, multiplyMatrices, multiplySome } from "./matmul.js";

/** A float keeps its own precision; anything else takes the result's type. */
const factor = (array: ArrayLiteral, type: ElementType): ArrayLiteral =>
  domainOf(type) === domainOf(array.shape.type) && domainOf(type) !== "integer" ? array : converted(array, type);

type DotDimensions = Pick<Attrs<"dot">, `${"lhs" | "rhs"}_${"batch" | "contracting"}_dims`>;

/** An operand of a dot as [batch, free, contracting]. */
function asMatrices(array: ArrayLiteral, batch: readonly number[], contracting: readonly number[]): ArrayLiteral {
  const { dims } = array.shape;
  const groups = [batch, omit(range(dims.length), [...batch, ...contracting]), contracting];
  const sizes = groups.map((group) => product(pick(dims, group)));
  return reshaped(transposed(array, groups.flat()), sizes);
}

/** [batch, rows, depth] times [batch, columns, depth]. */
function multiplyBatches(left: ArrayLiteral, right: ArrayLiteral, shape: ArrayShape, context: Context): ArrayLiteral {
  const [batches = 0, rows = 0, depth = 0] = left.shape.dims;
  const columns = at(right.shape.dims, 1);
  const result = arrayLiteral(shape);
  const width = widthOf(shape.type);
  const panel = Math.min(PANEL, rows);
  const lhs = new Float64Array(panel * depth * width);
  const rhs = new Float64Array(columns * depth * width);
  const out = new Float64Array(panel * columns * width);
  for (let batch = 0; batch < batches; batch++) {
    load(right, batch * columns * depth, columns * depth, rhs);
    const end = (batch + 1) * rows;
    for (let row = batch * rows; row < end; row += panel) {
      const count = Math.min(panel, end - row);
      context.spendOnElements(count * columns * depth);
      load(left, row * depth, count * depth, lhs);
      multiplyMatrices(shape.type, { lhs, rhs, out, rows: count, columns, depth });
      store(out, count * columns, result, row * columns);
    }
  }
  return result;
}

function dot(
  lhs: ArrayLiteral,
  rhs: ArrayLiteral,
  dims: DotDimensions,
  shape: ArrayShape,
  context: Context,
): ArrayLiteral {
  const left = asMatrices(factor(lhs, shape.type), dims.lhs_batch_dims, dims.lhs_contracting_dims);
  const right = asMatrices(factor(rhs, shape.type), dims.rhs_batch_dims, dims.rhs_contracting_dims);
  return multiplyBatches(left, right, shape, context);
}

/** Each scale covers a block of its operand; a scalar covers it all. */
function scaled(array: ArrayLiteral, scale: ArrayLiteral): ArrayLiteral {
  const { dims } = array.shape;
  const counts = scale.shape.dims.length === 0 ? dims.map(() => 1) : scale.shape.dims;
  ensure(
    counts.length === dims.length && dims.every((size, d) => size % at(counts, d) === 0),
    () => `${printShape(scale.shape)} does not divide ${printShape(array.shape)} into blocks`,
  );
  const blocked = dims.flatMap((size, d) => [at(counts, d), size / at(counts, d)]);
  const strides = stridesOf(counts).flatMap((stride) => [stride, 0]);
  const spread = materialize({ array: converted(scale, "f64"), offset: 0, strides }, arrayShape("f64", blocked));
  return mapElements(arithmetic("multiply", "f64"), [converted(array, "f64"), spread], arrayShape("f64", dims));
}

/** For each index of `dims`, the group that its coordinate on `axis` falls in, or -1 if it is past the last. */
function groupOfEach(dims: readonly number[], axis: number, groupSizes: ArrayLiteral): Int32Array {
  const sizes = numbersOf(groupSizes);
  const outer = groupSizes.shape.dims.slice(0, -1);
  const groups = at(groupSizes.shape.dims, outer.length);
  const length = at(dims, axis);
  ensure(
    outer.length === 0 || (outer.length === axis && outer.every((size, d) => size === dims[d])),
    () =>
      `the group sizes, ${printShape(groupSizes.shape)}, need the leading dimensions [${dims.slice(0, axis).join()}]`,
  );
  const table = new Int32Array(product(outer) * length).fill(-1);
  for (let list = 0; list < product(outer); list++) {
    let start = 0;
    for (let group = 0; group < groups; group++) {
      const end = clamp(start, start + sizes[list * groups + group]!, length);
      table.fill(group, list * length + start, list * length + end);
      start = end;
    }
  }
  const strides = stridesOf([...outer, length]);
  const tableStrides = dims.map((_, d) => (d < outer.length ? at(strides, d) : 0)).with(axis, 1);
  return offsetsOf(dims, tableStrides).map((offset) => table[offset]!);
}

export const contractionKernels: Kernels<keyof typeof contractionOps> = {
  dot: ([lhs, rhs], { shape, attrs }, context) => dot(lhs, rhs, attrs, asArray(shape), context),

  "scaled-dot": ([lhs, rhs, lhsScale, rhsScale], { shape, attrs }, context) =>
    dot(scaled(lhs, lhsScale), scaled(rhs, rhsScale), attrs, asArray(shape), context),

  "ragged-dot"([lhsArray, rhsArray, groupSizes], { type, shape, attrs }, context) {
    const { lhs_batch_dims: batchDims, lhs_contracting_dims: contracting } = attrs;
    const ragged = at(attrs.lhs_ragged_dims, 0);
    if (batchDims.includes(ragged)) return dot(lhsArray, rhsArray, attrs, asArray(shape), context);
    const isContracting = contracting.includes(ragged);
    const lhsDims = lhsArray.shape.dims;
    const free = omit(range(lhsDims.length), [...batchDims, ...contracting]);
    const split = [...batchDims, ...(isContracting ? contracting : free)];
    const groupOf = groupOfEach(pick(lhsDims, split), split.indexOf(ragged), groupSizes);

    const left = asMatrices(factor(lhsArray, type), batchDims, contracting);
    const rhsBatchDims = [...attrs.rhs_batch_dims, ...attrs.rhs_group_dims];
    const right = asMatrices(factor(rhsArray, type), rhsBatchDims, attrs.rhs_contracting_dims);
    const [batches = 0, rows = 0, depth = 0] = left.shape.dims;
    const columns = at(right.shape.dims, 1);
    const groups = groupSizes.shape.dims.at(-1) ?? 0;
    const width = widthOf(type);
    const lhs = lanesOf(left);
    const rhs = lanesOf(right);
    const result = arrayLiteral(asArray(shape));
    const rowsOf = (lanes: Float64Array, first: number, count: number): Float64Array =>
      lanes.subarray(first * depth * width, (first + count) * depth * width);

    /** The group's part of the depth, for every row. Each group has a result of its own. */
    function multiplyDepthOf(batch: number, group: number): void {
      const out = new Float64Array(rows * columns * width);
      const matrices = {
        lhs: rowsOf(lhs, batch * rows, rows),
        rhs: rowsOf(rhs, batch * columns, columns),
        out,
        rows,
        columns,
        depth,
      };
      context.spendOnElements((rows + columns) * depth + (rows * columns * depth) / groups);
      multiplySome(type, matrices, (k) => groupOf[batch * depth + k] === group);
      store(out, rows * columns, result, (group * batches + batch) * rows * columns);
    }

    /** The group's rows, times the group's own matrix. */
    function multiplyRowsOf(batch: number, group: number): void {
      const out = new Float64Array(columns * width);
      const matrix = rowsOf(rhs, (batch * groups + group) * columns, columns);
      for (let row = batch * rows; row < (batch + 1) * rows; row++) {
        if (groupOf[row] !== group) continue;
        context.spendOnElements(columns * depth);
        multiplyMatrices(type, { lhs: rowsOf(lhs, row, 1), rhs: matrix, out, rows: 1, columns, depth });
        store(out, columns, result, row * columns);
      }
    }

    const multiplyGroup = isContracting ? multiplyDepthOf : multiplyRowsOf;
    for (let batch = 0; batch < batches; batch++) {
      for (let group = 0; group < groups; group++) multiplyGroup(batch, group);
    }
    return result;
  },

  convolution: ([input, kernel], instr, context) =>
    convolve(factor(input, instr.type), factor(kernel, instr.type), instr, context),
};
