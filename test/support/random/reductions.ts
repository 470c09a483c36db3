// Steps that combine or order the elements of an array.
import { isFloat } from "../../../src/ir/element-type.js";
import { range } from "../../../src/ir/lists.js";
import { arrayShape } from "../../../src/ir/shape.js";
import { buildComputation } from "../modules.js";
import { hasElements } from "./grower.js";
import { transpose } from "./movement.js";

const plainWindow = (size, stride = 1, padLow = 0) => ({
  size,
  stride,
  padLow,
  padHigh: 0,
  baseDilation: 1,
  windowDilation: 1,
  reversed: false,
});

const comparator = (types, direction) =>
  buildComputation(
    "compare",
    types.flatMap((type) => [arrayShape(type), arrayShape(type)]),
    (emit, [a, b]) => emit("compare", [a, b], { direction, type: isFloat(a.type) ? "TOTALORDER" : undefined }),
  );

/** A reduction whose initial value is its identity, as XLA demands. */
function reduction(g, type) {
  if (type === "pred") return { to_apply: g.combiner(type, ["or"]), init: g.emit.scalar(type, 0) };
  const isMaximum = isFloat(type) && !g.options.smooth && g.dice.chance(0.4);
  const to_apply = g.combiner(type, [isMaximum ? "maximum" : "add"]);
  return { to_apply, init: g.emit.scalar(type, isMaximum ? -Infinity : 0) };
}

export function reduce(g, x) {
  const { to_apply, init } = reduction(g, x.type);
  return g.emit("reduce", [x, init], { dimensions: g.dice.someOf(range(x.dims.length)), to_apply });
}

export function reduceWindow(g, x) {
  if (!hasElements(x)) return;
  const { to_apply, init } = reduction(g, x.type);
  const window = x.dims.map((size) => plainWindow(g.dice.between(1, size), g.dice.between(1, 2), g.dice.between(0, 1)));
  return g.emit("reduce-window", [x, init], { window, to_apply });
}

export function selectAndScatter(g, x) {
  if (!hasElements(x) || g.isTouchy(x)) return;
  const { to_apply: scatter, init } = reduction(g, x.type);
  const window = x.dims.map((size) => plainWindow(Math.min(size, 2), 2));
  const sourceDims = x.dims.map((size) => Math.max(size >> 1, 1));
  const operands = [x, g.like(x.type, sourceDims), init];
  return g.emit("select-and-scatter", operands, { window, select: comparator([x.type], "GE"), scatter });
}

export function dot(g, x, resultType = x.type) {
  if (x.type === "pred") return;
  const order = g.dice.shuffled(range(x.dims.length));
  const contracting = order.splice(0, g.dice.oneOf([0, 1, 1, 1, 2]));
  const batch = order.splice(0, g.dice.between(0, 1));
  const roles = g.dice.shuffled([...contracting, ...batch, ...(g.dice.chance(0.7) ? ["free"] : [])]);
  const rhsDims = roles.map((d) => x.dims[d] ?? g.dice.between(1, 3));
  const plain = g.emit("dot", [x, g.like(x.type, rhsDims)], {
    lhs_batch_dims: batch,
    lhs_contracting_dims: contracting,
    rhs_batch_dims: batch.map((d) => roles.indexOf(d)),
    rhs_contracting_dims: contracting.map((d) => roles.indexOf(d)),
  });
  return resultType === x.type ? plain : g.graph.rebuild(plain, { shape: arrayShape(resultType, plain.dims) });
}

export function wideningDot(g, x) {
  const narrow = g.isTouchy(x) ? x.type : g.dice.oneOf(["bf16", "f16", "s8", "u8"]);
  return narrow !== "f64" && dot(g, g.emit.convert(x, narrow), isFloat(narrow) ? "f32" : "s32");
}

/** Any of three dimensions may be the batch, the features or the one that the window slides along. */
export function convolution(g, given) {
  if (given.type === "pred" || !hasElements(given) || given.dims.length > 3) return;
  const x = g.emit.reshape(given, [...given.dims, 1, 1].slice(0, 3));
  const input = g.dice.chance(0.5) ? transpose(g, x) : x;
  const [inputBatch, inputFeature, inputSpatial] = g.dice.shuffled(range(3));
  const [outputBatch, outputFeature, outputSpatial] = g.dice.shuffled(range(3));
  const features = input.dims[inputFeature];
  const groups = g.dice.oneOf([1, features]);
  const size = g.dice.between(1, input.dims[inputSpatial]);
  const kernel = g.like(x.type, [size, features / groups, groups * g.dice.between(1, 2)]);
  return g.emit("convolution", [input, kernel], {
    window: [plainWindow(size, g.dice.between(1, 2), g.dice.between(0, 1))],
    feature_group_count: groups,
    dim_labels: {
      inputBatch,
      inputFeature,
      inputSpatial: [inputSpatial],
      kernelSpatial: [0],
      kernelInput: 1,
      kernelOutput: 2,
      outputBatch,
      outputFeature,
      outputSpatial: [outputSpatial],
    },
  });
}

export function transposedContraction(g, x) {
  const result = g.dice.oneOf([dot, convolution])(g, transpose(g, x));
  return result && transpose(g, result);
}

export function sort(g, x) {
  if (x.dims.length === 0 || g.isTouchy(x)) return;
  const operands = g.dice.chance(0.5) ? [x] : [x, g.like(g.type(), x.dims)];
  const types = operands.map(({ type }) => type);
  const to_apply = comparator(types, g.dice.oneOf(["LT", "GT"]));
  const dimensions = [g.dice.between(0, x.dims.length - 1)];
  const sorted = g.emit("sort", operands, { dimensions, is_stable: true, to_apply });
  return operands.length > 1 && g.dice.chance(0.5) ? g.emit.getTupleElement(sorted, 0) : sorted;
}

export function topk(g, x) {
  if (!hasElements(x) || g.isTouchy(x) || x.type === "pred") return;
  return g.emit("topk", [x], { k: g.dice.between(1, x.dims.at(-1)), largest: g.dice.chance(0.7) });
}

export function batchNorm(g, given) {
  if (!hasElements(given)) return;
  const x = g.asFloat(given);
  const attrs = { epsilon: 0.5, feature_index: g.dice.between(0, x.dims.length - 1) };
  const perFeature = () => g.like(x.type, [x.dims[attrs.feature_index]]);
  const variance = () => g.emit("abs", [perFeature()]);
  const forms = [
    () => g.emit("batch-norm-training", [x, perFeature(), perFeature()], attrs),
    () => g.emit("batch-norm-inference", [x, perFeature(), perFeature(), perFeature(), variance()], attrs),
    () => g.emit("batch-norm-grad", [x, perFeature(), perFeature(), variance(), g.twin(x)], attrs),
  ];
  return g.dice.oneOf(forms)();
}
