// The values that fill an operand of which only the shape is known.
import { isFloat, isInteger, type ElementType } from "../../ir/element-type.js";
import { operandsOf, type Instruction } from "../../ir/instruction.js";
import { pick, product, range, sameList } from "../../ir/lists.js";
import { literalOf } from "../../ir/literal.js";
import { arrayShape, isArray, isDynamic } from "../../ir/shape.js";
import { sourceOf } from "../../rewrite/constants.js";
import type { Grower } from "./grower.js";
import { tellingArray, tellingElement } from "./values.js";

type Source = (g: Grower, type: ElementType, dims: readonly number[]) => Instruction;

const LONGEST_TABLE = 1000;

const extremeShareIn = ({ climate }: Grower): number => (climate.smooth ? 0 : 0.25);

const splat: Source = (g, type, dims) =>
  g.emit.broadcast(g.emit.constant(literalOf(type, [], tellingElement(g.dice, type, extremeShareIn(g)))), dims);

export const table: Source = (g, type, dims) =>
  product(dims) > LONGEST_TABLE
    ? splat(g, type, dims)
    : g.emit.constant(tellingArray(g.dice, type, dims, extremeShareIn(g)));

export const constant: Source = (g, type, dims) => (g.dice.chance(0.7) ? splat : table)(g, type, dims);

/** A value that no pass can know. A callee's signature is settled, so there it is a constant after all. */
export const unknown: Source = (g, type, dims) => {
  if (g.depth > 0) return constant(g, type, dims);
  const layout = g.dice.chance(0.1) ? { minorToMajor: g.dice.shuffled(range(dims.length)) } : undefined;
  return g.emit.parameterOf(arrayShape(type, dims, layout));
};

const spread: Source = (g, type, dims) => {
  const dimensions = g.dice.someOf(range(dims.length));
  const x = g.dice.oneOf([unknown, table])(g, type, pick(dims, dimensions));
  return g.emit.broadcastInDim(x, dims, dimensions);
};

const iota: Source = (g, type, dims) =>
  dims.length === 0 || type === "pred"
    ? unknown(g, type, dims)
    : g.emit.iota(type, dims, g.dice.between(0, dims.length - 1));

const converted: Source = (g, type, dims) => {
  const from = g.dice.chance(0.3) || g.climate.smooth ? "pred" : g.type();
  return g.emit.convert(unknown(g, from, dims), type);
};

/** A value of which something is known, such as its sign or its range. */
const bounded: Source = (g, type, dims) => {
  const { emit } = g;
  const x = unknown(g, type, dims);
  const bound = (): Instruction => constant(g, type, dims);
  const forms = [
    () => emit.max(x, bound()),
    () => emit.min(x, bound()),
    () => emit.clamp(bound(), x, bound()),
    () => emit.select(unknown(g, "pred", dims), bound(), bound()),
    () => emit.mul(x, x),
    ...(isFloat(type) ? [() => emit.abs(x), () => emit.abs(x), () => emit.exp(x)] : []),
    ...(isInteger(type) ? [() => emit.and(x, bound()), () => emit.and(x, bound()), () => emit.rem(x, bound())] : []),
  ];
  return g.dice.oneOf(forms)();
};

const SOURCES: readonly (readonly [Source, number])[] = [
  [unknown, 7],
  [constant, 8],
  [spread, 1.5],
  [iota, 0.7],
  [converted, 1],
  [bounded, 2],
];

/** The op of `model` with one operand changed, as in `f(a) + f(b)` or `x < 1 and x < 2`. */
export function siblingOf(g: Grower, model: Instruction): Instruction {
  const operands = operandsOf(model);
  const index = g.dice.between(0, operands.length - 1);
  const old = operands[index];
  const takesAnyValues =
    model.hasTrait("elementwise") || model.hasTrait("data-movement") || model.hasTrait("reinterprets");
  if (!old || !isArray(old.shape) || isDynamic(old.shape) || !takesAnyValues || model.hasTrait("collective"))
    return model;
  const source = sourceOf(old).opcode === "constant" ? constant : unknown;
  return g.graph.clone(model, { operands: operands.with(index, source(g, old.type, old.dims)) });
}

export const pooledValue: Source = (g, type, dims) => {
  const fitting = g.values.filter((value) => value.type === type && sameList(value.dims, dims));
  if (g.dice.chance(0.45) && fitting.length > 0) {
    const known = g.dice.oneOf(fitting);
    return g.dice.chance(0.2) ? siblingOf(g, known) : known;
  }
  const [source] = g.dice.weighted(SOURCES, (each) => each[1]);
  return source(g, type, dims);
};
