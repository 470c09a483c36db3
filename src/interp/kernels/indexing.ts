import type { Computation } from "../../ir/computation.js";
import { isFloat } from "../../ir/element-type.js";
import { arrayLiteral, type ArrayLiteral } from "../../ir/literal.js";
import { at, clamp, omit, pick, range } from "../../ir/lists.js";
import { payloadTest } from "../../ir/nan-payloads.js";
import {
  gatherIndexing,
  scatterIndexing,
  spannedDims,
  type Indexing,
  type indexingOps,
} from "../../ir/ops/indexing.js";
import { arrayShape, stridesOf } from "../../ir/shape.js";
import { lanesOf, load, lostInLanes, moveElement, numbersOf, store } from "../lanes.js";
import { converted, inDoubles } from "../map-elements.js";
import { mayKeepPayloads, needsBits, updateElement } from "../on-bits.js";
import { longSumsOf, mostCollisions } from "../scalar/sums.js";
import { copyOf, offsetsOf, wordsOf, wordsPerElement } from "../strided.js";
import { oneOrMany, type Kernels } from "./kernel.js";

/** The "slices" are gather's result and scatter's updates. */
interface SizedIndexing extends Indexing {
  readonly inputDims: readonly number[];
  readonly slicesDims: readonly number[];
}

interface Windows {
  /** Where each window starts in the input, or -1 if it is dropped, and in the slices. */
  readonly inputStarts: Int32Array;
  readonly sliceStarts: Int32Array;
  /** Where each element of a window lies, from its start. */
  readonly inputOffsets: Int32Array;
  readonly sliceOffsets: Int32Array;
}

function locateWindows(indices: ArrayLiteral, indexing: SizedIndexing, outOfBounds: "clamp" | "drop"): Windows {
  const { inputDims, slicesDims, windowDims, indexMap, inputBatching, indicesBatching, indexVectorDim } = indexing;
  const inputStrides = stridesOf(inputDims);
  const sliceStrides = stridesOf(slicesDims);
  const spanned = spannedDims(indexing, inputDims);
  const windowSizes = pick(slicesDims, windowDims);
  const limits = indexMap.map((d) => at(inputDims, d) - (windowSizes[spanned.indexOf(d)] ?? 1));

  const indexStrides = stridesOf(indices.shape.dims);
  const batchDims = omit(range(indexStrides.length), [indexVectorDim]);
  const batchSizes = pick(indices.shape.dims, batchDims);
  const vectors = offsetsOf(batchSizes, pick(indexStrides, batchDims));
  const values = numbersOf(indices);
  const step = indexStrides[indexVectorDim] ?? 0;

  const batchStrides = batchDims.map((d) => {
    const inputDim = inputBatching[indicesBatching.indexOf(d)];
    return inputDim === undefined ? 0 : at(inputStrides, inputDim);
  });
  const inputStarts = offsetsOf(batchSizes, batchStrides).map((batchStart, window) => {
    let start = batchStart;
    for (let k = 0; k < indexMap.length; k++) {
      // XLA lets a dimension be both, and then ignores the index.
      if (inputBatching.includes(indexMap[k]!)) continue;
      const wanted = values[vectors[window]! + k * step]!;
      const allowed = clamp(0, wanted, limits[k]!);
      if (allowed < 0 || (allowed !== wanted && outOfBounds === "drop")) return -1;
      start += allowed * inputStrides[indexMap[k]!]!;
    }
    return inputDims.includes(0) ? -1 : start;
  });
  return {
    inputStarts,
    sliceStarts: offsetsOf(batchSizes, omit(sliceStrides, windowDims)),
    inputOffsets: offsetsOf(windowSizes, pick(inputStrides, spanned)),
    sliceOffsets: offsetsOf(windowSizes, pick(sliceStrides, windowDims)),
  };
}

function forEachPair(windows: Windows, visit: (inInput: number, inSlices: number) => void): void {
  const { inputStarts, sliceStarts, inputOffsets, sliceOffsets } = windows;
  for (let window = 0; window < inputStarts.length; window++) {
    const input = inputStarts[window]!;
    const slice = sliceStarts[window]!;
    if (input < 0) continue;
    for (let i = 0; i < inputOffsets.length; i++) visit(input + inputOffsets[i]!, slice + sliceOffsets[i]!);
  }
}

/** It looks only under the windows, since a scatter in a loop must not take time for all of its target. */
function meetsPayload(combiner: Computation, targets: readonly ArrayLiteral[], windows: Windows): boolean {
  if (!mayKeepPayloads(combiner)) return false;
  let isMet = false;
  for (const [i, target] of targets.entries()) {
    const { type, isUsed, isRoot } = at(combiner.parameters, i);
    if (!isFloat(type) || !(isUsed || isRoot)) continue;
    const isLost = payloadTest(target, lostInLanes(target.shape.type));
    forEachPair(windows, (index) => (isMet ||= isLost(index)));
  }
  return isMet;
}

export const indexingKernels: Kernels<keyof typeof indexingOps> = {
  gather([input, indices], { dims, attrs }) {
    const indexing = {
      inputDims: input.shape.dims,
      slicesDims: dims,
      ...gatherIndexing(attrs),
    };
    const result = arrayLiteral(arrayShape(input.shape.type, dims));
    const source = wordsOf(input);
    const target = wordsOf(result);
    const words = wordsPerElement(input);
    forEachPair(locateWindows(indices, indexing, "clamp"), (from, to) => {
      for (let w = 0; w < words; w++) target[to * words + w] = source[from * words + w]!;
    });
    return result;
  },

  scatter(operands, instr, context, writable = copyOf) {
    const { attrs } = instr;
    const count = operands.length >> 1;
    const indexing = {
      inputDims: at(operands, 0).shape.dims,
      slicesDims: at(operands, count + 1).shape.dims,
      ...scatterIndexing(attrs),
    };
    const longSums = longSumsOf(attrs.to_apply, mostCollisions(instr));
    const program = longSums.length > 0 ? context.reducerOf(attrs.to_apply) : context.programOf(attrs.to_apply);
    const { inputs, outputs } = program;
    const results = operands
      .slice(0, count)
      .map((target, i) => (longSums.includes(i) ? inDoubles(writable(target)) : writable(target)));
    const given = operands.slice(count + 1);
    const windows = locateWindows(at(operands, count), indexing, "drop");
    if (needsBits(attrs.to_apply, given, context) || meetsPayload(attrs.to_apply, results, windows)) {
      forEachPair(windows, (target, source) => updateElement(context, attrs.to_apply, results, target, given, source));
      return oneOrMany(results);
    }
    const updates = given.map((update, i) => lanesOf(converted(update, at(inputs, count + i).type)));
    forEachPair(windows, (target, source) => {
      for (let i = 0; i < count; i++) {
        const update = inputs[count + i]!;
        load(results[i]!, target, 1, inputs[i]!.lanes);
        moveElement(update.width, updates[i]!, source, update.lanes, 0);
      }
      program.run(1);
      for (let i = 0; i < count; i++) store(outputs[i]!.lanes, 1, results[i]!, target);
    });
    return oneOrMany(results.map((result, i) => converted(result, at(operands, i).shape.type)));
  },
};
