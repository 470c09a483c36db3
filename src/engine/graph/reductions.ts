import type { WindowDimension } from "../../ir/attributes.js";
import type { Computation } from "../../ir/computation.js";
import { integerRange, isFloat, isSigned, type ElementType } from "../../ir/element-type.js";
import { omit, pick, product, range } from "../../ir/lists.js";
import type { Scalar } from "../../ir/literal.js";
import type { Opcode } from "../../ir/ops/index.js";
import { type Point, flatten } from "../kernel/affine.js";
import { type Term, constantOf } from "../kernel/terms.js";
import type { Tracer } from "../kernel/tracer.js";
import { arithmeticType, comparison, findOperation, isComputable, operation, selection } from "../vector/operations.js";
import { type Builder, readFrom, supported } from "./builder.js";
import { update } from "./indexing.js";
import type { Context, Lowerings } from "./lowering.js";
import type { Monoid, Node, Operand, Reduction, ScalarFunction, Update } from "./nodes.js";
import { ensureWindowIndexable, pad, underWindow } from "./windows.js";

const IDENTITIES = new Map<Opcode, (type: ElementType) => Scalar>([
  ["add", () => -0],
  ["multiply", () => 1],
  ["maximum", (type) => (isFloat(type) ? -Infinity : integerRange(type)[0])],
  ["minimum", (type) => (isFloat(type) ? Infinity : integerRange(type)[1])],
  ["and", (type) => (isSigned(type) ? -1 : integerRange(type)[1])],
  ["or", () => 0],
  ["xor", () => 0],
]);

export function monoid(opcode: Opcode, type: ElementType): Monoid | undefined {
  const [identity, operation] = [IDENTITIES.get(opcode), findOperation(opcode, type)];
  return identity && operation && { operation, identity: constantOf(type, identity(type)) };
}

/** Narrow floats are combined in f32. */
function monoidIn({ root, parameters }: Computation): Monoid | undefined {
  const operands: readonly unknown[] = root.operands;
  const combinesBoth =
    parameters.length === 2 && operands.length === 2 && parameters.every((p) => operands.includes(p));
  return combinesBoth && root.shape.type !== "tuple" && isComputable(root.type)
    ? monoid(root.opcode, arithmeticType(root.type))
    : undefined;
}

function reduction(
  b: Builder,
  inputs: readonly Node[],
  initials: readonly Node[],
  reduced: readonly number[],
  combiner: Reduction["combiner"],
  isRunning = false,
): Node[] {
  const dims = isRunning ? inputs[0]!.dims : omit(inputs[0]!.dims, reduced);
  const placed = b.place([
    ...inputs.map((node): Operand => ({ node, access: "same" })),
    ...initials.map((node) => readFrom(node, Infinity)),
  ]);
  const results = initials.map(({ type }) => b.stored({ type, dims }));
  b.add({ kind: "reduction", ...placed, inputs, initials, reduced, combiner, isRunning, results });
  return results;
}

/** A reduction of fewer elements is one kernel. */
const SMALLEST_STAGED = 2 ** 15;
/** The rows that a column reduction reads side by side: the processor prefetches only so many streams. */
const COLUMN_BLOCK = 12;

/**
 * A long reduction goes in stages, first over blocks. That gives threads their shares, keeps a column reduction to a
 * few rows at a time, and sums more accurately. The blocks depend on the shape alone.
 */
export function fold(b: Builder, input: Node, initial: Node, reduced: readonly number[], combiner: Monoid): Node {
  const { dims } = input;
  const depth = product(pick(dims, reduced));
  const long = reduced.filter((d) => dims[d]! > 1);
  const stride = product(dims.slice(Math.max(...long) + 1));
  const blockDepth = stride === 1 ? SMALLEST_STAGED / 4 : Math.max(COLUMN_BLOCK, 2048 / stride);
  const axis = Math.min(...long);
  const steps = blockLength(dims[axis] ?? 1, (blockDepth * (dims[axis] ?? 1)) / depth);
  if (input.size < SMALLEST_STAGED || depth < 4 * blockDepth || steps >= dims[axis]! || steps === depth) {
    const name = `${combiner.operation.name} over ${reduced.join()}`;
    return b.shared(name, [input, initial], () => reduction(b, [input], [initial], reduced, combiner)[0]!);
  }
  const identity = b.constant(combiner.identity, []);
  const blocks = Math.ceil(dims[axis]! / steps);
  const excess = blocks * steps - dims[axis]!;
  const even =
    excess === 0
      ? input
      : pad(
          b,
          input,
          identity,
          dims.map((_, d) => ({ low: 0, high: d === axis ? excess : 0, interior: 0 })),
        );
  const partial = fold(
    b,
    b.reshape(even, dims.toSpliced(axis, 1, blocks, steps)),
    identity,
    reduced.map((d) => (d >= axis ? d + 1 : d)),
    combiner,
  );
  return fold(b, partial, initial, [axis - reduced.filter((d) => d < axis).length], combiner);
}

/** Near `wanted`, and a divisor of `size` if there is one. */
function blockLength(size: number, wanted: number): number {
  const most = Math.max(1, Math.floor(wanted));
  for (let length = most; length >= most / 3; length--) if (size % length === 0) return length;
  return most;
}

function inOrder(
  b: Builder,
  inputs: readonly Node[],
  initials: readonly Node[],
  reduced: readonly number[],
  combiner: ScalarFunction,
): Node[] {
  supported(combiner.results.every(({ type }, i) => type === combiner.parameters[i]!.type));
  const args = [...initials, ...inputs].map((node, i) => b.convert(node, combiner.parameters[i]!.type));
  return reduction(b, args.slice(inputs.length), args.slice(0, inputs.length), reduced, combiner);
}

/** An array of every window's taps: the dimensions of the result, then those of the window. */
class Taps {
  readonly dims: readonly number[];
  readonly axes: readonly number[];

  constructor(
    private readonly b: Builder,
    private readonly window: readonly WindowDimension[],
    private readonly inputDims: readonly number[],
    resultDims: readonly number[],
  ) {
    ensureWindowIndexable(window, inputDims);
    this.dims = [...resultDims, ...window.map(({ size }) => size)];
    this.axes = range(window.length, 2 * window.length);
  }

  of(input: Node, outside: Node): Node {
    return this.formula("taps", [input, outside], outside, (t, point) => t.read(input, point));
  }

  /** The flat position in the input of each tap, or -1. */
  positions(): Node {
    const outside = this.b.number("s32", -1);
    return this.formula("positions", [outside], outside, (t, point) =>
      t.terms.fromIndex(flatten(point, this.inputDims)),
    );
  }

  private formula(
    name: string,
    reads: readonly Node[],
    outside: Node,
    inside: (t: Tracer, point: Point) => Term,
  ): Node {
    const { b, window, inputDims, dims } = this;
    const operands = reads.map((node) => readFrom(node, product(dims)));
    return b.movement(
      `${name} ${JSON.stringify([window, inputDims])}`,
      { type: outside.type, dims },
      operands,
      (t, both) => {
        const { point, isInside } = underWindow(t, window, inputDims, both, both.slice(window.length));
        return t.terms.choose(
          isInside,
          () => inside(t, point),
          () => t.read(outside),
        );
      },
    );
  }
}

/** A window that reaches from one end of a dimension to each element, as a cumulative sum has. */
function runningAxis(window: readonly WindowDimension[], dims: readonly number[]): number | undefined {
  const axis = window.findIndex(({ size }) => size > 1);
  const isRunning = window.every(({ size, stride, padLow, padHigh, baseDilation, windowDilation }, d) => {
    const reach = d === axis ? dims[d]! : 1;
    return (
      size === reach &&
      stride * baseDilation * windowDilation === 1 &&
      padLow + padHigh === reach - 1 &&
      padLow * padHigh === 0
    );
  });
  return axis >= 0 && isRunning ? axis : undefined;
}

const isPresent = (b: Builder, position: Node): Node => b.apply(comparison("GE", "s32"), position, b.number("s32", 0));

/** Taps that fall outside the input are skipped. */
function reduceWindowInOrder(
  context: Context,
  taps: Taps,
  inputs: readonly Node[],
  initials: readonly Node[],
  reducer: Computation,
): Node[] {
  const { b } = context;
  const count = inputs.length;
  const types = reducer.parameters.map(({ type }) => type);
  const skipping = b.scalarFunction([...types.slice(0, count), "s32", ...types.slice(count), "s32"], (parameters) => {
    const next = context.inline(reducer, omit(parameters, [count, 2 * count + 1]));
    const position = parameters.at(-1)!;
    return [
      ...next.map((value, i) =>
        b.apply(selection(types[i]!), isPresent(b, position), b.convert(value, types[i]!), parameters[i]!),
      ),
      position,
    ];
  });
  const elements = [...inputs.map((input) => taps.of(input, b.number(input.type, 0))), taps.positions()];
  return inOrder(b, elements, [...initials, b.number("s32", 0)], taps.axes, skipping).slice(0, count);
}

export const reductionLowerings: Lowerings<"reduce" | "reduce-window" | "select-and-scatter"> = {
  reduce({ b, scalarFunction }, { attrs: { dimensions, to_apply } }, args) {
    const combiner = monoidIn(to_apply);
    if (!combiner)
      return inOrder(
        b,
        args.slice(0, args.length / 2),
        args.slice(args.length / 2),
        dimensions,
        scalarFunction(to_apply),
      );
    const [input, initial] = args.map((arg) => b.convert(b.convert(arg, to_apply.root.type), combiner.operation.type));
    return fold(b, input!, initial!, dimensions, combiner);
  },

  "reduce-window"(context, { shape, attrs: { window, to_apply } }, args) {
    const { b } = context;
    const inputDims = args[0]!.dims;
    const taps = new Taps(b, window, inputDims, (shape.type === "tuple" ? shape.elements[0]! : shape).dims);
    const combiner = monoidIn(to_apply);
    if (!combiner)
      return reduceWindowInOrder(context, taps, args.slice(0, args.length / 2), args.slice(args.length / 2), to_apply);
    const [input, initial] = args.map((arg) => b.convert(b.convert(arg, to_apply.root.type), combiner.operation.type));
    const axis = runningAxis(window, inputDims);
    if (axis === undefined)
      return reduction(b, [taps.of(input!, b.constant(combiner.identity, []))], [initial!], taps.axes, combiner);
    const facing = (node: Node): Node => (window[axis]!.padLow > 0 ? node : b.reverse(node, [axis]));
    return facing(reduction(b, [facing(input!)], [initial!], [axis], combiner, true)[0]!);
  },

  "select-and-scatter"(context, { attrs: { window, select, scatter } }, [input, source, initial]) {
    const { b } = context;
    const { type, dims } = input!;
    const combiner = context.scalarFunction(scatter);
    supported([source!, initial!, ...combiner.parameters, ...combiner.results].every((node) => node.type === type));
    const taps = new Taps(b, window, dims, source!.dims);
    const choice = b.scalarFunction([type, "s32", type, "s32"], ([held, heldAt, next, nextAt]) => {
      const keeps = b.apply(
        operation("and", "pred"),
        isPresent(b, heldAt!),
        context.inline(select, [held!, next!])[0]!,
      );
      const takes = b.apply(operation("and", "pred"), isPresent(b, nextAt!), b.apply(operation("not", "pred"), keeps));
      return [b.apply(selection(type), takes, next!, held!), b.apply(selection("s32"), takes, nextAt!, heldAt!)];
    });
    const [, chosen] = inOrder(
      b,
      [taps.of(input!, initial!), taps.positions()],
      [initial!, b.number("s32", -1)],
      taps.axes,
      choice,
    );
    const patch: Update["patch"] = (t, point, [result]) => {
      const position = t.read(chosen!, point);
      const index = t.terms.indexFrom(position, input!.size - 1);
      const condition = t.terms.apply(comparison("GE", "s32"), position, t.terms.number("s32", 0));
      return { index, condition, values: t.call(combiner, [t.terms.reload(result!, index), t.read(source!, point)]) };
    };
    return update(b, { targets: [b.broadcast(initial!, dims)], dims: source!.dims, isOrdered: true, patch }, [
      chosen!,
      source!,
    ]);
  },
};
