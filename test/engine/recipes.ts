// Each recipe adds an op on `x` to a random module and returns its results, or nothing if it does not suit `x`.
import { omit, pick, product, range } from "../../src/ir/lists.js";
import { Scope, isFloat } from "./random-module.js";

const axesOf = (x) => range(x.dims.length);
const scalar = (type) => ({ type, dims: [] });
const fits = (s, dims) => dims.every((size) => size > 0) && product(dims) <= s.mostElements;
const combiner = (s, type, opcode) => s.callee([type, type], (c, a, b) => c.like(a, opcode, [a, b]));
const compared = (s, a, b, direction) => s.emit("pred", a.dims, "compare", [a, b], `direction=${direction}`);

/** Indices from a little below zero to a little beyond `size`. */
function indices(s, dims, size) {
  const raw = s.converted(s.summable(s.fitted({ type: "f32", dims })), "s32");
  const iota = dims.length > 0 ? s.like(raw, "iota", [], "iota_dimension=0") : s.filled(raw, s.dice.below(size));
  const spread = s.like(raw, "add", [raw, s.like(raw, "multiply", [iota, s.filled(raw, 7)])]);
  return s.converted(
    s.like(raw, "remainder", [spread, s.filled(raw, size + 2)]),
    s.dice.pick(["s32", "s32", "s64", "u32"]),
  );
}
const starts = (s, x) => x.dims.map((size) => s.converted(indices(s, [], size), "s32"));

function windowOver(s, sizes) {
  const dims = sizes.map((size) => {
    const [length, stride, low, high] = [
      1 + s.dice.below(3),
      1 + s.dice.below(2),
      s.dice.below(3),
      s.dice.below(4) - 1,
    ];
    const [base, taps] = [s.dice.pick([1, 1, 1, 1, 2, 3]), s.dice.oneIn(5) ? 2 : 1];
    const result = Math.floor(((size - 1) * base + low + high - (length - 1) * taps) / stride) + 1;
    return { length, stride, pad: `${low}_${high}`, base, taps, result };
  });
  const all = (field) => dims.map((dim) => dim[field]).join("x");
  const text = `size=${all("length")} stride=${all("stride")} pad=${all("pad")} lhs_dilate=${all("base")} rhs_dilate=${all("taps")}`;
  return { text, lengths: dims.map(({ length }) => length), results: dims.map(({ result }) => result) };
}

function arithmetic(s, x) {
  const opcodes = isFloat(x)
    ? ["add", "subtract", "multiply", "maximum", "minimum"]
    : ["add", "subtract", "multiply", "xor", "divide", "shift-left"];
  return s.dice.oneIn(5)
    ? s.like(x, "negate", [x])
    : s.like(x, s.dice.pick(opcodes), s.dice.shuffled([x, s.fitted(x)]));
}

function reduce(s, x, axes = s.dice.some(axesOf(x))) {
  const opcode = s.dice.pick(["add", "add", "maximum", "minimum"]);
  const input = opcode === "add" ? s.summable(x) : x;
  const attributes = `dimensions={${axes.join()}}, to_apply=${combiner(s, x.type, opcode)}`;
  return s.emit(x.type, omit(x.dims, axes), "reduce", [input, s.filled(scalar(x.type), 1)], attributes);
}

/** A computation from a tuple shaped as `inputs` to one shaped as `outputs`. */
function region(s, inputs, finish) {
  const inner = new Scope(s.module, s.depth + 1);
  const given = inner.several(inputs, "parameter(0)");
  inner.values = [...given];
  finish(inner, given);
  return inner.close();
}

export const RECIPES = [
  arithmetic,
  arithmetic,
  arithmetic,
  arithmetic,
  (s, x) => s.converted(x, s.type()),
  (s, x) => s.like(x, "select", [compared(s, x, s.fitted(x), s.dice.pick(["LT", "GE", "NE"])), s.fitted(x), x]),
  (s, x) =>
    x.dims.length > 0 && s.like(x, "add", [x, s.like(x, "iota", [], `iota_dimension=${s.dice.pick(axesOf(x))}`)]),

  function broadcast(s, x) {
    const axis = s.dice.below(x.dims.length + 1);
    const dims = x.dims.toSpliced(axis, 0, s.size());
    return (
      dims.length < 5 &&
      fits(s, dims) &&
      s.emit(x.type, dims, "broadcast", [x], `dimensions={${omit(range(dims.length), [axis]).join()}}`)
    );
  },
  function transpose(s, x) {
    const order = s.dice.shuffled(axesOf(x));
    return s.emit(x.type, pick(x.dims, order), "transpose", [x], `dimensions={${order.join()}}`);
  },
  function reshape(s, x) {
    const size = product(x.dims);
    const first = s.dice.pick(range(1, 70).filter((n) => size % n === 0));
    return s.emit(
      x.type,
      s.dice.oneIn(2) ? s.dice.shuffled(x.dims) : s.dice.shuffled([first, size / first]),
      "reshape",
      [x],
    );
  },
  (s, x) => s.like(x, "reverse", [x], `dimensions={${s.dice.some(axesOf(x)).join()}}`),
  function slice(s, x) {
    const cuts = x.dims.map((size) =>
      s.dice.oneIn(2) ? [0, size, 1] : [s.dice.below(size), size, 1 + s.dice.below(2)],
    );
    const dims = cuts.map(([start, limit, stride]) => Math.ceil((limit - start) / stride));
    return (
      dims.length > 0 && s.emit(x.type, dims, "slice", [x], `slice={${cuts.map((cut) => `[${cut.join(":")}]`).join()}}`)
    );
  },
  function pad(s, x) {
    const pads = x.dims.map(() => [
      s.dice.below(7) - 1,
      s.dice.below(4) - 1,
      s.dice.oneIn(4) ? 1 + s.dice.below(2) : 0,
    ]);
    const dims = pads.map(([low, high, interior], d) => low + high + x.dims[d] + (x.dims[d] - 1) * interior);
    const padding = `padding=${pads.map((each) => each.join("_")).join("x")}`;
    return dims.length > 0 && fits(s, dims) && s.emit(x.type, dims, "pad", [x, s.fitted(scalar(x.type))], padding);
  },
  function concatenate(s, x) {
    if (x.dims.length === 0) return;
    const axis = s.dice.pick(axesOf(x));
    const sizes = range(1 + s.dice.below(5)).map(() => s.dice.pick([1, 3, x.dims[axis]]));
    const dims = x.dims.with(
      axis,
      sizes.reduce((a, b) => a + b, x.dims[axis]),
    );
    if (!fits(s, dims)) return;
    const pieces = [x, ...sizes.map((size) => s.fitted({ type: x.type, dims: x.dims.with(axis, size) }))];
    return s.emit(x.type, dims, "concatenate", s.dice.shuffled(pieces), `dimensions={${axis}}`);
  },

  function dynamicSlice(s, x) {
    const dims = x.dims.map((size) => 1 + s.dice.below(size));
    return s.emit(x.type, dims, "dynamic-slice", [x, ...starts(s, x)], `dynamic_slice_sizes={${dims.join()}}`);
  },
  function dynamicUpdateSlice(s, x) {
    const piece = s.fitted({
      type: x.type,
      dims: x.dims.map((size) => s.dice.pick([1, size, 1 + s.dice.below(size)])),
    });
    return s.like(x, "dynamic-update-slice", [x, piece, ...starts(s, x)]);
  },
  function gather(s, x) {
    if (x.dims.length === 0) return;
    const [axis, count] = [s.dice.pick(axesOf(x)), s.size()];
    const sizes = x.dims.with(axis, 1 + s.dice.below(Math.min(3, x.dims[axis])));
    const place = s.dice.below(sizes.length + 1);
    const dims = sizes.toSpliced(place, 0, count);
    const attributes = `offset_dims={${omit(range(dims.length), [place]).join()}}, collapsed_slice_dims={}, start_index_map={${axis}}, index_vector_dim=1, slice_sizes={${sizes.join()}}`;
    return (
      dims.length < 5 &&
      fits(s, dims) &&
      s.emit(x.type, dims, "gather", [x, indices(s, [count], x.dims[axis])], attributes)
    );
  },
  function scatter(s, x) {
    if (x.dims.length === 0) return;
    const [axis, count] = [s.dice.pick(axesOf(x)), s.size()];
    const dims = [count, ...x.dims.with(axis, 1 + s.dice.below(Math.min(5, x.dims[axis])))];
    if (!fits(s, dims)) return;
    const attributes = `update_window_dims={${range(1, dims.length).join()}}, inserted_window_dims={}, scatter_dims_to_operand_dims={${axis}}, index_vector_dim=1`;
    const operands = [x, indices(s, [count, 1], x.dims[axis]), s.fitted({ type: x.type, dims })];
    return s.like(
      x,
      "scatter",
      operands,
      `${attributes}, to_apply=${combiner(s, x.type, s.dice.pick(["subtract", "maximum"]))}`,
    );
  },

  reduce,
  function normalize(s, x) {
    const axes = s.dice.oneIn(3) ? s.dice.some(axesOf(x)) : axesOf(x).slice(-1);
    return s.like(x, "subtract", [
      x,
      s.like(x, "broadcast", [reduce(s, x, axes)], `dimensions={${omit(axesOf(x), axes).join()}}`),
    ]);
  },
  function argmax(s, x) {
    if (x.dims.length === 0) return;
    const axis = s.dice.pick(axesOf(x));
    const larger = s.callee([x.type, "s32", x.type, "s32"], (c, a, i, b, j) => {
      const keeps = compared(c, a, b, "GE");
      c.tuple([c.like(a, "select", [keeps, a, b]), c.like(i, "select", [keeps, i, j])]);
    });
    const operands = [
      x,
      s.emit("s32", x.dims, "iota", [], `iota_dimension=${axis}`),
      s.filled(scalar(x.type), 0),
      s.filled(scalar("s32"), -1),
    ];
    const shapes = [x.type, "s32"].map((type) => ({ type, dims: omit(x.dims, [axis]) }));
    return s.several(
      shapes,
      `reduce(${operands.map(({ name }) => name).join(", ")}), dimensions={${axis}}, to_apply=${larger}`,
    );
  },
  function reduceWindow(s, x) {
    if (x.dims.length === 0) return;
    const { text, results } = windowOver(s, x.dims);
    const attributes = () => `window={${text}}, to_apply=${combiner(s, x.type, s.dice.pick(["maximum", "subtract"]))}`;
    return fits(s, results) && s.emit(x.type, results, "reduce-window", [x, s.filled(scalar(x.type), 0)], attributes());
  },

  function dot(s, x) {
    const axes = s.dice.shuffled(axesOf(x));
    const batch = axes.splice(0, s.dice.oneIn(3) ? 1 : 0);
    const summed = axes.splice(0, s.dice.oneIn(4) ? 2 : 1);
    const sizes = [...pick(x.dims, [...batch, ...summed]), ...s.dims(s.dice.pick([0, 1, 1, 2]))];
    const order = s.dice.shuffled(range(sizes.length));
    const bound = range(batch.length + summed.length).map((i) => order.indexOf(i));
    const dims = [...pick(x.dims, batch), ...omit(x.dims, [...batch, ...summed]), ...omit(pick(sizes, order), bound)];
    if (!fits(s, sizes) || !fits(s, dims) || dims.length > 4) return;
    const other = s.summable(s.fitted({ type: x.type, dims: pick(sizes, order) }));
    const lhs = `lhs_batch_dims={${batch.join()}}, lhs_contracting_dims={${summed.join()}}`;
    const rhs = `rhs_batch_dims={${bound.slice(0, batch.length).join()}}, rhs_contracting_dims={${bound.slice(batch.length).join()}}`;
    return s.emit(x.type, dims, "dot", [s.summable(x), other], `${lhs}, ${rhs}`);
  },
  function convolution(s, x) {
    if (x.dims.length < 3) return;
    const spatial = range(x.dims.length - 2).map(String);
    const [from, kernel, to] = ["bf", "io", "bf"].map((letters) => s.dice.shuffled([...letters.split(""), ...spatial]));
    const size = (label) => x.dims[from.indexOf(label)];
    const grouped = s.dice.pick(["f", "f", "b"]);
    const groups = s.dice.oneIn(2) ? 1 : s.dice.pick(range(1, 20).filter((n) => size(grouped) % n === 0));
    const [featureGroups, batchGroups] = grouped === "f" ? [groups, 1] : [1, groups];
    const { text, lengths, results } = windowOver(s, spatial.map(size));
    const outputs = groups * s.dice.pick([1, 2, 5, 9, 16]);
    const kernelDims = kernel.map((label) => ({ i: size("f") / featureGroups, o: outputs, ...lengths })[label]);
    const dims = to.map((label) => ({ b: size("b") / batchGroups, f: outputs, ...results })[label]);
    if (!fits(s, dims) || !fits(s, kernelDims)) return;
    const window = `window={${text} rhs_reversal=${spatial.map(() => s.dice.below(2)).join("x")}}`;
    const labels = `dim_labels=${from.join("")}_${kernel.join("")}->${to.join("")}`;
    const operands = [s.summable(x), s.summable(s.fitted({ type: x.type, dims: kernelDims }))];
    return s.emit(
      x.type,
      dims,
      "convolution",
      operands,
      `${window}, ${labels}, feature_group_count=${featureGroups}, batch_group_count=${batchGroups}`,
    );
  },

  function sort(s, x) {
    if (x.dims.length === 0) return;
    const [key, direction] = [s.summable(x), s.dice.pick(["LT", "GT", "LE"])];
    const comparator = s.callee([x.type, x.type, x.type, x.type], (c, a, b) => compared(c, a, b, direction));
    return s.several(
      [x, x],
      `sort(${key.name}, ${x.name}), dimensions={${s.dice.pick(axesOf(x))}}, is_stable=true, to_apply=${comparator}`,
    );
  },

  function loop(s, x) {
    if (s.depth > 1) return;
    const state = [s.filled(scalar("s32"), 0), x, s.dice.pick([x, s.fitted(x)]), s.any(), s.fitted(scalar(s.type()))];
    const condition = region(s, state, (c, [i]) => compared(c, i, c.filled(i, s.dice.below(4)), "LT"));
    const body = region(s, state, (c, [i, ...rest]) => {
      c.grow(1 + s.dice.below(5));
      c.tuple([c.like(i, "add", [i, c.filled(i, 1)]), ...rest.map((old) => (s.dice.oneIn(4) ? old : c.fitted(old)))]);
    });
    return s.several(state, `while(${s.tuple(state)}), condition=${condition}, body=${body}`).toReversed();
  },
  function conditional(s, x) {
    if (s.depth > 1) return;
    const [inputs, outputs] = [
      [x, s.any()],
      [x, x, s.any()],
    ];
    const branches = range(3).map(() =>
      region(s, inputs, (c) => {
        c.grow(s.dice.below(3));
        c.tuple(outputs.map((output) => c.fitted(output)));
      }),
    );
    const [selector, tuple] = [s.converted(indices(s, [], 3), "s32"), s.tuple(inputs)];
    return s.several(
      outputs,
      `conditional(${selector.name}, ${tuple}, ${tuple}, ${tuple}), branch_computations={${branches.join()}}`,
    );
  },
];

// Few values suit a matrix product, so it gets more tries.
RECIPES.push(...RECIPES.filter(({ name }) => name === "dot").flatMap((dot) => [dot, dot, dot]));

/** Those that keep to rows, so that kernels chain into stages, and some that must not be chained. */
export const ROW_RECIPES = [
  "arithmetic",
  "arithmetic",
  "arithmetic",
  "normalize",
  "normalize",
  "normalize",
  "transpose",
  "reshape",
  "pad",
  "loop",
].map((name) => RECIPES.find((recipe) => recipe.name === name));
