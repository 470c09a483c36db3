// Steps that sum products.
import type { DimLabels } from "../../../ir/attributes.js";
import { isFloat, type ElementType } from "../../../ir/element-type.js";
import type { Instruction } from "../../../ir/instruction.js";
import { at, invert, pick, product, range } from "../../../ir/lists.js";
import { arrayShape } from "../../../ir/shape.js";
import type { Grower, Step } from "../grower.js";
import { table } from "../pool.js";
import { asFloat } from "./elementwise.js";
import { axesOf, transpose } from "./movement.js";
import { windowOver } from "./reductions.js";

type Draft = (dims: readonly number[]) => Instruction;

/** `right` makes the other side, in the dimensions that the dot needs. */
export function dotWith(
  g: Grower,
  x: Instruction,
  right: Draft,
  resultType: ElementType = x.type,
): Instruction | false {
  const { dice } = g;
  const axes = dice.chance(0.4) ? axesOf(x).reverse() : dice.shuffled(axesOf(x));
  const contracting = axes.splice(0, dice.oneOf([0, 1, 1, 1, 1, 2]));
  const batch = axes.splice(0, dice.oneOf([0, 0, 1, 1, 2]));
  const free = range(dice.oneOf([0, 1, 1, 1, 2])).map(() => g.size());
  const sizes = [...pick(x.dims, [...batch, ...contracting]), ...free];
  const places = dice.chance(0.5) ? range(sizes.length) : dice.shuffled(range(sizes.length));
  const plain = g.emit("dot", [x, right(pick(sizes, invert(places)))], {
    lhs_batch_dims: batch,
    lhs_contracting_dims: contracting,
    rhs_batch_dims: places.slice(0, batch.length),
    rhs_contracting_dims: places.slice(batch.length, batch.length + contracting.length),
  });
  const shape = arrayShape(resultType, plain.dims);
  return x.type !== "pred" && (resultType === x.type ? plain : g.graph.rebuild(plain, { shape }));
}

const dot: Step = (g, x) => dotWith(g, x, (dims) => g.operand(x.type, dims));

function labelsFor({ dice }: Grower, rank: number): DimLabels {
  const [inputBatch = 0, inputFeature = 1, ...inputSpatial] = dice.shuffled(range(rank));
  const [kernelInput = 0, kernelOutput = 1, ...kernelSpatial] = dice.shuffled(range(rank));
  const [outputBatch = 0, outputFeature = 1, ...outputSpatial] = dice.shuffled(range(rank));
  const input = { inputBatch, inputFeature, inputSpatial };
  return { ...input, kernelInput, kernelOutput, kernelSpatial, outputBatch, outputFeature, outputSpatial };
}

const convolution: Step = (g, given) => {
  const { dice } = g;
  const x = g.orders ? given : g.emit.reshape(given, [...given.dims, 1, 1, 1].slice(0, Math.max(given.dims.length, 3)));
  if (x.type === "pred" || x.dims.length < 2) return undefined;
  const labels = labelsFor(g, x.dims.length);
  const features = at(x.dims, labels.inputFeature);
  const isByBatch = dice.chance(0.2);
  const grouped = isByBatch ? at(x.dims, labels.inputBatch) : features;
  const groups = dice.chance(0.6) ? 1 : dice.oneOf(range(1, 20).filter((count) => grouped % count === 0));
  const featureGroups = isByBatch ? 1 : groups;
  const drawn = windowOver(g, pick(x.dims, labels.inputSpatial));
  const sizes = [features / featureGroups, groups * Math.min(g.size(), 16), ...drawn.map(({ size }) => size)];
  const places = [labels.kernelInput, labels.kernelOutput, ...labels.kernelSpatial];
  const kernel = g.operand(x.type, pick(sizes, invert(places)));
  // A pattern may have made a kernel of other sizes.
  const window = drawn.map((each, i) => {
    const size = at(kernel.dims, at(labels.kernelSpatial, i));
    return { ...each, size, reversed: dice.chance(0.2) };
  });
  return g.emit("convolution", [x, kernel], {
    window,
    dim_labels: labels,
    feature_group_count: featureGroups,
    batch_group_count: groups / featureGroups,
  });
};

const asMatrix = (g: Grower, x: Instruction): Instruction => g.emit.reshape(x, [...x.dims, 1, 1].slice(0, 2));

export const contractionSteps = {
  dot,
  convolution,
  "scaled-dot": (g, given) => {
    const x = asMatrix(g, asFloat(g, given));
    const other = g.operand(x.type, [at(x.dims, 1), g.size()]);
    const scales = [g.operand(x.type, x.dims.with(1, 1)), g.operand(x.type, other.dims.with(0, 1))] as const;
    return (
      ![...x.dims, ...other.dims].includes(0) &&
      g.emit("scaled-dot", [x, other, ...scales], { lhs_contracting_dims: [1], rhs_contracting_dims: [0] })
    );
  },
  "ragged-dot": (g, given) => {
    const x = asMatrix(g, given);
    const rows = at(x.dims, 0);
    const first = g.dice.between(0, rows);
    const weights = g.operand(x.type, [2, at(x.dims, 1), g.size()]);
    const sizes = g.emit.concatenate([first, rows - first].map((size) => g.emit.splat(arrayShape("s32", [1]), size)));
    const attrs = { lhs_contracting_dims: [1], rhs_contracting_dims: [1], lhs_ragged_dims: [0], rhs_group_dims: [0] };
    return x.type !== "pred" && g.emit("ragged-dot", [x, weights, sizes], attrs);
  },
} satisfies Record<string, Step>;

export const contractionIdioms = {
  wideningDot: (g, x) => {
    const narrow = g.climate.smooth && isFloat(x.type) ? x.type : g.dice.oneOf(["bf16", "f16", "s8", "u8"] as const);
    const wide = isFloat(narrow) ? "f32" : "s32";
    return narrow !== "f64" && dotWith(g, g.emit.convert(x, narrow), (dims) => g.like(narrow, dims), wide);
  },
  transposedContraction: (g, x) => {
    const result = g.dice.oneOf([dot, convolution])(g, transpose(g, x));
    return result && transpose(g, result);
  },
  /** Both sides get a dimension of size 1, and it is contracted with the one that they share. */
  dotOfUnits: (g, x) => {
    const rank = x.dims.length;
    const other = g.like(x.type, [at(x.dims, rank - 1), g.size()]);
    const sides = [g.emit.reshape(x, [...x.dims, 1]), g.emit.reshape(other, [1, ...other.dims])] as const;
    const attrs = { lhs_contracting_dims: [rank - 1, rank], rhs_contracting_dims: [1, 0] };
    return x.type !== "pred" && g.emit("dot", sides, attrs);
  },
  /** A feature map that is transposed and flattened on its way into constant weights. */
  denseLayer: (g, x) => {
    const shuffled = transpose(g, x);
    const flat = g.emit.reshape(shuffled, [at(shuffled.dims, 0), product(shuffled.dims.slice(1))]);
    return x.type !== "pred" && g.emit.dot(flat, table(g, x.type, [at(flat.dims, 1), g.size()]));
  },
  /** Two products with the same left side. */
  siblingDots: (g, x) => {
    const sibling = (): Instruction => g.emit.dot(x, g.like(x.type, [x.dims.at(-1) ?? 1, g.size()]));
    return x.type !== "pred" && g.emit.tuple([sibling(), sibling()]);
  },
} satisfies Record<string, Step>;
