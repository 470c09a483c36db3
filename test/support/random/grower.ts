// Grows one computation by steps. A step takes a value and gives a new one, or nothing if it does not apply.
import { builderOf } from "../../../src/builder/builder.js";
import { Computation } from "../../../src/ir/computation.js";
import { isFloat } from "../../../src/ir/element-type.js";
import { product, range, sameList } from "../../../src/ir/lists.js";
import { literalOf } from "../../../src/ir/literal.js";
import { arrayShape, isArray } from "../../../src/ir/shape.js";
import { parseSharding } from "../../../src/ir/sharding/read.js";
import { buildComputation } from "../modules.js";

export const hasElements = (x) => x.dims.length > 0 && product(x.dims) > 0;

export class Grower {
  values = [];
  lastEffect;
  emit;
  constructor(
    public dice,
    public graph,
    public options,
    public depth,
  ) {
    this.emit = builderOf(graph);
  }

  type = () => this.dice.oneOf(this.options.types);
  dims = () =>
    range(this.dice.between(0, 3)).map(() => (this.dice.chance(0.02) ? 0 : this.dice.oneOf([1, 2, 2, 3, 4, 5])));
  /** Whether a last-bit change in `x` may flip a decision, which an inexact pass cannot be blamed for. */
  isTouchy = (x) => this.options.smooth && isFloat(x.type);
  recent = () => this.values[Math.floor(this.values.length * this.dice.fraction() ** 0.4)];
  /** `x` in a float type. */
  asFloat = (x, type = "f32") => (isFloat(x.type) ? x : this.emit.convert(x, type));

  /** An existing value of this shape, or a constant. */
  like(type, dims) {
    const { dice, emit } = this;
    const fitting = this.values.filter((value) => value.type === type && sameList(value.dims, dims));
    if (fitting.length > 0 && dice.chance(0.65)) return dice.oneOf(fitting);
    const special = isFloat(type) && !this.options.smooth ? [-0, 0.5, Infinity, -Infinity, NaN] : [];
    if (dice.chance(0.7)) return emit.splat(arrayShape(type, dims), dice.oneOf([0, 0, 1, 1, -1, 2, 3, 4, ...special]));
    const elements = range(product(dims)).map(() => dice.between(-3, 5));
    return emit.constant(literalOf(type, dims, elements));
  }
  twin = (x) => this.like(x.type, x.dims);

  combiner(type, opcodes = type === "pred" ? ["and", "or"] : ["add", "maximum", "minimum"]) {
    const opcode = this.dice.oneOf(opcodes);
    return buildComputation(opcode, [arrayShape(type), arrayShape(type)], (emit, [a, b]) => emit(opcode, [a, b]));
  }

  /** A computation of random steps, whose root `finish` makes. */
  callee(shapes, finish, options = {}) {
    const inner = new Grower(this.dice, new Computation("callee"), { ...this.options, ...options }, this.depth + 1);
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
    if (!instr.hasSideEffect || instr === this.lastEffect) return instr;
    if (this.lastEffect) this.graph.order(this.lastEffect, instr);
    this.lastEffect = instr;
    return instr;
  }

  grow(count) {
    const { dice, graph } = this;
    for (let made = 0; made < count;) {
      const step = this.options.chooseStep(this.depth);
      const earlier = this.recent();
      const firstNewId = graph.idLimit;
      const value = step(this, this.recent());
      if (!value) continue;
      made++;
      if (value.id >= firstNewId) {
        this.chain(value);
        if (this.options.effects && dice.chance(0.05)) graph.order(earlier, value);
        if (isArray(value.shape) && dice.chance(0.02))
          graph.annotate(value, { sharding: parseSharding("{replicated}") });
      }
      if (product(value.dims) <= 400) this.take(value);
    }
  }
}
