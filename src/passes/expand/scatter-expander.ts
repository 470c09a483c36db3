import {
  anyOp,
  at,
  atBounds,
  Builder,
  defineExpander,
  elementCount,
  masksOf,
  omit,
  pick,
  range,
  scatterIndexing,
  sizesOf,
  withSizes,
  type Computation,
  type Instruction,
  type Size,
} from "../../toolkit/index.js";
import { countedLoop, LOOP_OPS } from "./loop.js";
import { batchFirst, cornerOf, listWindows, rowOf, type Windows } from "./windows.js";

export const scatterExpander = defineExpander({
  name: "scatter_expander",
  summary: "Turn each scatter into a loop that combines one window at a time.",
  // A long sum is then rounded at every term.
  exact: false,
  pattern: anyOp("scatter"),
  emits: [...LOOP_OPS, "broadcast", "reshape", "transpose", "slice", "iota", "minimum", "and", "select", "map", "call"],
  dissolvesFusions: true,
  expand: ({ root }, b) => expandScatter(b, root),
});

function expandScatter(b: Builder, { operands, attrs }: Instruction<"scatter">): Instruction[] {
  const arity = operands.length >> 1;
  const inputs = operands.slice(0, arity);
  const indices = at(operands, arity);
  const updates = operands.slice(arity + 1);
  const input = at(inputs, 0);
  const update = at(updates, 0);
  if (elementCount(input.shape) === 0 || elementCount(update.shape) === 0) return inputs;

  const rank = input.dims.length;
  const windows = listWindows(b, input, indices, scatterIndexing(attrs));
  const { batchDims, count, dimensions, starts } = windows;
  const inputSizes = sizesOf(b, input);
  const updateSizes = sizesOf(b, update);
  const spanned = omit(range(rank), [...attrs.inserted_window_dims, ...attrs.input_batching_dims]);
  const ofWindow = <T>(sizes: readonly T[]): (T | 1)[] =>
    range(rank).map((d) => pick(sizes, attrs.update_window_dims)[spanned.indexOf(d)] ?? 1);
  const windowDims = ofWindow(update.dims);
  const windowSizes = ofWindow(updateSizes);

  const isApplied = [
    ...fitsInside(b, windows, inputSizes, windowSizes),
    ...masksOf(b, batchDims, omit(sizesOf(b, indices), [attrs.index_vector_dim])),
    ...masksOf(b, batchDims, omit(updateSizes, attrs.update_window_dims)),
  ].map((mask) => b.reshape(mask, [count]));
  const perWindow = isApplied.length > 0 ? [isApplied.reduce((all, mask) => b.and(all, mask))] : [];
  const perElement = masksOf(b, windowDims, windowSizes);

  const order = batchFirst(update, attrs.update_window_dims);
  const rows = updates.map((each) => b.reshape(b.transpose(atBounds(b, each), order), [count, ...windowDims]));
  // A window of dynamic size is handled at its bound, which may reach past the end of the input.
  const room = windowSizes.map((size, d) => ({ high: typeof size === "number" ? 0 : at(windowDims, d) }));
  const initial = inputs.map((each) => (perElement.length > 0 ? b.pad(atBounds(b, each), 0, room) : atBounds(b, each)));

  const captured = [...rows, ...starts, ...perWindow, ...perElement];
  const results = countedLoop(b, windows, initial, captured, (c, i, arrays, outer) => {
    const corner = cornerOf(c, { dimensions, starts: starts.map(outer) }, rank, i);
    const current = arrays.map((array) => c.dynamicSlice(array, corner, windowDims));
    const combined = combine(c, attrs.to_apply, [...current, ...rows.map((row) => rowOf(c, outer(row), i))]);
    const masks = [...perWindow.map((mask) => rowOf(c, outer(mask), i)), ...perElement.map(outer)];
    // A window that does not fit is clamped, and so is written back as it was.
    return arrays.map((array, k) => {
      const changed = c.convert(at(combined, k), array.type);
      const window = masks.reduce((value, mask) => c.select(mask, value, at(current, k)), changed);
      return c.dynamicUpdateSlice(array, window, corner);
    });
  });
  const origin = input.dims.map(() => 0);
  return results.map((result) => withSizes(b, b.slice(result, origin, input.dims), inputSizes));
}

/** For each dimension in which windows move, which of them lie inside the input. */
function fitsInside(
  b: Builder,
  { dimensions, starts, type }: Windows,
  inputSizes: readonly Size[],
  windowSizes: readonly Size[],
): Instruction[] {
  return dimensions.map((d, k) => {
    const start = at(starts, k);
    const whole = at(inputSizes, d);
    const part = at(windowSizes, d);
    const last =
      typeof whole === "number" && typeof part === "number" ? whole - part : b.convert(b.sub(whole, part), type);
    return b.and(b.ge(start, 0), b.le(start, last));
  });
}

/** Applies the combiner element by element. A map gives one array, so each result of a variadic one has its own. */
function combine(b: Builder, combiner: Computation, given: readonly Instruction[]): Instruction[] {
  const arrays = given.map((array, k) => b.convert(array, at(combiner.parameters, k).type));
  if (combiner.root.shape.type !== "tuple") return [b.map(arrays, combiner)];
  return range(arrays.length / 2).map((k) =>
    b.map(arrays, (c, ...scalars) => c.getTupleElement(c.call(scalars, combiner), k)),
  );
}
