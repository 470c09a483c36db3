// A convolution is, for each group, a matrix of the input's patches times a matrix of the kernel's filters.
import type { Instruction } from "../../ir/instruction.js";
import { arrayLiteral, type ArrayLiteral } from "../../ir/literal.js";
import { at, invert, pick, product } from "../../ir/lists.js";
import type { Attrs } from "../../ir/ops/index.js";
import { arrayShape, stridesOf } from "../../ir/shape.js";
import type { Context } from "../context.js";
import { lanesOf, store, widthOf, type Lanes } from "../lanes.js";
import { reversed, transposed } from "../strided.js";
import { PANEL, multiplyMatrices, multiplySome } from "./matmul.js";
import { HOLE, SlidingWindow } from "./windows.js";

/** The kernel as [output feature, tap, input feature]. */
function filtersOf(kernel: ArrayLiteral, { window, dim_labels: labels }: Attrs<"convolution">): Lanes {
  const axes = labels.kernelSpatial.filter((_, i) => at(window, i).reversed);
  const order = [labels.kernelOutput, ...labels.kernelSpatial, labels.kernelInput];
  return lanesOf(transposed(axes.length > 0 ? reversed(kernel, axes) : kernel, order));
}

export function convolve(
  inputArray: ArrayLiteral,
  kernel: ArrayLiteral,
  { type, dims, attrs }: Instruction<"convolution">,
  context: Context,
): ArrayLiteral {
  const { window, dim_labels: labels, feature_group_count: featureGroups, batch_group_count: batchGroups } = attrs;
  const input = transposed(inputArray, [labels.inputBatch, ...labels.inputSpatial, labels.inputFeature]);
  const elements = lanesOf(input);
  const filters = filtersOf(kernel, attrs);
  const order = [labels.outputBatch, ...labels.outputSpatial, labels.outputFeature];
  const result = arrayLiteral(arrayShape(type, pick(dims, order)));

  const spatial = pick(dims, labels.outputSpatial);
  const strides = stridesOf(input.shape.dims);
  const sliding = new SlidingWindow(window, input.shape.dims.slice(1, -1), strides.slice(1, -1), spatial);
  const batches = at(dims, labels.outputBatch);
  const positions = product(spatial);
  const groups = featureGroups * batchGroups;
  const features = at(kernel.shape.dims, labels.kernelInput);
  const outputFeatures = at(dims, labels.outputFeature);
  const columns = outputFeatures / groups;
  const depth = sliding.taps.length * features;
  const width = widthOf(type);

  // A hole adds nothing. A zero can stand for it unless a weight is infinite or NaN; then each patch goes alone.
  const zeroFillsHoles = filters.every(Number.isFinite);
  const isOnInput = (k: number): boolean => sliding.taps[Math.floor(k / features)] !== HOLE;
  const panel = zeroFillsHoles ? PANEL : 1;
  const lhs = new Float64Array(panel * depth * width);
  const out = new Float64Array(panel * columns * width);

  function loadPatches(groupStart: number, first: number, rows: number): void {
    let next = 0;
    for (let row = first; row < first + rows; row++) {
      const start = groupStart + Math.floor(row / positions) * at(strides, 0);
      sliding.moveTo(row % positions);
      for (const tap of sliding.taps) {
        for (let i = 0; i < features * width; i++) {
          lhs[next++] = tap === HOLE ? 0 : elements[(start + tap) * width + i]!;
        }
      }
    }
  }

  for (let group = 0; group < groups; group++) {
    const rhs = filters.subarray(group * columns * depth * width);
    const groupStart = batchGroups > 1 ? group * batches * at(strides, 0) : group * features;
    for (let first = 0; first < batches * positions; first += panel) {
      const rows = Math.min(panel, batches * positions - first);
      context.spendOnElements(rows * columns * depth);
      loadPatches(groupStart, first, rows);
      const matrices = { lhs, rhs, out, rows, columns, depth };
      if (zeroFillsHoles || !sliding.taps.includes(HOLE)) multiplyMatrices(type, matrices);
      else multiplySome(type, matrices, isOnInput);
      for (let row = 0; row < rows; row++) {
        store(out.subarray(row * columns * width), columns, result, (first + row) * outputFeatures + group * columns);
      }
    }
  }
  return transposed(result, invert(order));
}
