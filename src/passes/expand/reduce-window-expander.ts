import {
  anyOp,
  arrayShape,
  arraysIn,
  at,
  combinerOf,
  definePass,
  expandMatches,
  identityOf,
  isIdentityOf,
  product,
  range,
  type Builder,
  type Computation,
  type Instruction,
  type WindowDimension,
} from "../../toolkit/index.js";
import { flatComputation, isStatic } from "./forms.js";
import { rewriteScans } from "./reduce-window-rewriter.js";

type Window = readonly WindowDimension[];

const pattern = anyOp("reduce-window").where(isStatic);

export const reduceWindowExpander = definePass({
  name: "reduce-window-expander",
  summary: "Turn each reduce-window into slices that set each window's elements side by side, and a reduce.",
  // A long sum may be taken in another order.
  exact: false,
  lowers: {
    removes: pattern,
    emits: [
      "reduce",
      "pad",
      "slice",
      "reshape",
      "concatenate",
      "transpose",
      "reverse",
      "broadcast",
      "select",
      "and",
      "or",
    ],
  },
  run(module) {
    // Side by side, the windows of a cumulative sum would take the square of its length.
    rewriteScans(module);
    expandMatches(module, pattern, ({ root }, b) => expandReduceWindow(b, root), { dissolvesFusions: true });
  },
});

function expandReduceWindow(b: Builder, instr: Instruction<"reduce-window">): Instruction | Instruction[] {
  const { operands, attrs, shape } = instr;
  const { window, to_apply } = attrs;
  const inputs = operands.slice(0, operands.length / 2);
  const inits = operands.slice(inputs.length);
  const { dims } = at(arraysIn(shape), 0);
  if (dims.includes(0)) return b.zeros(shape);

  const dimensions = [dims.length];
  const taps = product(window.map(({ size }) => size));
  const unfold = (x: Instruction, hole: Instruction): Instruction =>
    b.reshape(unfolded(b, padded(b, x, hole, window), window, dims), [...dims, taps]);

  // A backend may take the initial value of a reduce any number of times, so each of these starts from an identity.
  const combiner = combinerOf(to_apply);
  if (combiner) {
    const x = b.convert(at(inputs, 0), instr.type);
    const init = b.convert(at(inits, 0), instr.type);
    const identity = b.splat(arrayShape(x.type), identityOf(combiner, x.type));
    if (isIdentityOf(combiner, init)) return b.reduce(unfold(x, identity), init, dimensions, to_apply);
    return b.emit(combiner, [b.broadcast(init, dims), b.reduce(unfold(x, identity), identity, dimensions, to_apply)]);
  }
  // None is known for another reducer, so each element comes with whether it is real.
  const yes = b.scalar("pred", true);
  const no = b.scalar("pred", false);
  const row = (x: Instruction, first: Instruction, hole: Instruction): Instruction =>
    b.concatenate(
      [b.broadcast(b.convert(first, x.type), [...dims, 1]), unfold(x, b.convert(hole, x.type))],
      dims.length,
    );
  const rows = inputs.map((x, i) => row(x, at(inits, i), at(inits, i)));
  const areReal = row(b.broadcast(yes, at(inputs, 0).dims), yes, no);
  const all = b.emit("reduce", [...rows, areReal, ...inits, no], { dimensions, to_apply: skipping(b, to_apply) });
  return inputs.map((_, i) => b.getTupleElement(all, i));
}

function padded(b: Builder, x: Instruction, hole: Instruction, window: Window): Instruction {
  const padding = window.map(({ padLow, padHigh, baseDilation }) => ({
    low: padLow,
    high: padHigh,
    interior: baseDilation - 1,
  }));
  return padding.some(({ low, high, interior }) => low || high || interior) ? b.pad(x, hole, padding) : x;
}

/** An array of `dims`, and then of the window's sizes that are above 1. */
function unfolded(b: Builder, input: Instruction, window: Window, dims: readonly number[]): Instruction {
  return window.reduce((x, { size, stride, windowDilation }, d) => {
    const count = at(dims, d);
    const strided = (start: number, length: number, step: number): Instruction =>
      b.slice(
        x,
        x.dims.map(() => 0).with(d, start),
        x.dims.with(d, start + (length - 1) * step + 1),
        x.dims.map(() => 1).with(d, step),
      );
    if (size === 1) return strided(0, count, stride);
    const last = x.dims.length;
    const stacked = (parts: readonly Instruction[]): Instruction =>
      b.concatenate(
        parts.map((part) => b.reshape(part, [...part.dims, 1])),
        last,
      );
    // A slice for each place in the window, or for each window if those are fewer.
    if (size <= count) return stacked(range(size).map((k) => strided(k * windowDilation, count, stride)));
    const windows = stacked(range(count).map((k) => strided(k * stride, size, windowDilation)));
    return b.transpose(
      windows,
      range(last + 1)
        .with(d, last)
        .with(last, d),
    );
  }, input);
}

/** `reducer` with one more value on each side, which is false if that side is to be ignored. */
function skipping(b: Builder, reducer: Computation): Computation {
  const { parameters } = reducer.signature;
  const count = parameters.length / 2;
  const shapes = [...parameters.slice(0, count), arrayShape("pred"), ...parameters.slice(count), arrayShape("pred")];
  return flatComputation(b, reducer.name, shapes, (c, ...scalars) => {
    const left = scalars.slice(0, count);
    const right = scalars.slice(count + 1, -1);
    const hasLeft = at(scalars, count);
    const hasRight = at(scalars, 2 * count + 1);
    const combined = c.call([...left, ...right], reducer);
    const hasBoth = c.and(hasLeft, hasRight);
    const values = left.map((x, i) => {
      const both = combined.shape.type === "tuple" ? c.getTupleElement(combined, i) : combined;
      return c.select(hasBoth, c.convert(both, x.type), c.select(hasLeft, x, c.convert(at(right, i), x.type)));
    });
    return c.tuple([...values, c.or(hasLeft, hasRight)]);
  });
}
