// Random modules whose results are exact: every float sum is of small integers, so its order cannot matter.
import { product, range } from "../../src/ir/lists.js";

const TYPES = ["f32", "f32", "f32", "f32", "s32", "bf16", "f16", "f64", "u8", "s64", "u32", "s16"];
const SIZES = {
  small: [1, 1, 2, 3, 4, 5, 7, 8, 9, 13, 17],
  large: [1, 3, 8, 16, 33, 64, 67, 129, 256, 301],
  wide: [20, 257, 259, 320, 384],
};
const MOST_ELEMENTS = { small: 3000, large: 150_000, wide: 160_000 };

export const shapeOf = ({ type, dims }) => `${type}[${dims.join()}]`;
export const tupleOf = (values) => `(${values.map(shapeOf).join(", ")})`;
export const isFloat = ({ type }) => type.includes("f");

export class Dice {
  constructor(private state: number) {}

  below(count) {
    this.state = (this.state + 0x9e3779b9) | 0;
    let mixed = Math.imul(this.state ^ (this.state >>> 16), 0x21f0aaad);
    mixed = Math.imul(mixed ^ (mixed >>> 15), 0x735a2d97);
    return ((mixed ^ (mixed >>> 15)) >>> 0) % count;
  }
  pick(items) {
    return items[this.below(items.length)];
  }
  oneIn(count) {
    return this.below(count) === 0;
  }
  shuffled(items) {
    const rest = [...items];
    return items.map(() => rest.splice(this.below(rest.length), 1)[0]);
  }
  some(items) {
    return items.filter(() => this.oneIn(2));
  }
}

/** One computation being written. */
export class Scope {
  lines = [];
  values = [];

  constructor(
    public module,
    public depth = 0,
  ) {}

  get dice() {
    return this.module.dice;
  }
  get mostElements() {
    return MOST_ELEMENTS[this.module.scale];
  }

  line(shape, text) {
    const name = `v${this.module.count++}`;
    this.lines.push(`  ${name} = ${shape} ${text}`);
    return name;
  }
  emit(type, dims, opcode, operands, attributes = "") {
    const text = `${opcode}(${operands.map((operand) => operand.name ?? operand).join(", ")})${attributes && `, ${attributes}`}`;
    return { name: this.line(shapeOf({ type, dims }), text), type, dims };
  }
  like(value, opcode, operands, attributes = "") {
    return this.emit(value.type, value.dims, opcode, operands, attributes);
  }
  tuple(values) {
    return this.line(tupleOf(values), `tuple(${values.map(({ name }) => name).join(", ")})`);
  }
  /** Emits an instruction with a tuple result, and returns its elements. */
  several(shapes, text) {
    const tuple = this.line(tupleOf(shapes), text);
    return shapes.map((shape, i) => this.like(shape, "get-tuple-element", [tuple], `index=${i}`));
  }
  /** Ends the computation, whose root is its last line. */
  close(prefix = "") {
    const name = `c${this.module.count++}`;
    this.module.computations.push(`${prefix}${name} {\n${this.lines.join("\n")}\n}`);
    return name;
  }
  /** Another computation, on scalars. */
  callee(types, body) {
    const scope = new Scope(this.module);
    body(scope, ...types.map((type, i) => scope.emit(type, [], "parameter", [i])));
    return scope.close();
  }

  size() {
    return this.dice.pick(SIZES[this.module.scale]);
  }
  dims(rank = this.dice.below(4)) {
    for (;;) {
      const dims = range(rank).map(() => this.size());
      if (product(dims) <= this.mostElements) return dims;
    }
  }
  type() {
    return this.dice.pick(TYPES);
  }
  /** Mostly a recent one, so that chains grow. */
  any() {
    return this.dice.pick(this.dice.oneIn(3) ? this.values : this.values.slice(-2));
  }
  filled({ type, dims }, value) {
    return this.emit(type, dims, "broadcast", [this.emit(type, [], "constant", [value])], "dimensions={}");
  }
  converted(value, type) {
    return value.type === type ? value : this.emit(type, value.dims, "convert", [value]);
  }
  /** Some value of the given shape, repeated or cut to fit if need be. */
  fitted({ type, dims }, value?) {
    const alike = this.values.filter((other) => other.dims.join() === dims.join());
    value ??= alike.length > 0 && !this.dice.oneIn(4) ? this.dice.pick(alike) : this.any();
    if (value.dims.join() !== dims.join()) {
      const [have, want] = [product(value.dims), product(dims)];
      const copies = Math.ceil(want / have);
      value = this.emit(value.type, [have], "reshape", [value]);
      value = this.emit(value.type, [copies, have], "broadcast", [value], "dimensions={1}");
      value = this.emit(value.type, [copies * have], "reshape", [value]);
      value = this.emit(value.type, [want], "slice", [value], `slice={[0:${want}]}`);
      value = this.emit(value.type, dims, "reshape", [value]);
    }
    return this.converted(value, type);
  }
  /** Floats become whole numbers from -3 to 3. */
  summable(value) {
    if (!isFloat(value)) return value;
    const whole = this.converted(this.like(value, "multiply", [value, this.filled(value, 3)]), "s32");
    return this.converted(
      this.like(whole, "clamp", [this.filled(whole, -3), whole, this.filled(whole, 3)]),
      value.type,
    );
  }

  grow(count) {
    while (count > 0) {
      const made = this.dice.pick(this.module.recipes)(this, this.any());
      if (!made) continue;
      this.values.push(...[made].flat());
      count--;
    }
  }
}

export function randomModule(seed, scale, recipes) {
  const module = { dice: new Dice(seed), scale, recipes, count: 0, computations: [] };
  const scope = new Scope(module);
  scope.values = range(3).map((i) =>
    scope.emit(scope.type(), scope.dims(scale === "wide" ? 2 : 1 + scope.dice.below(3)), "parameter", [i]),
  );
  scope.grow(2 + scope.dice.below(14));
  scope.tuple([scope.values.at(-1), ...scope.values.filter(() => scope.dice.oneIn(5))]);
  scope.close("ENTRY ");
  return module.computations.join("\n\n");
}
