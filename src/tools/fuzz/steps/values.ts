// Steps that introduce, group and pass on values.
import type { Instruction } from "../../../ir/instruction.js";
import { range } from "../../../ir/lists.js";
import { arrayShape, elementsOf, isArray, type Shape } from "../../../ir/shape.js";
import type { Grower, Step } from "../grower.js";
import { table, unknown } from "../pool.js";

export const laidOut = (g: Grower, x: Instruction, dims = x.dims): Shape =>
  arrayShape(x.type, dims, { minorToMajor: g.dice.shuffled(range(dims.length)) });

/** The next operand, in the shape of `x` or of another value. */
export function anyOperand(g: Grower, x: Instruction): Instruction {
  const { type, dims } = g.dice.chance(0.5) || g.values.length === 0 ? x : g.recent();
  return g.operand(type, dims);
}

export const tokenOf = (g: Grower, x: Instruction): Instruction =>
  x.shape.type === "token" ? x : g.emit("after-all", []);

function tuple(g: Grower, x: Instruction): Instruction {
  const count = g.operandCount(g.dice.between(0, 2));
  const first = g.dice.chance(0.25) && !g.orders ? g.emit.tuple([x]) : x;
  return g.emit.tuple([first, ...range(count).map(() => anyOperand(g, x))]);
}

function elementOf(g: Grower, x: Instruction): Instruction {
  const whole = isArray(x.shape) ? g.apart(() => tuple(g, x)) : x;
  return g.emit.getTupleElement(whole, g.dice.between(0, elementsOf(whole.shape).length - 1));
}

export const valueSteps = {
  parameter: (g, x) => unknown(g, x.type, x.dims),
  constant: (g, x) => table(g, x.type, x.dims),
  iota: (g, x) => g.emit.iota(x.type, x.dims, g.dice.between(0, x.dims.length - 1)),
  tuple,
  "get-tuple-element": elementOf,
  copy: (g, x) => g.emit("copy", [x], {}, isArray(x.shape) ? laidOut(g, x) : x.shape),
  "opt-barrier": (g, x) => g.emit("opt-barrier", [x]),
  domain: (g, x) => g.emit("domain", [x], { domain: '{kind="sharding", entry={replicated}, exit={replicated}}' }),
  "after-all": (g, x) =>
    g.emit("after-all", [tokenOf(g, x), ...range(g.operandCount(g.dice.between(0, 1))).map(() => tokenOf(g, x))]),
  "add-dependency": (g, x) => g.emit("add-dependency", [x, tokenOf(g, x)]),
} satisfies Record<string, Step>;

export const valueIdioms = {
  /** A read out of nested tuples, whose middle a sharding may hold in place. */
  nestedRead: (g, x) => {
    const inner = g.emit.getTupleElement(g.emit.tuple([g.emit.tuple([anyOperand(g, x), x])]), 0);
    if (g.dice.chance(0.5)) g.graph.annotate(inner, { sharding: "{{replicated}, {replicated}}" });
    return elementOf(g, inner);
  },
  /** A tuple taken apart and built again, not always in full or in order. */
  rebuiltTuple: (g, x) => {
    const whole = g.emit("opt-barrier", [g.emit.tuple([x, anyOperand(g, x)])]);
    const indices = g.dice.oneOf([[0, 1], [0, 1], [1, 0], [0], [0, 0]]);
    return g.emit.tuple(indices.map((index) => g.emit.getTupleElement(whole, index)));
  },
} satisfies Record<string, Step>;
