// Random well-typed modules, biased toward what rewrites look for: repeated operands, special constants, chains of
// reshapes, short loops.
import { Computation } from "../../src/ir/computation.js";
import { isFloat, isInteger } from "../../src/ir/element-type.js";
import { builderOf } from "../../src/builder/builder.js";
import { buildComputation } from "./modules.js";
import { omit, product, range, sameList } from "../../src/ir/lists.js";
import { literalOf } from "../../src/ir/literal.js";
import { Module } from "../../src/ir/module.js";
import { arrayShape, isArray, tupleShape } from "../../src/ir/shape.js";

class Dice {
  constructor(public state) {}
  fraction() {
    this.state = (this.state + 0x9e3779b9) | 0;
    let bits = Math.imul(this.state ^ (this.state >>> 16), 0x85ebca6b);
    bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
    return ((bits ^ (bits >>> 16)) >>> 0) / 2 ** 32;
  }
  between = (low, high) => low + Math.floor(this.fraction() * (high - low + 1));
  chance = (probability) => this.fraction() < probability;
  oneOf = (items) => items[this.between(0, items.length - 1)];
  someOf = (items) => items.filter(() => this.chance(0.5));
  shuffled = (items) =>
    items
      .map((item) => [this.fraction(), item])
      .sort((a, b) => a[0] - b[0])
      .map(([, item]) => item);
}

const EXACT_TYPES = ["f32", "f32", "f32", "bf16", "f16", "f64", "s32", "s32", "u32", "s8", "u8", "s64", "pred"];
const SMOOTH_TYPES = ["f32", "f32", "f32", "f64", "s32", "u8", "pred"];
const plainWindow = (size, stride = 1, padLow = 0, padHigh = 0) => ({
  size,
  stride,
  padLow,
  padHigh,
  baseDilation: 1,
  windowDilation: 1,
  reversed: false,
});

/** Grows one computation. Each step takes a value and gives a new one, or nothing if it does not apply. */
class Grower {
  values = [];
  lastEffect;
  constructor(
    public dice,
    public graph,
    public options,
    public depth,
  ) {
    this.emit = builderOf(graph);
  }

  type = () => this.dice.oneOf(this.options.smooth ? SMOOTH_TYPES : EXACT_TYPES);
  dims = () =>
    range(this.dice.between(0, 3)).map(() => (this.dice.chance(0.02) ? 0 : this.dice.oneOf([1, 2, 2, 3, 4, 5])));
  /** Whether a last-bit change in `x` may flip a decision, which an inexact pass cannot be blamed for. */
  isTouchy = (x) => this.options.smooth && isFloat(x.type);
  recent = () => this.values[Math.floor(this.values.length * this.dice.fraction() ** 0.4)];

  /** An existing value of this shape, or a constant. */
  like(type, dims) {
    const { dice, emit } = this;
    const fitting = this.values.filter((value) => value.type === type && sameList(value.dims, dims));
    if (fitting.length > 0 && dice.chance(0.65)) return dice.oneOf(fitting);
    const special = isFloat(type) && !this.options.smooth ? [-0, 0.5, Infinity, -Infinity, NaN] : [];
    if (dice.chance(0.7)) return emit.splat(arrayShape(type, dims), dice.oneOf([0, 0, 1, 1, -1, 2, 3, 4, ...special]));
    return emit.constant(
      literalOf(
        type,
        dims,
        range(product(dims)).map(() => dice.between(-3, 5)),
      ),
    );
  }
  twin = (x) => this.like(x.type, x.dims);

  combiner(type, opcodes = type === "pred" ? ["and", "or"] : ["add", "maximum", "minimum"]) {
    const opcode = this.dice.oneOf(opcodes);
    return buildComputation(opcode, [arrayShape(type), arrayShape(type)], (emit, [a, b]) => emit(opcode, [a, b]));
  }
  comparator = (types, direction) =>
    buildComputation(
      "compare",
      types.flatMap((type) => [arrayShape(type), arrayShape(type)]),
      (emit, [a, b]) => emit("compare", [a, b], { direction, type: isFloat(a.type) ? "TOTALORDER" : undefined }),
    );
  /** A reduction whose initial value is its identity, as XLA demands. */
  reduction(type) {
    if (type === "pred") return { to_apply: this.combiner(type, ["or"]), init: this.emit.scalar(type, 0) };
    const isMaximum = isFloat(type) && !this.options.smooth && this.dice.chance(0.4);
    const to_apply = this.combiner(type, [isMaximum ? "maximum" : "add"]);
    return { to_apply, init: this.emit.scalar(type, isMaximum ? -Infinity : 0) };
  }

  /** A computation of random steps, whose root `finish` makes. */
  callee(shapes, finish, options = this.options) {
    const inner = new Grower(this.dice, new Computation("callee"), options, this.depth + 1);
    const parameters = shapes.map((shape, number) => inner.emit("parameter", [], { number }, shape));
    for (const parameter of parameters) inner.take(parameter);
    const inputs = [...inner.values];
    inner.grow(this.dice.between(0, 5));
    inner.graph.setRoot(finish(inner, inputs));
    return inner.graph;
  }

  take(value) {
    if (isArray(value.shape)) this.values.push(value);
    else value.shape.elements?.forEach((_, index) => this.take(this.emit.getTupleElement(value, index)));
  }

  /** Side effects are chained by control edges, so they have one right order. */
  chain(instr) {
    if (!instr.hasSideEffect) return instr;
    if (this.lastEffect) this.graph.order(this.lastEffect, instr);
    return (this.lastEffect = instr);
  }

  grow(count) {
    const { dice, graph } = this;
    for (let made = 0; made < count;) {
      const step = dice.oneOf(this.depth < 2 && dice.chance(0.12) ? CALLS : dice.chance(0.6) ? COMMON : RARE);
      const earlier = this.recent();
      const firstNewId = graph.idLimit;
      const value = step(this, this.recent());
      if (!value) continue;
      made++;
      this.chain(value);
      if (value.id >= firstNewId && this.options.effects && dice.chance(0.05)) graph.order(earlier, value);
      if (value.id >= firstNewId && isArray(value.shape) && dice.chance(0.02))
        graph.annotate(value, { sharding: "{replicated}" });
      if (product(value.dims) <= 400) this.take(value);
    }
  }
}

function unaryOpcodes({ options: { smooth } }, type) {
  if (type === "pred") return ["not", "copy"];
  if (isInteger(type)) return ["negate", "not", "popcnt", "copy", ...(type.startsWith("s") ? ["abs", "sign"] : [])];
  const continuous = ["negate", "negate", "abs", "exponential", "log", "sqrt", "rsqrt", "tanh", "logistic", "copy"];
  return smooth ? continuous : [...continuous, "floor", "ceil", "sign", "is-finite", "round-nearest-even", "sine"];
}

function binaryOpcodes({ options: { smooth } }, type) {
  if (type === "pred") return ["and", "or", "xor"];
  const arithmetic = ["add", "add", "subtract", "multiply", "multiply", "divide", "maximum", "minimum"];
  if (isFloat(type)) return smooth ? arithmetic : [...arithmetic, "power", "remainder"];
  return [
    ...arithmetic,
    "remainder",
    "and",
    "or",
    "xor",
    "shift-left",
    "shift-right-logical",
    "shift-right-arithmetic",
  ];
}

const unary = (g, x) => g.emit(g.dice.oneOf(unaryOpcodes(g, x.type)), [x]);
const binary = (g, x) => g.emit(g.dice.oneOf(binaryOpcodes(g, x.type)), g.dice.shuffled([x, g.twin(x)]));
const starts = (g, x) => x.dims.map(() => g.like("s32", []));
const hasElements = (x) => x.dims.length > 0 && product(x.dims) > 0;

const COMMON = [
  unary,
  unary,
  binary,
  binary,
  binary,
  function compare(g, x) {
    const direction = g.dice.oneOf(["EQ", "NE", "LT", "LE", "GT", "GE"]);
    const type = isFloat(x.type) && g.dice.chance(0.2) ? "TOTALORDER" : undefined;
    return !g.isTouchy(x) && g.emit("compare", g.dice.shuffled([x, g.twin(x)]), { direction, type });
  },
  (g, x) => g.emit("select", [g.like("pred", x.dims), ...g.dice.shuffled([x, g.twin(x)])]),
  function convert(g, x) {
    const type = g.type();
    return (!g.isTouchy(x) || isFloat(type)) && g.emit("convert", [x], {}, arrayShape(type, x.dims));
  },
  function broadcast(g, x) {
    const axis = g.dice.between(0, x.dims.length);
    const dims = x.dims.toSpliced(axis, 0, g.dice.between(1, 3));
    return dims.length <= 4 && g.emit.broadcastInDim(x, dims, omit(range(dims.length), [axis]));
  },
  function reshape(g, x) {
    const [first = 1, second = 1, ...rest] = x.dims;
    const choices = [
      [product(x.dims)],
      g.dice.shuffled(x.dims),
      [first * second, ...rest],
      x.dims.filter((size) => size !== 1),
      [1, ...x.dims],
    ];
    return g.emit("reshape", [x], {}, arrayShape(x.type, g.dice.oneOf(choices)));
  },
  (g, x) => g.emit("transpose", [x], { dimensions: g.dice.shuffled(range(x.dims.length)) }),
  function slice(g, x) {
    const slice = x.dims.map((size) => {
      const start = g.dice.chance(0.6) ? 0 : g.dice.between(0, Math.max(size - 1, 0));
      const limit = g.dice.chance(0.6) ? size : g.dice.between(Math.min(start + 1, size), size);
      return { start, limit, stride: g.dice.oneOf([1, 1, 1, 2]) };
    });
    return g.emit("slice", [x], { slice });
  },
  function concatenate(g, x) {
    const axis = g.dice.between(0, x.dims.length - 1);
    if (x.dims.length === 0) return;
    const others = range(g.dice.between(0, 2)).map(() =>
      g.like(x.type, x.dims.with(axis, g.dice.oneOf([1, x.dims[axis]]))),
    );
    return g.emit("concatenate", g.dice.shuffled([x, ...others]), { dimensions: [axis] });
  },
  function reduce(g, x) {
    const { to_apply, init } = g.reduction(x.type);
    return g.emit("reduce", [x, init], { dimensions: g.dice.someOf(range(x.dims.length)), to_apply });
  },
];

const RARE = [
  (g, x) => g.emit("clamp", [g.like(x.type, []), x, g.like(x.type, [])]),
  (g, x) => g.emit("reverse", [x], { dimensions: g.dice.someOf(range(x.dims.length)) }),
  (g, x) => g.emit("tuple", [x, g.recent()]),
  (g, x) => g.emit("opt-barrier", [x]),
  (g, x) =>
    x.dims.length > 0 &&
    x.type !== "pred" &&
    g.emit("iota", [], { iota_dimension: g.dice.between(0, x.dims.length - 1) }, x.shape),
  function pad(g, x) {
    const edge = (size) => g.dice.oneOf(size > 1 ? [0, 0, 1, 2, -1] : [0, 1]);
    const padding = x.dims.map((size) => ({ low: edge(size), high: edge(size), interior: g.dice.oneOf([0, 0, 0, 1]) }));
    return x.dims.length > 0 && g.emit("pad", [x, g.like(x.type, [])], { padding });
  },
  function dynamicSlice(g, x) {
    const dynamic_slice_sizes = x.dims.map((size) => g.dice.between(1, size));
    return hasElements(x) && g.emit("dynamic-slice", [x, ...starts(g, x)], { dynamic_slice_sizes });
  },
  function dynamicUpdateSlice(g, x) {
    if (!hasElements(x)) return;
    const update = g.like(
      x.type,
      x.dims.map((size) => g.dice.between(1, size)),
    );
    return g.emit("dynamic-update-slice", [x, update, ...starts(g, x)]);
  },
  function dot(g, x) {
    if (x.type === "pred") return;
    const order = g.dice.shuffled(range(x.dims.length));
    const [contracting, batch] = [
      order.splice(0, g.dice.oneOf([0, 1, 1, 1, 2])),
      order.splice(0, g.dice.between(0, 1)),
    ];
    const roles = g.dice.shuffled([...contracting, ...batch, ...(g.dice.chance(0.7) ? ["free"] : [])]);
    const rhs = g.like(
      x.type,
      roles.map((d) => x.dims[d] ?? g.dice.between(1, 3)),
    );
    return g.emit("dot", [x, rhs], {
      lhs_batch_dims: batch,
      lhs_contracting_dims: contracting,
      rhs_batch_dims: batch.map((d) => roles.indexOf(d)),
      rhs_contracting_dims: contracting.map((d) => roles.indexOf(d)),
    });
  },
  function bitcastByLayout(g, x) {
    const layout = { minorToMajor: g.dice.shuffled(range(x.dims.length)) };
    const laidOut = g.emit("copy", [x], {}, arrayShape(x.type, x.dims, layout));
    return g.emit("bitcast", [laidOut], {}, arrayShape(x.type, [product(x.dims)]));
  },
  function gather(g, x) {
    if (!hasElements(x)) return;
    const slice_sizes = x.dims.map((size, d) => (d === 0 ? 1 : g.dice.between(1, size)));
    return g.emit("gather", [x, g.like("s32", [g.dice.between(1, 3)])], {
      offset_dims: range(1, x.dims.length),
      collapsed_slice_dims: [0],
      start_index_map: [0],
      index_vector_dim: 1,
      slice_sizes,
    });
  },
  function scatter(g, x) {
    if (!hasElements(x)) return;
    const count = g.dice.between(1, 3);
    return g.emit("scatter", [x, g.like("s32", [count]), g.like(x.type, x.dims.with(0, count))], {
      update_window_dims: range(1, x.dims.length),
      inserted_window_dims: [0],
      scatter_dims_to_operand_dims: [0],
      index_vector_dim: 1,
      to_apply: g.combiner(x.type),
    });
  },
  function reduceWindow(g, x) {
    const { to_apply, init } = g.reduction(x.type);
    const window = x.dims.map((size) =>
      plainWindow(g.dice.between(1, size), g.dice.between(1, 2), g.dice.between(0, 1)),
    );
    return hasElements(x) && g.emit("reduce-window", [x, init], { window, to_apply });
  },
  function selectAndScatter(g, x) {
    if (!hasElements(x) || g.isTouchy(x)) return;
    const { to_apply: scatter, init } = g.reduction(x.type);
    const window = x.dims.map((size) => plainWindow(Math.min(size, 2), 2));
    const source = g.like(
      x.type,
      x.dims.map((size) => Math.max(size >> 1, 1)),
    );
    return g.emit("select-and-scatter", [x, source, init], { window, select: g.comparator([x.type], "GE"), scatter });
  },
  function sort(g, x) {
    if (x.dims.length === 0 || g.isTouchy(x)) return;
    const operands = g.dice.chance(0.5) ? [x] : [x, g.like(g.type(), x.dims)];
    const to_apply = g.comparator(
      operands.map(({ type }) => type),
      g.dice.oneOf(["LT", "GT"]),
    );
    return g.emit("sort", operands, { dimensions: [g.dice.between(0, x.dims.length - 1)], is_stable: true, to_apply });
  },
  (g, x) =>
    hasElements(x) &&
    !g.isTouchy(x) &&
    x.type !== "pred" &&
    g.emit("topk", [x], { k: g.dice.between(1, x.dims.at(-1)) }),
  function batchNorm(g, x) {
    if (!hasElements(x) || !isFloat(x.type)) return;
    const perFeature = () => g.like(x.type, [x.dims[0]]);
    return g.emit("batch-norm-training", [x, perFeature(), perFeature()], { epsilon: 0.5, feature_index: 0 });
  },
  (g, x) => g.emit("map", [x, g.twin(x)], { dimensions: range(x.dims.length), to_apply: g.combiner(x.type) }),
  (g, x) => g.options.effects && g.emit("outfeed", [x, g.emit("after-all", [])], { outfeed_shape: x.shape }),
  function rng(g, x) {
    const bounds = [g.emit.scalar("f32", 0), g.emit.scalar("f32", 1)];
    return g.options.effects && g.emit("rng", bounds, { distribution: "rng_uniform" }, arrayShape("f32", x.dims));
  },
];

const someResults = (inner) => inner.emit("tuple", [inner.recent(), inner.recent()]);

const CALLS = [
  function call(g, x) {
    const operands = [x, g.recent()];
    const to_apply = g.callee(
      operands.map(({ shape }) => shape),
      g.dice.chance(0.5) ? someResults : (inner) => inner.recent(),
    );
    const first = g.emit("call", operands, { to_apply });
    if (g.dice.chance(0.7)) return first;
    g.take(g.chain(first));
    return g.emit("call", operands.map(g.twin), { to_apply });
  },
  function fusion(g, x) {
    const shape = arrayShape(x.type, x.dims);
    const calls = buildComputation("fused", [shape, shape], (emit, [a, b]) => {
      const combine = (lhs, rhs) => emit(g.dice.oneOf(binaryOpcodes(g, x.type)), [lhs, rhs]);
      return combine(combine(a, b), a);
    });
    return g.emit("fusion", [x, g.twin(x)], { kind: "kLoop", calls });
  },
  function conditional(g, x) {
    const operand = g.emit("tuple", [x, g.recent()]);
    const selector = g.like(g.dice.oneOf(["pred", "s32"]), []);
    const branches = range(selector.type === "pred" ? 2 : g.dice.between(1, 3));
    const branch_computations = branches.map(() =>
      g.callee([operand.shape], (inner) => inner.emit("tuple", [inner.twin(x), inner.twin(x)])),
    );
    return g.emit("conditional", [selector, ...branches.map(() => operand)], { branch_computations });
  },
  function loop(g, x) {
    const carried = [x, g.recent(), g.twin(x)];
    const state = tupleShape([arrayShape("s32"), ...carried.map(({ shape }) => shape)]);
    const limit = g.dice.between(0, 3);
    const condition = buildComputation("condition", [state], (emit, [p]) =>
      emit("compare", [emit.getTupleElement(p, 0), emit.scalar("s32", limit)], { direction: "LT" }),
    );
    const body = g.callee([state], (inner, [counter, ...inputs]) => {
      const next = inner.emit("add", [counter, inner.emit.scalar("s32", 1)]);
      const update = (input) => g.dice.oneOf([() => input, () => inner.twin(input), () => binary(inner, input)])();
      return inner.emit("tuple", [next, ...inputs.map(update)]);
    });
    return g.emit("while", [g.emit("tuple", [g.emit.scalar("s32", g.dice.between(0, 1)), ...carried])], {
      condition,
      body,
    });
  },
];

/**
 * `smooth` keeps to modules whose results move only a little when a float does, as inexact passes need.
 * `effects` adds outfeeds, `rng` and control edges.
 */
export function randomModule(seed, { smooth = false, effects = true, steps = 30 } = {}) {
  const dice = new Dice(Math.imul(seed + 1, 0x2c1b3c6d));
  const grower = new Grower(dice, new Computation("main"), { smooth, effects }, 0);
  const { graph, emit } = grower;
  for (const number of range(3))
    grower.take(emit("parameter", [], { number }, arrayShape(grower.type(), grower.dims())));
  grower.grow(steps);
  graph.setRoot(
    emit(
      "tuple",
      grower.values.filter((value) => dice.chance(value.isUsed ? 0.05 : 0.9)),
    ),
  );
  return new Module(`random_${seed}`, graph, { isScheduled: dice.chance(0.15) });
}
