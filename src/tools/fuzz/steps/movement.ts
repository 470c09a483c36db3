// Steps that rearrange, cut and join arrays.
import type { PaddingDimension, SliceDimension } from "../../../ir/attributes.js";
import { isComplex, typeInfo } from "../../../ir/element-type.js";
import type { Instruction } from "../../../ir/instruction.js";
import { at, product, range, sorted } from "../../../ir/lists.js";
import { arrayShape } from "../../../ir/shape.js";
import type { Grower, Step } from "../grower.js";
import { unary } from "./elementwise.js";
import { laidOut } from "./values.js";

export const axesOf = (x: Instruction): number[] => range(x.dims.length);

export const transpose = (g: Grower, x: Instruction): Instruction =>
  g.emit("transpose", [x], { dimensions: g.dice.shuffled(axesOf(x)) });

function broadcast(g: Grower, x: Instruction, added: readonly number[]): Instruction {
  const places = g.dice.shuffled(range(x.dims.length + added.length));
  const chosen = places.slice(0, x.dims.length);
  const dimensions = g.dice.chance(0.9) ? sorted(chosen) : chosen;
  const sizes = [...x.dims, ...added];
  const order = [...dimensions, ...places.slice(x.dims.length)];
  const dims = sizes.map((_, d) => at(sizes, order.indexOf(d)));
  return g.emit("broadcast", [x], { dimensions }, arrayShape(x.type, dims));
}

/** The same elements in other dimensions. Most often only neighbours split or merge, and those of size 1 come or go. */
function regrouped({ dice }: Grower, dims: readonly number[]): readonly number[] {
  if (dice.chance(0.15)) return dice.oneOf([[product(dims)], dice.shuffled(dims)]);
  const split = (size: number): number[] => {
    const divisors = range(2, Math.min(size, 70)).filter((n) => size % n === 0);
    const first = dice.chance(0.4) && divisors.length > 0 ? dice.oneOf(divisors) : 0;
    return first ? [first, size / first] : [size];
  };
  let sizes = dims.filter((size) => dice.chance(0.4) || size !== 1).flatMap(split);
  const d = dice.between(0, sizes.length - 2);
  if (dice.chance(0.4) && sizes.length > 1) sizes = sizes.toSpliced(d, 2, at(sizes, d) * at(sizes, d + 1));
  return dice.chance(0.4) ? sizes.toSpliced(dice.between(0, sizes.length), 0, 1) : sizes;
}

export const reshape = (g: Grower, x: Instruction): Instruction =>
  g.emit("reshape", [x], {}, arrayShape(x.type, regrouped(g, x.dims)));

function cutOf({ dice }: Grower, size: number): SliceDimension {
  if (dice.chance(0.4)) return { start: 0, limit: size, stride: 1 };
  const start = dice.chance(0.4) ? 0 : dice.between(0, Math.max(size - 1, 0));
  const least = dice.chance(0.05) ? start : Math.min(start + 1, size);
  return { start, limit: dice.chance(0.4) ? size : dice.between(least, size), stride: dice.oneOf([1, 1, 1, 2, 3]) };
}

const NO_PADDING = { low: 0, high: 0, interior: 0 };

function pad(g: Grower, x: Instruction): Instruction | false {
  const edges = g.dice.oneOf([[0, 0, 1, 2, -1], [0, 1, 2, 3], [0, -1], [0]]);
  const paddingOf = (): PaddingDimension =>
    g.dice.chance(0.45)
      ? NO_PADDING
      : { low: g.dice.oneOf(edges), high: g.dice.oneOf(edges), interior: g.dice.oneOf([0, 0, 0, 1, 2]) };
  return x.dims.length > 0 && g.emit("pad", [x, g.operand(x.type, [])], { padding: x.dims.map(paddingOf) });
}

function concatenate(g: Grower, x: Instruction): Instruction {
  const axis = g.dice.oneOf(axesOf(x));
  const other = (): Instruction => {
    const dims = g.dice.chance(0.5) ? x.dims : x.dims.with(axis, g.dice.oneOf([0, 1, 1, 2, 3]));
    return g.operand(x.type, dims);
  };
  const count = g.operandCount(g.dice.oneOf([0, 1, 1, 1, 2, 2, 4]));
  const [first = x, ...rest] = g.arranged([x, ...range(count).map(other)]);
  return g.emit("concatenate", [first, ...rest], { dimensions: [axis] });
}

function bitcastConvert(g: Grower, x: Instruction): Instruction {
  const { bits } = typeInfo[x.type];
  const types = g.climate.types.filter((type) => type !== "pred" && isComplex(type) === isComplex(x.type));
  const isSameWidth = g.dice.chance(0.7);
  const type = g.dice.oneOf(types.filter((each) => !isSameWidth || typeInfo[each].bits === bits));
  const ratio = bits / typeInfo[type].bits;
  const dims = ratio === 1 ? x.dims : ratio > 1 ? [...x.dims, Math.floor(ratio)] : x.dims.slice(0, -1);
  return g.emit("bitcast-convert", [x], {}, arrayShape(type, dims));
}

/** A size that is only known at run time, and never beyond `bound`. */
const sizeUpTo = (g: Grower, bound: number): Instruction => g.emit.clamp(0, g.operand("s32", []), bound);

export function madeDynamic(g: Grower, x: Instruction): Instruction {
  const axis = g.dice.oneOf(axesOf(x));
  return g.emit("set-dimension-size", [x, sizeUpTo(g, at(x.dims, axis))], { dimensions: [axis] });
}

export const movementSteps = {
  broadcast: (g, x) => {
    const added = range(g.dice.oneOf([0, 1, 1, 1, 2])).map(() => g.size());
    return broadcast(g, x, added);
  },
  reshape,
  transpose,
  reverse: (g, x) => g.emit("reverse", [x], { dimensions: g.dice.someOf(axesOf(x)) }),
  slice: (g, x) => g.emit("slice", [x], { slice: x.dims.map((size) => cutOf(g, size)) }),
  pad,
  concatenate,
  bitcast: (g, x) => {
    const dims = g.dice.oneOf([x.dims, g.dice.shuffled(x.dims), regrouped(g, x.dims)]);
    return g.emit("bitcast", [x], {}, laidOut(g, x, dims));
  },
  "bitcast-convert": (g, x) => x.type !== "pred" && bitcastConvert(g, x),
  "get-dimension-size": (g, x) => g.emit("get-dimension-size", [x], { dimensions: [g.dice.oneOf(axesOf(x))] }),
  "set-dimension-size": madeDynamic,
  "dynamic-reshape": (g, x) => {
    const count = product(x.dims);
    const shape = arrayShape(x.type, [count], undefined, [true]);
    return g.emit("dynamic-reshape", [x, g.emit.scalar("s32", count)], {}, shape);
  },
} satisfies Record<string, Step>;

export const movementIdioms = {
  emptied: (g, x) => broadcast(g, x, [0]),
  betweenReshapes: (g, x) => reshape(g, unary(g, g.dice.oneOf([reshape, transpose])(g, x))),
  bitcastByLayout: (g, x) => movementSteps.bitcast(g, g.emit("copy", [x], {}, laidOut(g, x))),
  /** Two slices that meet, overlap or leave a gap, put together again. */
  cutAndJoined: (g, x) => {
    const axis = g.dice.oneOf(axesOf(x));
    const size = at(x.dims, axis);
    const seam = g.dice.between(0, size);
    const cuts = x.dims.map((each) => cutOf(g, each));
    const part = (start: number, limit: number): Instruction =>
      g.emit("slice", [x], { slice: cuts.with(axis, { ...at(cuts, axis), start, limit }) });
    return g.emit.concatenate([part(0, seam), part(seam + g.dice.oneOf([0, 0, 0, 1, -1]), size)], axis);
  },
} satisfies Record<string, Step>;
