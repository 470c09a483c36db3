import { isFloat } from "../../ir/element-type.js";
import { arrayLiteral, tupleLiteral, type ArrayLiteral, type Literal } from "../../ir/literal.js";
import { at, invert, omit, range } from "../../ir/lists.js";
import { arrayShape, elementCount } from "../../ir/shape.js";
import { lanesOf, moveElement } from "../lanes.js";
import { keepingPayloads } from "../on-bits.js";
import { totalOrder } from "../scalar/real.js";
import { sliced, transposed, wordsOf, wordsPerElement } from "../strided.js";
import { holdsSignallingNaN, orderKeys } from "./elementwise.js";
import { oneOrMany, type Kernels } from "./kernel.js";

/** The offsets of the elements once each row is sorted. A merge sort: stable, and safe with any `precedes`. */
function sortRows(total: number, length: number, precedes: (i: number, j: number) => boolean): Int32Array {
  let order = new Int32Array(total).map((_, i) => i);
  let merged = new Int32Array(total);
  for (let run = 1; run < length; run *= 2) {
    for (let row = 0; row < total; row += length) {
      for (let start = row; start < row + length; start += 2 * run) {
        const middle = Math.min(start + run, row + length);
        const end = Math.min(start + 2 * run, row + length);
        let left = start;
        let right = middle;
        for (let next = start; next < end; next++) {
          const takesRight = left === middle || (right < end && precedes(order[right]!, order[left]!));
          merged[next] = order[takesRight ? right : left]!;
          if (takesRight) right++;
          else left++;
        }
      }
    }
    const emptied = order;
    order = merged;
    merged = emptied;
  }
  return order;
}

function permuted(array: ArrayLiteral, order: Int32Array): ArrayLiteral {
  const result = arrayLiteral(array.shape);
  const source = wordsOf(array);
  const target = wordsOf(result);
  const words = wordsPerElement(array);
  for (let i = 0; i < order.length; i++) {
    for (let w = 0; w < words; w++) target[i * words + w] = source[order[i]! * words + w]!;
  }
  return result;
}

/** The `k` extreme values of each row with their indices. Floats are in total order, and ties keep theirs. */
export function topK(input: ArrayLiteral, k: number, direction: "largest" | "smallest"): Literal {
  const { dims } = input.shape;
  const keys = holdsSignallingNaN(input) ? orderKeys(input) : input;
  const { data } = keys;
  const length = at(dims, dims.length - 1);
  const floats = isFloat(keys.shape.type) ? lanesOf(keys) : undefined;
  const isBelow = (i: number, j: number): boolean =>
    floats ? totalOrder(floats[i]!, floats[j]!) < 0 : data[i]! < data[j]!;
  const isAbove = (i: number, j: number): boolean => isBelow(j, i);
  const order = sortRows(elementCount(input.shape), length, direction === "largest" ? isAbove : isBelow);
  const positions = order.map((offset) => offset % length);
  const indices = arrayLiteral(arrayShape("s32", dims), positions);
  const corner = dims.map(() => 0);
  return tupleLiteral([permuted(input, order), indices].map((array) => sliced(array, corner, dims.with(-1, k))));
}

export const sortingKernels: Kernels<"sort" | "topk"> = {
  sort: keepingPayloads((operands, { attrs }, context) => {
    const { shape } = at(operands, 0);
    const axis = at(attrs.dimensions, 0);
    const axisLast = [...omit(range(shape.dims.length), [axis]), axis];
    const rows = operands.map((operand) => transposed(operand, axisLast));
    const comparator = context.programOf(attrs.to_apply);
    const { inputs } = comparator;
    const verdict = at(comparator.outputs, 0).lanes;
    const keys = rows.map(lanesOf);
    const order = sortRows(elementCount(shape), at(shape.dims, axis), (i, j) => {
      for (let k = 0; k < keys.length; k++) {
        const { width, lanes } = inputs[2 * k]!;
        moveElement(width, keys[k]!, i, lanes, 0);
        moveElement(width, keys[k]!, j, inputs[2 * k + 1]!.lanes, 0);
      }
      context.spendOnElements(1);
      comparator.run(1);
      return verdict[0] !== 0;
    });
    return oneOrMany(rows.map((row) => transposed(permuted(row, order), invert(axisLast))));
  }),

  topk: ([input], { attrs }) => topK(input, attrs.k, attrs.largest ? "largest" : "smallest"),
};
