import { mostOverlaps } from "../../interp/scalar/sums.js";
import type { WindowDimension } from "../../ir/attributes.js";
import type { Computation } from "../../ir/computation.js";
import { omit, product, range } from "../../ir/lists.js";
import { combinationsOf } from "../../ir/reducers.js";
import { arraysIn } from "../../ir/shape.js";
import { flatten, type Point } from "../kernel/affine.js";
import type { Term } from "../kernel/terms.js";
import type { Tracer } from "../kernel/tracer.js";
import { comparison, operation, selection } from "../scalar/operations.js";
import { arithmeticType } from "../scalar/types.js";
import { accumulation } from "./accumulation.js";
import { readFrom, supported, type GraphBuilder } from "./builder.js";
import { fold, foldAtOnce, monoid, reduction } from "./folds.js";
import { update } from "./indexing.js";
import type { LoweringContext, Lowerings } from "./lowering.js";
import type { ArrayNode, Monoid, ScalarFunction, Update } from "./nodes.js";
import { ensureWindowIndexable, underWindow } from "./windows.js";

interface Fold {
  readonly input: ArrayNode;
  readonly initial: ArrayNode;
  readonly combiner: Monoid;
}

/** A reduction as one fold for each input, if its reducer allows that. Narrow floats are combined in f32. */
function separateFolds(b: GraphBuilder, reducer: Computation, args: readonly ArrayNode[]): Fold[] | undefined {
  return combinationsOf(reducer)?.map(({ combiner: opcode, result: { type } }, i) => {
    const combiner = monoid(b, opcode, arithmeticType(type));
    const widened = (arg: ArrayNode): ArrayNode => b.convert(b.convert(arg, type), combiner.operation.type);
    return { input: widened(args[i]!), initial: widened(args[args.length / 2 + i]!), combiner };
  });
}

function inOrder(
  b: GraphBuilder,
  inputs: readonly ArrayNode[],
  initials: readonly ArrayNode[],
  reduced: readonly number[],
  combiner: ScalarFunction,
): ArrayNode[] {
  supported(combiner.results.every(({ type }, i) => type === combiner.parameters[i]!.type));
  const args = [...initials, ...inputs].map((node, i) => b.convert(node, combiner.parameters[i]!.type));
  const count = inputs.length;
  return reduction(b, {
    inputs: args.slice(count),
    initials: args.slice(0, count),
    reduced,
    combiner,
    isRunning: false,
  });
}

/** An array of every window's taps: the dimensions of the result, then those of the window. */
class Taps {
  readonly dims: readonly number[];
  readonly axes: readonly number[];

  constructor(
    private readonly b: GraphBuilder,
    private readonly window: readonly WindowDimension[],
    private readonly inputDims: readonly number[],
    resultDims: readonly number[],
  ) {
    ensureWindowIndexable(window, inputDims);
    this.dims = [...resultDims, ...window.map(({ size }) => size)];
    this.axes = range(window.length, 2 * window.length);
  }

  of(input: ArrayNode, outside: ArrayNode): ArrayNode {
    return this.formula("taps", [input, outside], outside, (t, point) => t.read(input, point));
  }

  /** The flat position in the input of each tap, or -1. */
  positions(): ArrayNode {
    const outside = this.b.number("s32", -1);
    return this.formula("positions", [outside], outside, (t, point) =>
      t.terms.fromIndex(flatten(point, this.inputDims)),
    );
  }

  private formula(
    name: string,
    reads: readonly ArrayNode[],
    outside: ArrayNode,
    inside: (t: Tracer, point: Point) => Term,
  ): ArrayNode {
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
    const isDense = stride === 1 && baseDilation === 1 && windowDilation === 1;
    const padsOneEnd = padLow + padHigh === reach - 1 && padLow * padHigh === 0;
    return size === reach && isDense && padsOneEnd;
  });
  return axis >= 0 && isRunning ? axis : undefined;
}

const isPresent = (b: GraphBuilder, position: ArrayNode): ArrayNode =>
  b.apply(comparison("GE", "s32"), position, b.number("s32", 0));

/** Taps that fall outside the input are skipped. */
function reduceWindowInOrder(
  context: LoweringContext,
  taps: Taps,
  inputs: readonly ArrayNode[],
  initials: readonly ArrayNode[],
  reducer: Computation,
): ArrayNode[] {
  const { b } = context;
  const count = inputs.length;
  const types = reducer.parameters.map(({ type }) => type);
  const skipping = b.scalarFunction([...types.slice(0, count), "s32", ...types.slice(count), "s32"], (parameters) => {
    const next = context.inline(reducer, omit(parameters, [count, 2 * count + 1]));
    const position = parameters.at(-1)!;
    const kept = next.map((value, i) =>
      b.apply(selection(types[i]!), isPresent(b, position), b.convert(value, types[i]!), parameters[i]!),
    );
    return [...kept, position];
  });
  const elements = [...inputs.map((input) => taps.of(input, b.number(input.type, 0))), taps.positions()];
  return inOrder(b, elements, [...initials, b.number("s32", 0)], taps.axes, skipping).slice(0, count);
}

function foldWindows(b: GraphBuilder, taps: Taps, window: readonly WindowDimension[], parts: Fold): ArrayNode {
  const { input, initial, combiner } = parts;
  const axis = runningAxis(window, input.dims);
  if (axis === undefined) {
    return foldAtOnce(b, taps.of(input, b.constant(combiner.identity, [])), initial, taps.axes, combiner);
  }
  const facing = (node: ArrayNode): ArrayNode => (window[axis]!.padLow > 0 ? node : b.reverse(node, [axis]));
  const [running] = reduction(b, {
    inputs: [facing(input)],
    initials: [initial],
    reduced: [axis],
    combiner,
    isRunning: true,
  });
  return facing(running!);
}

export const reductionLowerings: Lowerings<"reduce" | "reduce-window" | "select-and-scatter"> = {
  reduce({ b, scalarFunction }, { attrs: { dimensions, to_apply } }, args) {
    const folds = separateFolds(b, to_apply, args);
    if (folds) return folds.map(({ input, initial, combiner }) => fold(b, input, initial, dimensions, combiner));
    const count = args.length / 2;
    return inOrder(b, args.slice(0, count), args.slice(count), dimensions, scalarFunction(to_apply));
  },

  "reduce-window"(context, { shape, attrs: { window, to_apply } }, args) {
    const { b } = context;
    const taps = new Taps(b, window, args[0]!.dims, arraysIn(shape)[0]!.dims);
    const folds = separateFolds(b, to_apply, args);
    if (folds) return folds.map((parts) => foldWindows(b, taps, window, parts));
    const count = args.length / 2;
    return reduceWindowInOrder(context, taps, args.slice(0, count), args.slice(count), to_apply);
  },

  "select-and-scatter"(context, { attrs: { window, select, scatter } }, [input, source, initial]) {
    const { b } = context;
    const { type, dims } = input!;
    supported(initial!.type === type && source!.type === type);
    const taps = new Taps(b, window, dims, source!.dims);
    const choice = b.scalarFunction([type, "s32", type, "s32"], ([held, heldAt, next, nextAt]) => {
      const [prefersHeld] = context.inline(select, [held!, next!]);
      const keeps = b.apply(operation("and", "pred"), isPresent(b, heldAt!), prefersHeld!);
      const takes = b.apply(operation("and", "pred"), isPresent(b, nextAt!), b.apply(operation("not", "pred"), keeps));
      return [b.apply(selection(type), takes, next!, held!), b.apply(selection("s32"), takes, nextAt!, heldAt!)];
    });
    const candidates = [taps.of(input!, initial!), taps.positions()];
    const [, chosen] = inOrder(b, candidates, [initial!, b.number("s32", -1)], taps.axes, choice);
    const target = b.broadcast(initial!, dims);
    const { targets, combine } = accumulation(
      context,
      scatter,
      [target],
      [source!],
      mostOverlaps(window, source!.dims),
    );
    const patch: Update["patch"] = (t, point, results) => {
      const position = t.read(chosen!, point);
      const index = t.terms.indexFrom(position, input!.size - 1);
      const condition = t.terms.apply(comparison("GE", "s32"), position, t.terms.number("s32", 0));
      return { index, condition, values: combine(t, results, index, [t.read(source!, point)]) };
    };
    return update(b, { targets, dims: source!.dims, isOrdered: true, patch }, [chosen!, source!])[0]!;
  },
};
