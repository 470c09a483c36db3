// Grows one computation by steps. A step takes a value and gives a new one, or nothing if it does not apply.
import { builderOf, type RuleBuilder } from "../../builder/builder.js";
import { Computation } from "../../ir/computation.js";
import { componentType, isFloat, type ElementType } from "../../ir/element-type.js";
import { HloError, resultOrFault } from "../../ir/error.js";
import type { DeviceGrid } from "../../ir/groups.js";
import { operandsOf, type Instruction } from "../../ir/instruction.js";
import { at, product, range } from "../../ir/lists.js";
import type { Opcode } from "../../ir/ops/index.js";
import { isArray, isDynamic, type Shape } from "../../ir/shape.js";
import { parseSharding } from "../../ir/sharding/read.js";
import type { Dice } from "./dice.js";
import { pooledValue } from "./pool.js";

export type Step = (g: Grower, x: Instruction) => Instruction | false | undefined;

/** What holds throughout one module. */
export interface Climate {
  readonly types: readonly ElementType[];
  readonly sizes: readonly number[];
  readonly mostElements: number;
  readonly smooth: boolean;
  readonly effects: boolean;
  readonly grid: DeviceGrid | undefined;
  chooseStep(g: Grower): Step;
  nextChannel(): number;
}

/** The operands that a pattern asks for after the one that a step is given, in order. */
export type Order = (type: ElementType, dims: readonly number[], usual: () => Instruction) => Instruction;

/** Ops whose float result may jump when an operand changes in its last bit. */
const JUMPS = new Set<Opcode>([
  "floor",
  "ceil",
  "round-nearest-afz",
  "round-nearest-even",
  "sign",
  "remainder",
  "power",
  "atan2",
  "tan",
  "reduce-precision",
  "bitcast-convert",
  "stochastic-convert",
  "sort",
  "topk",
  "select-and-scatter",
]);

/** Whether a last-bit change in a float may change its result by much, which an inexact pass cannot be blamed for. */
export function isTouchy(instr: Instruction): boolean {
  const isDiscrete = isArray(instr.shape) && !holdsFractions(instr.shape);
  if (!JUMPS.has(instr.opcode) && !(isDiscrete && instr.hasTrait("elementwise"))) return false;
  return operandsOf(instr).some(({ shape }) => holdsFractions(shape));
}

const holdsFractions = (shape: Shape): boolean => isArray(shape) && isFloat(componentType(shape.type));

/** Attempts at a step before a computation is left shorter than was asked. */
const PATIENCE = 20;

export class Grower {
  readonly emit: RuleBuilder;
  /** The arrays that later steps may use. */
  readonly values: Instruction[] = [];
  /** Set while a step makes an instruction of a pattern that looks at its operands. */
  orders: Order[] | undefined;
  #lastEffect: Instruction | undefined;

  constructor(
    public dice: Dice,
    readonly graph: Computation,
    readonly climate: Climate,
    /** How many calls lie between it and the entry. */
    readonly depth = 0,
  ) {
    this.emit = builderOf(graph);
  }

  /** Often one that is in use already. */
  type(): ElementType {
    const { dice, values } = this;
    const isKnown = dice.chance(0.35) && values.length > 0;
    return isKnown ? dice.oneOf(values).type : dice.oneOf(this.climate.types);
  }

  size(): number {
    return this.dice.chance(0.02) ? 0 : this.dice.oneOf(this.climate.sizes);
  }

  /** Sizes that all differ show a dimension taken for another, and equal ones hide it from the verifier. */
  dims(rank = this.dice.oneOf([0, 1, 1, 2, 2, 2, 3, 3, 4])): number[] {
    const { dice } = this;
    const distinct = dice.shuffled([...new Set(this.climate.sizes)]);
    const common = this.size();
    const sizeAt = dice.oneOf<(d: number) => number>([
      (d) => distinct[d] ?? 1,
      (d) => distinct[d] ?? 1,
      () => this.size(),
      () => this.size(),
      () => common,
    ]);
    const dims = range(rank).map(sizeAt);
    while (product(dims) > this.climate.mostElements) dims.pop();
    return dims;
  }

  recent(): Instruction {
    return at(this.values, Math.floor(this.values.length * this.dice.fraction() ** 0.4));
  }

  /** Some value of this shape: an existing one, a parameter, a constant, or a little made of those. */
  like(type: ElementType, dims: readonly number[]): Instruction {
    return this.apart(() => pooledValue(this, type, dims));
  }

  /** The next operand of the op being made: what a pattern asks for, and otherwise the usual one. */
  operand(type: ElementType, dims: readonly number[], usual = (): Instruction => this.like(type, dims)): Instruction {
    const order = this.orders?.shift();
    return order ? order(type, dims, usual) : usual();
  }

  /** The next operand, in the shape of `x`. */
  twin(x: Instruction): Instruction {
    return this.operand(x.type, x.dims);
  }

  /** How many more operands an op takes that is free in that. */
  operandCount(usual: number): number {
    return this.orders?.length ?? usual;
  }

  /** In any order, unless a pattern has given them their places. */
  arranged(operands: readonly Instruction[]): readonly Instruction[] {
    return this.orders ? operands : this.dice.shuffled(operands);
  }

  /** Runs `action` with dice of its own, and with `orders` for the operands that it takes. */
  apart<T>(action: () => T, orders?: Order[]): T {
    const { dice, orders: outer } = this;
    this.dice = dice.fork();
    this.orders = orders;
    try {
      return action();
    } finally {
      this.dice = dice;
      this.orders = outer;
    }
  }

  /** What `action` makes. If that is nothing, or an op refuses its operands, no trace of it stays. */
  attempt(action: () => Instruction | false | undefined, orders?: Order[]): Instruction | undefined {
    const { graph, values } = this;
    const { idLimit } = graph;
    const valueCount = values.length;
    const lastEffect = this.#lastEffect;
    const keys = this.dice.choices?.keys ?? [];
    const keyCount = keys.length;
    const made = resultOrFault(() => this.apart(action, orders));
    if (made && !(made instanceof HloError)) return made;
    for (const added of graph.appendedSince(idLimit).reverse()) graph.remove(added);
    values.length = valueCount;
    keys.length = keyCount;
    this.#lastEffect = lastEffect;
    return undefined;
  }

  /** A computation of random steps, whose root `finish` makes. */
  callee(
    shapes: readonly Shape[],
    finish: (inner: Grower, inputs: readonly Instruction[]) => Instruction,
    changes: Partial<Climate> = {},
  ): Computation {
    const climate = { ...this.climate, ...changes };
    const inner = new Grower(this.dice.fork(), new Computation("callee"), climate, this.depth + 1);
    for (const parameter of shapes.map(inner.emit.parameterOf)) inner.take(parameter);
    const inputs = [...inner.values];
    inner.grow(this.dice.between(0, 5));
    inner.graph.setRoot(finish(inner, inputs));
    return inner.graph;
  }

  /** Offers its arrays to later steps. Few ops can take a dynamic one. */
  take(value: Instruction): void {
    const { shape } = value;
    if (isDynamic(shape) || this.values.includes(value)) return;
    if (isArray(shape)) this.values.push(value);
    if (shape.type === "tuple") shape.elements.forEach((_, i) => this.take(this.emit.getTupleElement(value, i)));
  }

  /** Side effects are chained by control edges, so they have one right order. */
  chain(instr: Instruction): Instruction {
    if (!instr.hasSideEffect || instr.id <= (this.#lastEffect?.id ?? -1)) return instr;
    if (this.#lastEffect) this.graph.order(this.#lastEffect, instr);
    this.#lastEffect = instr;
    return instr;
  }

  /** What `step` makes of `x`, if that suits the climate. */
  step(step: Step, x: Instruction): Instruction | undefined {
    const { graph, climate } = this;
    const { idLimit } = graph;
    const isUnfit = (instr: Instruction): boolean =>
      product(instr.dims) > climate.mostElements || instr.dims.length > 5 || (climate.smooth && isTouchy(instr));
    return this.attempt(() => {
      const value = step(this, x);
      return value && !graph.appendedSince(idLimit).some(isUnfit) && this.chain(value);
    });
  }

  /** Takes `count` steps, each on the value that `next` gives. */
  grow(count: number, next = (): Instruction => this.recent()): void {
    const { dice, graph, climate } = this;
    for (let made = 0, tries = 0; made < count && tries < count * PATIENCE; tries++) {
      const earlier = this.recent();
      const { idLimit } = graph;
      const value = this.step(climate.chooseStep(this), next());
      if (!value) continue;
      made++;
      const isNew = value.id >= idLimit && value.opcode !== "parameter";
      if (dice.chance(0.05) && isNew && climate.effects) graph.order(earlier, value);
      if (dice.chance(0.02) && isNew && isArray(value.shape)) graph.annotate(value, { sharding: REPLICATED });
      this.take(value);
    }
  }
}

export const REPLICATED = parseSharding("{replicated}");
