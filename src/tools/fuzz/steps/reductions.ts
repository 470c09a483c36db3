// Steps that combine or order the elements of an array.
import { UNIT_WINDOW } from "../../../builder/builder.js";
import type { WindowDimension } from "../../../ir/attributes.js";
import { isComplex } from "../../../ir/element-type.js";
import type { Instruction } from "../../../ir/instruction.js";
import { at, omit, range } from "../../../ir/lists.js";
import { windowedDims } from "../../../ir/ops/constraints.js";
import { arrayShape } from "../../../ir/shape.js";
import type { Grower, Step } from "../grower.js";
import { combiner, comparator, initialValue, reducerOpcode } from "./combiners.js";
import { axesOf } from "./movement.js";

const WIDEST_WINDOW = 5;

/** Many windows are plain in every dimension: neither padded nor dilated. */
export function windowOver({ dice }: Grower, dims: readonly number[]): WindowDimension[] {
  const isPlain = dice.chance(0.45);
  return dims.map((extent) => {
    const widest = Math.max(Math.min(extent, WIDEST_WINDOW), 1);
    const size = dice.oneOf([1, widest, dice.between(1, widest)]);
    const stride = dice.oneOf([1, 1, 1, 2]);
    if (isPlain) return { ...UNIT_WINDOW, size, stride };
    return {
      size,
      stride,
      padLow: dice.oneOf([0, 0, 1, 2, -1]),
      padHigh: dice.oneOf([0, 0, 1, 2, -1]),
      baseDilation: dice.oneOf([1, 1, 1, 2, 3]),
      windowDilation: dice.oneOf([1, 1, 1, 2]),
      reversed: false,
    };
  });
}

function reduce(g: Grower, x: Instruction): Instruction {
  const opcode = reducerOpcode(g, x.type);
  const attrs = { dimensions: g.dice.someOf(axesOf(x)), to_apply: combiner(g, x.type, opcode) };
  return g.emit("reduce", [x, initialValue(g, x.type, opcode)], attrs);
}

/** The greatest element along a dimension, and where it first stands. */
function argmax(g: Grower, x: Instruction): Instruction {
  const axis = g.dice.oneOf(axesOf(x));
  const pair = [arrayShape(x.type), arrayShape("s32")];
  const to_apply = g.emit.computation("larger", [...pair, ...pair], (b, ...values) => {
    const keeps = b.ge(at(values, 0), at(values, 2));
    return b.tuple([0, 1].map((i) => b.select(keeps, at(values, i), at(values, i + 2))));
  });
  const inputs = [x, g.emit.iota("s32", x.dims, axis)];
  const inits = [g.like(x.type, []), g.emit.scalar("s32", -1)];
  return g.emit("reduce", [...inputs, ...inits], { dimensions: [axis], to_apply });
}

export const reductionSteps = {
  reduce,
  "reduce-window": (g, x) => {
    const opcode = reducerOpcode(g, x.type);
    const attrs = { window: windowOver(g, x.dims), to_apply: combiner(g, x.type, opcode) };
    return g.emit("reduce-window", [x, initialValue(g, x.type, opcode)], attrs);
  },
  "select-and-scatter": (g, x) => {
    const window = windowOver(g, x.dims).map((each) => ({ ...each, baseDilation: 1, windowDilation: 1 }));
    const source = g.operand(x.type, windowedDims(x.dims, window));
    const attrs = { window, select: comparator(g, [x.type], "GE"), scatter: combiner(g, x.type, "add") };
    return !isComplex(x.type) && g.emit("select-and-scatter", [x, source, initialValue(g, x.type, "add")], attrs);
  },
  map: (g, x) => g.emit("map", [x, g.twin(x)], { dimensions: axesOf(x), to_apply: combiner(g, x.type) }),
  sort: (g, x) => {
    const passengers = range(g.operandCount(g.dice.between(0, 2))).map(() => g.operand(g.type(), x.dims));
    const types = [x, ...passengers].map(({ type }) => type);
    const keyCount = types.some(isComplex) ? 1 : g.dice.between(1, types.length);
    const to_apply = comparator(g, types, g.dice.oneOf(["LT", "GT"]), keyCount);
    const dimensions = [g.dice.oneOf(axesOf(x))];
    const result = g.emit("sort", [x, ...passengers], { dimensions, is_stable: true, to_apply });
    const picksOne = g.dice.chance(0.5) && passengers.length > 0;
    return !isComplex(x.type) && (picksOne ? g.emit.getTupleElement(result, g.dice.between(0, 1)) : result);
  },
  topk: (g, x) =>
    x.type !== "pred" &&
    !isComplex(x.type) &&
    g.emit("topk", [x], { k: g.dice.between(1, x.dims.at(-1) ?? 1), largest: g.dice.chance(0.7) }),
  scan: (g, x) => {
    const axis = g.dice.oneOf(axesOf(x));
    const carry = g.operand(x.type, omit(x.dims, [axis]));
    const slice = arrayShape(x.type, carry.dims);
    const to_apply = g.emit.computation("running-sum", [slice, slice], (b, ...terms) => {
      const total = b.add(at(terms, 0), at(terms, 1));
      return b.tuple([total, total]);
    });
    const attrs = { dimensions: [axis], num_carries: 1, is_reverse: g.dice.chance(0.3), to_apply };
    return g.emit("scan", [x, carry], attrs);
  },
} satisfies Record<string, Step>;

export const reductionIdioms = {
  argmax: (g, x) => !(g.climate.smooth || isComplex(x.type)) && argmax(g, x),
  /** An array less a reduction of its rows, as in a softmax. */
  normalized: (g, x) => {
    const axes = g.dice.chance(0.3) ? g.dice.someOf(axesOf(x)) : axesOf(x).slice(-1);
    const total = g.emit.reduce(x, 0, axes, combiner(g, x.type));
    return g.emit.sub(x, g.emit.broadcastInDim(total, x.dims, omit(axesOf(x), axes)));
  },
} satisfies Record<string, Step>;
