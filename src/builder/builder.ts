import type { PaddingDimension, WindowDimension } from "../ir/attributes.js";
import type { Computation, Emit } from "../ir/computation.js";
import { typeInfo, type ElementType } from "../ir/element-type.js";
import { ensure } from "../ir/error.js";
import { shapeOf, type Instruction } from "../ir/instruction.js";
import { at, isIdentity, isPermutation, range, sameList } from "../ir/lists.js";
import { scalarLiteral, type Literal, type Scalar } from "../ir/literal.js";
import { Module } from "../ir/module.js";
import { sanitizeName } from "../ir/names.js";
import { ensureDimensions, ensureOnePerDimension } from "../ir/ops/constraints.js";
import type { GivenAttrs } from "../ir/ops/index.js";
import { ShapeTree } from "../ir/shape-tree.js";
import {
  arrayShape,
  asArray,
  elementsOf,
  printShape,
  sameShape,
  withType,
  type ArrayShape,
  type Shape,
} from "../ir/shape.js";
import { verifyModule } from "../ir/verify/index.js";
import { stretch } from "./broadcasting.js";
import { ElementwiseBuilder, knownType, type Value } from "./elementwise.js";

/** A computation, or a function that builds one from its parameters and returns its root. */
export type Callee = Computation | ((builder: Builder, ...parameters: Instruction[]) => Instruction);

export const UNIT_WINDOW: WindowDimension = {
  size: 1,
  stride: 1,
  padLow: 0,
  padHigh: 0,
  baseDilation: 1,
  windowDilation: 1,
  reversed: false,
};

/** Builds computations and modules. It infers shapes, and spells out implicit broadcasting. */
export class Builder extends ElementwiseBuilder {
  /** The next parameter. `minorToMajor` is its layout, which changes no result. */
  readonly parameter = (
    type: ElementType,
    dims: readonly number[] = [],
    { name, minorToMajor }: { readonly name?: string; readonly minorToMajor?: readonly number[] } = {},
  ): Instruction => {
    ensure(
      !minorToMajor || isPermutation(minorToMajor, dims.length),
      () => `{${minorToMajor?.join()}} is not a layout of ${printShape(arrayShape(type, dims))}`,
    );
    const parameter = this.parameterOf(arrayShape(knownType(type), checked(dims), minorToMajor && { minorToMajor }));
    if (name !== undefined) parameter.name = name;
    return parameter;
  };

  /** The next parameter, of any shape: a tuple, a token, or an array with dynamic dimensions. */
  readonly parameterOf = (shape: Shape): Instruction =>
    this.emit("parameter", [], { number: this.graph.parameterCount }, shape);

  readonly constant = (literal: Literal): Instruction =>
    literal.kind === "tuple"
      ? this.tuple(literal.elements.map(this.constant))
      : this.emit("constant", [], { literal }, literal.shape);

  /** An array of one value, rounded or wrapped to the type of `shape`. */
  readonly splat = (shape: Shape, value: Scalar): Instruction =>
    this.broadcast(this.constant(scalarLiteral(asArray(shape).type, value)), shape.dims);

  /** A value of any shape whose arrays hold zeros. */
  readonly zeros = (shape: Shape): Instruction => {
    if (shape.type === "tuple") return this.tuple(shape.elements.map(this.zeros));
    return shape.type === "token" ? this.emit("after-all", []) : this.splat(shape, 0);
  };

  /** Counts from 0 along `dimension`. */
  readonly iota = (type: ElementType, dims: readonly number[], dimension = 0): Instruction =>
    this.emit("iota", [], { iota_dimension: dimension }, arrayShape(knownType(type), checked(dims)));

  /** Puts dimensions of these sizes in front of those of `x`. */
  readonly broadcast = (x: Instruction, sizes: readonly number[]): Instruction =>
    this.broadcastInDim(x, [...sizes, ...x.dims], range(sizes.length, sizes.length + x.dims.length));

  /** Places the dimensions of `x` at `dimensions` of `dims`, and stretches those of size 1. */
  readonly broadcastInDim = (x: Instruction, dims: readonly number[], dimensions: readonly number[]): Instruction =>
    stretch(this.emit, x, { dims: checked(dims) }, dimensions);

  /** A scalar, repeated to the dimensions of `model`, dynamic ones included. */
  readonly broadcastLike = (value: Value, model: Instruction): Instruction =>
    stretch(this.emit, this.#scalarLike(model, value), asArray(model.shape), []);

  readonly reshape = (x: Instruction, dims: readonly number[]): Instruction =>
    sameList(x.dims, dims) ? x : this.emit("reshape", [x], {}, arrayShape(x.type, checked(dims)));

  readonly transpose = (x: Instruction, dimensions: readonly number[]): Instruction =>
    dimensions.length === x.dims.length && isIdentity(dimensions) ? x : this.emit("transpose", [x], { dimensions });

  readonly reverse = (x: Instruction, dimensions: readonly number[]): Instruction =>
    this.emit("reverse", [x], { dimensions });

  readonly slice = (
    x: Instruction,
    starts: readonly number[],
    limits: readonly number[],
    strides: readonly number[] = x.dims.map(() => 1),
  ): Instruction => {
    for (const [what, list] of Object.entries({ starts, limits, strides })) ensureOnePerDimension(list, x.shape, what);
    const slice = starts.map((start, d) => ({ start, limit: at(limits, d), stride: at(strides, d) }));
    const isWhole = slice.every(({ start, limit, stride }, d) => start === 0 && limit === x.dims[d] && stride === 1);
    return isWhole ? x : this.emit("slice", [x], { slice });
  };

  /** Slices one dimension and keeps the others whole. */
  readonly sliceInDim = (x: Instruction, start: number, limit: number, dimension = 0): Instruction => {
    ensureDimensions([dimension], x.dims.length);
    return this.slice(x, x.dims.map(() => 0).with(dimension, start), x.dims.with(dimension, limit));
  };

  readonly dynamicSlice = (x: Instruction, starts: readonly Value[], sizes: readonly number[]): Instruction =>
    x.dims.length + starts.length + sizes.length === 0
      ? x
      : this.emit("dynamic-slice", [x, ...this.#indices(starts)], { dynamic_slice_sizes: sizes });

  readonly dynamicUpdateSlice = (x: Instruction, update: Instruction, starts: readonly Value[]): Instruction =>
    x.dims.length + update.dims.length + starts.length === 0
      ? update
      : this.emit("dynamic-update-slice", [x, update, ...this.#indices(starts)]);

  readonly concatenate = (parts: readonly Instruction[], dimension = 0): Instruction => {
    const [first, ...rest] = parts;
    ensure(first !== undefined, () => "concatenate needs an operand");
    return rest.length === 0 ? first : this.emit("concatenate", [first, ...rest], { dimensions: [dimension] });
  };

  /** What a dimension's padding leaves out is 0. */
  readonly pad = (x: Instruction, value: Value, padding: readonly Partial<PaddingDimension>[]): Instruction =>
    this.emit("pad", [x, this.#scalarLike(x, value)], {
      padding: padding.map((given) => ({ low: 0, high: 0, interior: 0, ...given })),
    });

  /** The same bits as another type. A narrower type adds a last dimension, and a wider one takes it away. */
  readonly bitcastConvert = (x: Instruction, type: ElementType): Instruction => {
    if (x.type === type) return x;
    const ratio = typeInfo[x.type].bits / typeInfo[knownType(type)].bits;
    const dims = ratio > 1 ? [...x.dims, ratio] : x.dims.slice(0, -1);
    return this.emit(
      "bitcast-convert",
      [x],
      {},
      ratio === 1 ? withType(asArray(x.shape), type) : arrayShape(type, dims),
    );
  };

  readonly tuple = (elements: readonly Instruction[]): Instruction => this.emit("tuple", elements);
  readonly getTupleElement = (tuple: Instruction, index: number): Instruction =>
    this.emit("get-tuple-element", [tuple], { index });

  /** An instruction for each array or token in a value, however deep in tuples. */
  readonly leavesOf = (value: Instruction): ShapeTree<Instruction> =>
    ShapeTree.open(value.shape, value, this.getTupleElement);

  /** `value` with the element types of `shape`, taking tuples apart where it must. A list stands for a tuple. */
  readonly convertLike = (value: Instruction | readonly Instruction[], shape: Shape): Instruction => {
    if (!("opcode" in value)) {
      if (shape.type !== "tuple" && value.length === 1) return this.convertLike(at(value, 0), shape);
      return this.tuple(value.map((element, i) => this.convertLike(element, elementsOf(shape)[i] ?? element.shape)));
    }
    if (sameShape(value.shape, shape)) return value;
    if (shape.type !== "tuple") return this.convert(value, asArray(shape).type);
    return this.tuple(shape.elements.map((element, i) => this.convertLike(this.getTupleElement(value, i), element)));
  };

  /** The op of `model`, with its attributes but not its annotations, on other operands and with other dimensions. */
  readonly like = (model: Instruction, operands: readonly Instruction[], dims: readonly number[]): Instruction =>
    this.graph.add(model.op, arrayShape(model.type, dims), operands, model.anyAttrs);

  /** Without `attrs`, contracts the last dimension of `lhs` with the first of `rhs`. */
  readonly dot = (lhs: Instruction, rhs: Instruction, attrs?: GivenAttrs<"dot">): Instruction =>
    this.emit("dot", [lhs, rhs], attrs ?? { lhs_contracting_dims: [lhs.dims.length - 1], rhs_contracting_dims: [0] });

  readonly reduce = (x: Instruction, init: Value, dimensions: readonly number[], reducer: Callee): Instruction => {
    const to_apply = this.computation("reducer", [scalarOf(x), scalarOf(x)], reducer);
    return this.emit("reduce", [x, this.#scalarLike(x, init)], { dimensions, to_apply });
  };

  /** What a dimension of the window leaves out is a size and stride of 1, with no padding or dilation. */
  readonly reduceWindow = (
    x: Instruction,
    init: Value,
    window: readonly Partial<WindowDimension>[],
    reducer: Callee,
  ): Instruction =>
    this.emit("reduce-window", [x, this.#scalarLike(x, init)], {
      window: window.map((given) => ({ ...UNIT_WINDOW, ...given })),
      to_apply: this.computation("reducer", [scalarOf(x), scalarOf(x)], reducer),
    });

  readonly map = (inputs: readonly Instruction[], mapper: Callee): Instruction => {
    const first = at(inputs, 0);
    const to_apply = this.computation("mapper", inputs.map(scalarOf), mapper);
    return this.emit("map", [first, ...inputs.slice(1)], { dimensions: range(first.dims.length), to_apply });
  };

  /** A stable sort. The comparator takes two scalars of each input in turn; several inputs give a tuple. */
  readonly sort = (inputs: readonly Instruction[], dimension: number, comparator: Callee): Instruction => {
    const pairs = inputs.flatMap((input) => [scalarOf(input), scalarOf(input)]);
    const to_apply = this.computation("comparator", pairs, comparator);
    return this.emit("sort", [at(inputs, 0), ...inputs.slice(1)], {
      dimensions: [dimension],
      is_stable: true,
      to_apply,
    });
  };

  readonly call = (operands: readonly Instruction[], callee: Callee): Instruction =>
    this.emit("call", operands, { to_apply: this.computation("callee", operands.map(shapeOf), callee) });

  readonly while = (state: Instruction, condition: Callee, body: Callee): Instruction =>
    this.emit("while", [state], {
      condition: this.computation("condition", [state.shape], condition),
      body: this.computation("body", [state.shape], body),
    });

  /** Runs one branch on its operand: the first if a pred selector is true, or the one that an s32 numbers. */
  readonly conditional = (selector: Instruction, branches: readonly (readonly [Instruction, Callee])[]): Instruction =>
    this.emit("conditional", [selector, ...branches.map(([operand]) => operand)], {
      branch_computations: branches.map(([operand, branch]) => this.computation("branch", [operand.shape], branch)),
    });

  /** A computation for this one to call, on the same execution thread. */
  readonly computation = (name: string, parameters: readonly Shape[], body: Callee): Computation => {
    if (typeof body !== "function") return body;
    const inner = new Builder(name);
    inner.graph.executionThread = this.graph.executionThread;
    inner.graph.setRoot(body(inner, ...parameters.map(inner.parameterOf)));
    return inner.graph;
  };

  /** A verified module whose entry is this computation, with `root` as its result. */
  readonly build = (
    root: Instruction,
    { replicaCount = 1, partitionCount = 1 }: { readonly replicaCount?: number; readonly partitionCount?: number } = {},
  ): Module => {
    this.graph.setRoot(root);
    const module = new Module(sanitizeName(this.graph.name), this.graph, { replicaCount, partitionCount });
    verifyModule(module);
    return module;
  };

  #scalarLike(x: Instruction, value: Value): Instruction {
    return typeof value === "object" ? value : this.scalar(x.type, value);
  }

  #indices(starts: readonly Value[]): Instruction[] {
    const type = starts.find((start) => typeof start === "object")?.type ?? "s32";
    const constants = new Map<Value, Instruction>();
    return starts.map((start) => {
      if (typeof start === "object") return start;
      const index = constants.get(start) ?? this.scalar(type, start);
      constants.set(start, index);
      return index;
    });
  }
}

const scalarOf = (x: Instruction): ArrayShape => arrayShape(x.type);

/** A copy, since shapes are immutable and the caller may reuse its list. */
function checked(dims: readonly number[]): readonly number[] {
  ensure(
    dims.every((size) => Number.isSafeInteger(size) && size >= 0),
    () => `the sizes [${dims.join(", ")}] must be whole numbers, 0 or more`,
  );
  return [...dims];
}

/** A builder that can also be called as its own `emit`: `b("topk", [x], { k: 3 })`. */
export type RuleBuilder = Builder & Emit;

const builders = new WeakMap<Computation, RuleBuilder>();

/** The builder that adds to a computation. */
export function builderOf(graph: Computation): RuleBuilder {
  const known = builders.get(graph);
  if (known) return known;
  const builder = Object.assign(graph.emit.bind(undefined), new Builder(graph));
  builders.set(graph, builder);
  return builder;
}
