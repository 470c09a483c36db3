// Gathers, scatters and windows of random geometry, against the interpreter.
import fc from "fast-check";
import { expect, test } from "vitest";
import { Builder, literalOf, printModule } from "../../../src/index.js";
import { pick, product, range, sorted } from "../../../src/ir/lists.js";
import { expectExpanded } from "./harness.js";

const RUNS = { numRuns: Number(process.env.PROPERTY_RUNS ?? 100), seed: 1, endOnFailure: true };

/** Runs `check` with a source of choices. */
const forRandomCases = (check) =>
  fc.assert(
    fc.property(fc.gen(), (g) => {
      const int = (min, max) => g(fc.integer, { min, max });
      const shuffled = (items) => g(fc.shuffledSubarray, items, { minLength: items.length });
      const size = () => (int(0, 24) === 12 ? 0 : int(1, 4));
      check({ int, shuffled, size, oneOf: (...items) => items[int(0, items.length - 1)] });
    }),
    RUNS,
  );

/** Makes one of `choices` dynamic, in some cases. */
function sometimesDynamic(b, { int }, x, choices = range(x.dims.length)) {
  const d = choices[int(0, 3 * choices.length)];
  if (d === undefined || x.dims[d] === 0) return x;
  return b.emit("set-dimension-size", [x, b.scalar("s32", int(1, x.dims[d]))], { dimensions: [d] });
}

function randomIndexing(b, random) {
  const { int, shuffled, size, oneOf } = random;
  const inputDims = range(int(0, 4)).map(size);
  const roles = inputDims.map((n) => (n === 0 ? "window" : oneOf("window", "window", "collapsed", "batching")));
  const withRole = (...wanted) => range(roles.length).filter((d) => wanted.includes(roles[d]));
  const [batching, collapsed, spanned] = [withRole("batching"), withRole("collapsed"), withRole("window")];
  const indexMap = shuffled(withRole("window", "collapsed")).slice(int(0, 1));
  const batch = shuffled([...batching, ...range(int(0, 2)).map(() => -1)]);
  const batchDims = batch.map((d) => inputDims[d] ?? size());
  const isImplicit = indexMap.length === 1 && oneOf(true, false);
  const vectorDim = isImplicit ? batch.length : int(0, batch.length);
  const indexDims = isImplicit ? batchDims : batchDims.toSpliced(vectorDim, 0, indexMap.length);
  const placeOf = (k) => k + Number(k >= vectorDim);
  const values = range(product(indexDims)).map(() => oneOf(0, 0, 0, 1, 1, 2, 3, -1, 100));
  const indices = b.constant(literalOf(oneOf("s32", "s8", "u8", "u32", "s64", "u64"), indexDims, values));
  const free = range(batch.length).filter((k) => batch[k] < 0);
  return {
    inputDims,
    batching,
    collapsed,
    spanned,
    indexMap,
    batchDims,
    vectorDim,
    indices: sometimesDynamic(b, random, indices, free.map(placeOf)),
    indicesBatching: batching.map((d) => placeOf(batch.indexOf(d))),
    sliceSizes: inputDims.map((n, d) => (spanned.includes(d) ? int(Math.min(n, 1), n) : 1)),
    windowDims: sorted(shuffled(range(batch.length + spanned.length)).slice(0, spanned.length)),
  };
}

test("gather_expander keeps the results", () =>
  forRandomCases((random) => {
    const b = new Builder();
    const x = randomIndexing(b, random);
    const input = sometimesDynamic(b, random, b.parameter("f32", x.inputDims), [...x.spanned, ...x.collapsed]);
    const gather = b.emit("gather", [input, x.indices], {
      offset_dims: x.windowDims,
      collapsed_slice_dims: x.collapsed,
      start_index_map: x.indexMap,
      operand_batching_dims: x.batching,
      start_indices_batching_dims: x.indicesBatching,
      index_vector_dim: x.vectorDim,
      slice_sizes: x.sliceSizes,
    });
    expectExpanded(printModule(b.build(gather)), "gather_expander", "gather");
  }));

test("scatter_expander keeps the results, and the order of updates", () =>
  forRandomCases((random) => {
    const b = new Builder();
    const x = randomIndexing(b, random);
    const [batchDims, windowSizes] = [[...x.batchDims], pick(x.sliceSizes, x.spanned)];
    const updateDims = range(batchDims.length + windowSizes.length).map((d) =>
      (x.windowDims.includes(d) ? windowSizes : batchDims).shift(),
    );
    const types = ["f32", "s32"].slice(0, random.int(1, 2));
    const mayShrink = (dims, choices) =>
      types.map((type) => sometimesDynamic(b, random, b.parameter(type, dims), types.length > 1 ? [] : choices));
    const [inputs, updates] = [mayShrink(x.inputDims, x.collapsed), mayShrink(updateDims, x.windowDims)];
    const scalars = [...types, ...types].map((type) => ({ type, dims: [] }));
    const to_apply = b.computation("combine", scalars, (c, ...values) => {
      const results = types.map((_, k) => c.sub(c.mul(values[k], 2), values[k + types.length]));
      return results.length > 1 ? c.tuple(results) : results[0];
    });
    const scatter = b.emit("scatter", [...inputs, x.indices, ...updates], {
      update_window_dims: x.windowDims,
      inserted_window_dims: x.collapsed,
      scatter_dims_to_operand_dims: x.indexMap,
      input_batching_dims: x.batching,
      scatter_indices_batching_dims: x.indicesBatching,
      index_vector_dim: x.vectorDim,
      to_apply,
    });
    expectExpanded(printModule(b.build(scatter)), "scatter_expander", "scatter");
  }));

test("select_and_scatter_expander keeps the results, with ties, NaNs and padding", () =>
  forRandomCases(({ int, size, oneOf }) => {
    const b = new Builder();
    const type = oneOf("f32", "bf16", "s8");
    const input = b.parameter(type, range(int(0, 3)).map(size));
    const window = input.dims.map(() => ({
      size: int(1, 3),
      stride: int(1, 2),
      padLow: int(0, 3),
      padHigh: int(-1, 2),
    }));
    const pooled = b.reduceWindow(input, 0, window, (c, x, y) => c.max(x, y));
    const pair = [input, input].map(() => ({ type, dims: [] }));
    const result = b.emit("select-and-scatter", [input, b.parameter(type, pooled.dims), b.parameter(type)], {
      window: pooled.attrs.window,
      select: b.computation("select", pair, (c, x, y) => c[oneOf("ge", "lt")](x, y)),
      scatter: b.computation("scatter", pair, (c, x, y) => c.sub(y, x)),
    });
    expectExpanded(printModule(b.build(result)), "select_and_scatter_expander", "select-and-scatter");
  }));

test("dot_decomposer makes every dot canonical in one run, and keeps the results", () =>
  forRandomCases(({ int, size, shuffled }) => {
    const b = new Builder();
    const [batch, depth] = [range(int(0, 2)).map(size), range(int(0, 2)).map(size)];
    const side = () => {
      const sizes = [...batch, ...depth, ...range(int(0, 2)).map(size)];
      const places = shuffled(range(sizes.length));
      const dims = places.map((_, d) => sizes[places.indexOf(d)]);
      return [
        b.parameter("f32", dims),
        places.slice(0, batch.length),
        places.slice(batch.length, batch.length + depth.length),
      ];
    };
    const [[lhs, lhs_batch_dims, lhs_contracting_dims], [rhs, rhs_batch_dims, rhs_contracting_dims]] = [side(), side()];
    const dot = b.dot(lhs, rhs, { lhs_batch_dims, lhs_contracting_dims, rhs_batch_dims, rhs_contracting_dims });
    const after = expectExpanded(printModule(b.build(dot)), "dot_decomposer", undefined);
    const { operands, attrs } = after.entry.instructions().find(({ opcode }) => opcode === "dot");
    expect([attrs.lhs_batch_dims, attrs.rhs_batch_dims]).toEqual([range(batch.length), range(batch.length)]);
    expect(attrs.lhs_contracting_dims).toHaveLength(1);
    for (const { dims } of operands) expect(dims.length).toBeLessThanOrEqual(batch.length + 2);
  }));
