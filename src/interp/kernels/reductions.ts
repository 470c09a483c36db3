import type { Computation } from "../../ir/computation.js";
import { arrayLiteral, asArrayLiteral, tupleLiteral, type ArrayLiteral, type Literal } from "../../ir/literal.js";
import { at, omit, pick, product, range, sorted } from "../../ir/lists.js";
import type { reductionOps } from "../../ir/ops/reductions.js";
import { arraysIn, asArray, elementCount, stridesOf, type ArrayShape } from "../../ir/shape.js";
import type { Context } from "../context.js";
import { lanesOf, load, loadScattered, moveElement, repeatFirst, store } from "../lanes.js";
import { converted, inDoubles } from "../map-elements.js";
import { fromBits, keepingPayloads, needsBits, programsOnBits, toBits, updateElement } from "../on-bits.js";
import { BATCH, type ScalarProgram } from "../scalar/program.js";
import { longSumsOf, mostOverlaps } from "../scalar/sums.js";
import { copyBox, filled, offsetsOf, reshaped, slicedAlong, viewOf } from "../strided.js";
import { elementsIn, oneOrMany, type Kernels } from "./kernel.js";
import { HOLE, SlidingWindow } from "./windows.js";

/** Runs a reducer on `count` lanes, and makes its results the accumulators. */
function accumulate(reducer: ScalarProgram, count: number): void {
  const { inputs, outputs } = reducer;
  reducer.run(count);
  for (let r = 0; r < outputs.length; r++) {
    const { lanes, width } = outputs[r]!;
    const accumulator = inputs[r]!.lanes;
    if (accumulator === lanes) continue;
    for (let i = 0; i < count * width; i++) accumulator[i] = lanes[i]!;
  }
}

function fold([first, ...rest]: readonly ArrayLiteral[], program: ScalarProgram): ArrayLiteral {
  const result = arrayLiteral(first!.shape);
  const accumulator = at(program.inputs, 0).lanes;
  const element = at(program.inputs, 1).lanes;
  const total = elementCount(result.shape);
  for (let start = 0; start < total; start += BATCH) {
    const count = Math.min(BATCH, total - start);
    load(first!, start, count, accumulator);
    for (const array of rest) {
      load(array, start, count, element);
      accumulate(program, count);
    }
    store(accumulator, count, result, start);
  }
  return result;
}

/** Folds arrays of one shape elementwise, from the first to the last. */
export function foldArrays(arrays: readonly ArrayLiteral[], reducer: Computation, context: Context): ArrayLiteral {
  const first = at(arrays, 0);
  if (arrays.length === 1) return first;
  if (!needsBits(reducer, arrays, context)) return fold(arrays, context.reducerOf(reducer));
  return fromBits(fold(arrays.map(toBits), programsOnBits(context).reducerOf(reducer)), first.shape.type);
}

/** The operands of a reduction, in the types of the reducer's parameters. */
function split(
  operands: readonly ArrayLiteral[],
  { inputs }: ScalarProgram,
): Record<"arrays" | "inits", ArrayLiteral[]> {
  const count = operands.length / 2;
  return {
    arrays: operands.slice(0, count).map((array, r) => converted(array, at(inputs, count + r).type)),
    inits: operands.slice(count).map((init, r) => converted(init, at(inputs, r).type)),
  };
}

const fresh = (shape: ArrayShape): ArrayLiteral => arrayLiteral(shape);

export const reductionKernels: Kernels<Exclude<keyof typeof reductionOps, "sort" | "topk">> = {
  reduce: keepingPayloads((operands, { shape, attrs }, context) => {
    const reducer = context.reducerOf(attrs.to_apply);
    const { inputs } = reducer;
    const { arrays, inits } = split(operands, reducer);
    const { dims } = at(arrays, 0).shape;
    const reduced = sorted(attrs.dimensions);
    const kept = omit(range(dims.length), attrs.dimensions);
    const offsetsAlong = (axes: readonly number[]): Int32Array =>
      offsetsOf(pick(dims, axes), pick(stridesOf(dims), axes));
    const results = arraysIn(shape).map(fresh);
    const firsts = offsetsAlong(kept);
    const steps = dims.includes(0) ? [] : offsetsAlong(reduced);
    for (let start = 0; start < firsts.length; start += BATCH) {
      const batch = firsts.subarray(start, start + BATCH);
      const count = batch.length;
      context.spendOnElements(count * steps.length);
      inits.forEach((init, r) => {
        load(init, 0, 1, inputs[r]!.lanes);
        repeatFirst(inputs[r]!.width, inputs[r]!.lanes, count);
      });
      for (let k = 0; k < steps.length; k++) {
        for (let r = 0; r < arrays.length; r++) {
          loadScattered(arrays[r]!, steps[k]!, batch, inputs[arrays.length + r]!.lanes);
        }
        accumulate(reducer, count);
      }
      results.forEach((result, r) => store(inputs[r]!.lanes, count, result, start));
    }
    return oneOrMany(results);
  }),

  "reduce-window": keepingPayloads((operands, { shape, attrs }, context) => {
    const reducer = context.reducerOf(attrs.to_apply);
    const { inputs } = reducer;
    const { arrays, inits } = split(operands, reducer);
    const elements = arrays.map(lanesOf);
    const initial = inits.map(lanesOf);
    const results = arraysIn(shape).map(fresh);
    const { dims } = at(arrays, 0).shape;
    const outputDims = at(results, 0).shape.dims;
    const count = arrays.length;
    const window = new SlidingWindow(attrs.window, dims, stridesOf(dims), outputDims);
    const total = product(outputDims);
    for (let output = 0; output < total; output++) {
      context.spendOnElements(window.taps.length);
      window.moveTo(output);
      for (let r = 0; r < count; r++) moveElement(inputs[r]!.width, initial[r]!, 0, inputs[r]!.lanes, 0);
      for (const tap of window.taps) {
        if (tap === HOLE) continue;
        for (let r = 0; r < count; r++) moveElement(inputs[r]!.width, elements[r]!, tap, inputs[count + r]!.lanes, 0);
        accumulate(reducer, 1);
      }
      for (let r = 0; r < count; r++) store(inputs[r]!.lanes, 1, results[r]!, output);
    }
    return oneOrMany(results);
  }),

  "select-and-scatter"([input, source, init], { type, shape, attrs }, context) {
    const isLongSum = longSumsOf(attrs.scatter, mostOverlaps(attrs.window, source.shape.dims)).length > 0;
    const scattersBits = needsBits(attrs.scatter, [source, init], context);
    const selectsOnBits = needsBits(attrs.select, [input], context);
    const select = (selectsOnBits ? programsOnBits(context) : context).programOf(attrs.select);
    const scatter = isLongSum ? context.reducerOf(attrs.scatter) : context.programOf(attrs.scatter);
    const best = at(select.inputs, 0);
    const rival = at(select.inputs, 1);
    const keepsBest = at(select.outputs, 0).lanes;
    const initial = filled(converted(init, type), asArray(shape));
    const result = isLongSum ? inDoubles(initial) : initial;
    const elements = lanesOf(selectsOnBits ? toBits(input) : input);
    const { dims } = input.shape;
    const window = new SlidingWindow(attrs.window, dims, stridesOf(dims), source.shape.dims);
    const total = elementCount(source.shape);
    for (let output = 0; output < total; output++) {
      context.spendOnElements(window.taps.length);
      window.moveTo(output);
      let chosen = HOLE;
      for (const tap of window.taps) {
        if (tap === HOLE) continue;
        if (chosen !== HOLE) {
          moveElement(best.width, elements, chosen, best.lanes, 0);
          moveElement(rival.width, elements, tap, rival.lanes, 0);
          select.run(1);
        }
        if (chosen === HOLE || !keepsBest[0]) chosen = tap;
      }
      if (chosen === HOLE) continue;
      if (scattersBits) {
        updateElement(context, attrs.scatter, [result], chosen, [source], output);
        continue;
      }
      load(result, chosen, 1, at(scatter.inputs, 0).lanes);
      load(source, output, 1, at(scatter.inputs, 1).lanes);
      scatter.run(1);
      store(at(scatter.outputs, 0).lanes, 1, result, chosen);
    }
    return converted(result, type);
  },

  map: keepingPayloads((operands, { shape, attrs }, context) => {
    const program = context.programOf(attrs.to_apply);
    const result = arrayLiteral(asArray(shape));
    const arrays = operands.map((array, i) => converted(array, at(program.inputs, i).type));
    const total = elementCount(shape);
    for (let start = 0; start < total; start += BATCH) {
      const count = Math.min(BATCH, total - start);
      arrays.forEach((array, i) => load(array, start, count, at(program.inputs, i).lanes));
      program.run(count);
      store(at(program.outputs, 0).lanes, count, result, start);
    }
    return result;
  }),

  scan(operands, { shape, attrs }, context) {
    const axis = at(attrs.dimensions, 0);
    const inputs = operands.slice(0, operands.length - attrs.num_carries);
    const shapes = arraysIn(shape);
    const outputs = shapes.slice(0, shapes.length - attrs.num_carries).map(fresh);
    const positions = range(at(at(inputs, 0).shape.dims, axis));
    let carries: readonly Literal[] = operands.slice(inputs.length);
    for (const position of attrs.is_reverse ? positions.reverse() : positions) {
      const slices = inputs.map((x) => reshaped(slicedAlong(x, axis, position, 1), omit(x.shape.dims, [axis])));
      const results = elementsIn(context.call(attrs.to_apply, [...slices, ...carries]));
      outputs.forEach((output, i) => {
        const { type, dims } = output.shape;
        const slice = reshaped(converted(asArrayLiteral(at(results, i)), type), dims.with(axis, 1));
        const corner = dims.map((_, d) => (d === axis ? position : 0));
        copyBox(slice.shape.dims, viewOf(slice), viewOf(output, corner));
      });
      carries = results.slice(outputs.length);
    }
    const values = [...outputs, ...carries];
    return shape.type === "tuple" ? tupleLiteral(values) : oneOrMany(values);
  },
};
