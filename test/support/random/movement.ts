// Steps that rearrange, cut and join arrays.
import { omit, product, range } from "../../../src/ir/lists.js";
import { arrayShape } from "../../../src/ir/shape.js";
import { unary } from "./elementwise.js";
import { hasElements } from "./grower.js";

const starts = (g, x) => x.dims.map(() => g.like("s32", []));
const sizesWithin = (g, x) => x.dims.map((size) => g.dice.between(1, size));

export const transpose = (g, x) => g.emit("transpose", [x], { dimensions: g.dice.shuffled(range(x.dims.length)) });
export const reverse = (g, x) => g.emit("reverse", [x], { dimensions: g.dice.someOf(range(x.dims.length)) });
export const tuple = (g, x) => g.emit("tuple", [x, g.recent()]);
export const barrier = (g, x) => g.emit("opt-barrier", [x]);

export function iota(g, x) {
  if (x.dims.length === 0 || x.type === "pred") return;
  return g.emit("iota", [], { iota_dimension: g.dice.between(0, x.dims.length - 1) }, x.shape);
}

export function broadcast(g, x, size = g.dice.between(1, 3)) {
  const axis = g.dice.between(0, x.dims.length);
  const dims = x.dims.toSpliced(axis, 0, size);
  return dims.length <= 4 && g.emit.broadcastInDim(x, dims, omit(range(dims.length), [axis]));
}

export const emptied = (g, x) => broadcast(g, x, 0);

export function reshape(g, x) {
  const [first = 1, second = 1, ...rest] = x.dims;
  const choices = [
    [product(x.dims)],
    g.dice.shuffled(x.dims),
    [first * second, ...rest],
    x.dims.filter((size) => size !== 1),
    [1, ...x.dims],
  ];
  return g.emit("reshape", [x], {}, arrayShape(x.type, g.dice.oneOf(choices)));
}

export const betweenReshapes = (g, x) => reshape(g, unary(g, g.dice.oneOf([reshape, transpose])(g, x)));

export function slice(g, x) {
  const slice = x.dims.map((size) => {
    const start = g.dice.chance(0.6) ? 0 : g.dice.between(0, Math.max(size - 1, 0));
    const limit = g.dice.chance(0.6) ? size : g.dice.between(Math.min(start + 1, size), size);
    return { start, limit, stride: g.dice.oneOf([1, 1, 1, 2]) };
  });
  return g.emit("slice", [x], { slice });
}

export function concatenate(g, x) {
  if (x.dims.length === 0) return;
  const axis = g.dice.between(0, x.dims.length - 1);
  const other = () => g.like(x.type, x.dims.with(axis, g.dice.oneOf([1, x.dims[axis]])));
  const parts = [x, ...range(g.dice.between(0, 2)).map(other)];
  return g.emit("concatenate", g.dice.shuffled(parts), { dimensions: [axis] });
}

export function pad(g, x) {
  const edge = (size) => g.dice.oneOf(size > 1 ? [0, 0, 1, 2, -1] : [0, 1]);
  const padding = x.dims.map((size) => ({ low: edge(size), high: edge(size), interior: g.dice.oneOf([0, 0, 0, 1]) }));
  return x.dims.length > 0 && g.emit("pad", [x, g.like(x.type, [])], { padding });
}

export const dynamicSlice = (g, x) =>
  hasElements(x) && g.emit("dynamic-slice", [x, ...starts(g, x)], { dynamic_slice_sizes: sizesWithin(g, x) });

export const dynamicUpdateSlice = (g, x) =>
  hasElements(x) && g.emit("dynamic-update-slice", [x, g.like(x.type, sizesWithin(g, x)), ...starts(g, x)]);

export function bitcastByLayout(g, x) {
  const layout = { minorToMajor: g.dice.shuffled(range(x.dims.length)) };
  const laidOut = g.emit("copy", [x], {}, arrayShape(x.type, x.dims, layout));
  return g.emit("bitcast", [laidOut], {}, arrayShape(x.type, [product(x.dims)]));
}

export function gather(g, x) {
  if (!hasElements(x)) return;
  return g.emit("gather", [x, g.like("s32", [g.dice.between(1, 3)])], {
    offset_dims: range(1, x.dims.length),
    collapsed_slice_dims: [0],
    start_index_map: [0],
    index_vector_dim: 1,
    slice_sizes: sizesWithin(g, x).with(0, 1),
  });
}

export function scatter(g, x) {
  if (!hasElements(x)) return;
  const count = g.dice.between(1, 3);
  return g.emit("scatter", [x, g.like("s32", [count]), g.like(x.type, x.dims.with(0, count))], {
    update_window_dims: range(1, x.dims.length),
    inserted_window_dims: [0],
    scatter_dims_to_operand_dims: [0],
    index_vector_dim: 1,
    to_apply: g.combiner(x.type),
  });
}
