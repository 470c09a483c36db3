// Steps that compute element by element, in one precision or in several.
import { integerType, isComplex, isFloat, isInteger, typeInfo, type ElementType } from "../../../ir/element-type.js";
import { ensure } from "../../../ir/error.js";
import type { Instruction } from "../../../ir/instruction.js";
import { opOf, type Attrs, type Opcode } from "../../../ir/ops/index.js";
import { arrayShape } from "../../../ir/shape.js";
import type { Grower, Step } from "../grower.js";

/** XLA's verifier takes these on more types than anything computes them on. */
const isDefinedOn = (opcode: Opcode, type: string): boolean =>
  opcode.startsWith("shift-") ? isInteger(type) : opcode !== "remainder" || !isComplex(type);

/** An op that needs no attribute and infers its shape. */
export function apply(g: Pick<Grower, "graph">, opcode: Opcode, operands: readonly Instruction[]): Instruction {
  const op = opOf(opcode);
  const shapes = operands.map(({ shape }) => shape);
  ensure(
    operands.every(({ shape }) => isDefinedOn(opcode, shape.type)),
    () => `${opcode} is not defined on this type`,
  );
  return g.graph.add(op, op.resultShape(shapes, op.defaults, undefined), operands, op.defaults);
}

/** Its declaration says how many operands it takes, and refuses a type that does not suit it. */
export const plainElementwise =
  (opcode: Opcode): Step =>
  (g, x) => {
    const op = opOf(opcode);
    const operands = [x, ...op.declaration.operands.slice(1).map(() => g.twin(x))];
    return apply(g, opcode, op.traits.has("commutative") ? g.dice.shuffled(operands) : g.arranged(operands));
  };

export const asFloat = (g: Grower, x: Instruction): Instruction => (isFloat(x.type) ? x : g.emit.convert(x, "f32"));

function unaryOpcodes(type: ElementType): Opcode[] {
  if (type === "pred") return ["not", "copy"];
  if (isInteger(type)) return ["negate", "not", "popcnt", "copy", "abs", "sign"];
  return ["negate", "negate", "abs", "exponential", "log", "sqrt", "rsqrt", "tanh", "copy", "floor", "ceil", "sign"];
}

export function binaryOpcodes({ climate }: Grower, type: ElementType): Opcode[] {
  if (type === "pred") return ["and", "or", "xor"];
  const arithmetic: Opcode[] = ["add", "add", "subtract", "multiply", "multiply", "divide", "maximum", "minimum"];
  if (!isInteger(type)) return climate.smooth ? arithmetic : [...arithmetic, "power", "remainder"];
  const shifts: Opcode[] = ["shift-left", "shift-right-logical", "shift-right-arithmetic"];
  return [...arithmetic, ...shifts, "remainder", "and", "or", "xor"];
}

export const unary = (g: Grower, x: Instruction): Instruction => apply(g, g.dice.oneOf(unaryOpcodes(x.type)), [x]);

export const binary = (g: Grower, x: Instruction): Instruction =>
  apply(g, g.dice.oneOf(binaryOpcodes(g, x.type)), g.dice.shuffled([x, g.twin(x)]));

const DIRECTIONS = ["EQ", "NE", "LT", "LE", "GT", "GE"] as const;

function compare(g: Grower, x: Instruction, type: Attrs<"compare">["type"]): Instruction {
  const [lhs = x, rhs = x] = g.arranged([x, g.twin(x)]);
  return g.emit("compare", [lhs, rhs], { direction: g.dice.oneOf(DIRECTIONS), type });
}

const convertTo = (g: Grower, x: Instruction, type: ElementType): Instruction =>
  g.emit("convert", [x], {}, arrayShape(type, x.dims));

const fullOrScalar = (g: Grower, x: Instruction): readonly number[] => (g.dice.chance(0.75) ? x.dims : []);

/** The elementwise ops whose operands differ in shape, or that need more than their operands. */
export const specialElementwiseSteps = {
  compare: (g, x) => compare(g, x, g.dice.chance(0.2) && isFloat(x.type) ? "TOTALORDER" : undefined),
  convert: (g, x) => convertTo(g, x, g.type()),
  select: (g, x) => {
    const predicate = g.operand("pred", fullOrScalar(g, x));
    const [onTrue = x, onFalse = x] = g.arranged([x, g.twin(x)]);
    return g.emit("select", [predicate, onTrue, onFalse]);
  },
  clamp: (g, x) => {
    const dims = fullOrScalar(g, x);
    return g.emit("clamp", [g.operand(x.type, dims), x, g.operand(x.type, dims)]);
  },
  "reduce-precision": (g, x) =>
    g.emit("reduce-precision", [x], {
      exponent_bits: g.dice.oneOf([2, 5, 5, 8, 8, 11]),
      mantissa_bits: g.dice.oneOf([0, 2, 7, 10, 23]),
    }),
  "stochastic-convert": (g, x) => {
    const random = g.operand(integerType("unsigned", typeInfo[x.type].bits), x.dims);
    return g.emit("stochastic-convert", [x, random], {}, arrayShape(g.type(), x.dims));
  },
} satisfies Record<string, Step>;

export const elementwiseIdioms = {
  unary,
  binary,
  onConstants: (g, x) => binary(g, g.emit.splat(arrayShape(x.type), g.dice.between(1, 5))),
  totalOrderCompare: (g, x) => {
    const type = g.dice.oneOf(["f32", "bf16", "f16", "f64", "f8e4m3fn", "f8e5m2fnuz", "f6e2m3fn", "f4e2m1fn"] as const);
    return compare(g, g.emit.convert(x, type), "TOTALORDER");
  },
  /** Two converts in a row, between floats. */
  floatDetour: (g, x) => {
    const floats = g.climate.types.filter(isFloat);
    return convertTo(g, convertTo(g, asFloat(g, x), g.dice.oneOf(floats)), g.dice.oneOf(floats));
  },
  /** Arithmetic in which bf16 and f32 meet with no convert. */
  mixedPrecision: (g, x) => {
    if (!g.climate.types.includes("bf16")) return undefined;
    const [lhs = x, rhs = x] = g.dice.shuffled([g.emit.convert(x, "bf16"), g.like("f32", x.dims)]);
    const shape = arrayShape(g.dice.oneOf(["bf16", "f32"]), x.dims);
    return g.emit(g.dice.oneOf(["add", "subtract", "multiply", "maximum"] as const), [lhs, rhs], {}, shape);
  },
} satisfies Record<string, Step>;
