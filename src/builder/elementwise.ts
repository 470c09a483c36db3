import { Computation, type Emit } from "../ir/computation.js";
import { ELEMENT_TYPES, integerRange, isElementType, isInteger, type ElementType } from "../ir/element-type.js";
import { ensure, fail, suggestion } from "../ir/error.js";
import type { Instruction } from "../ir/instruction.js";
import { scalarLiteral } from "../ir/literal.js";
import type { Attrs, Opcode, Ops } from "../ir/ops/index.js";
import { asArray, withType } from "../ir/shape.js";
import { alignPair, scalarAligner } from "./broadcasting.js";

export type Constant = number | bigint | boolean;
/** An instruction, or a plain value that becomes a scalar of the type of the instruction beside it. */
export type Value = Instruction | Constant;
export type Unary = (x: Instruction) => Instruction;
/** `broadcastDimensions` says where the dimensions of the lower-rank operand lie in the other. */
export type Binary = (lhs: Value, rhs: Value, broadcastDimensions?: readonly number[]) => Instruction;

/** The opcodes with exactly these operands that need no attribute and no shape. */
type PlainOpcode<Names> = {
  [K in Opcode]: Ops[K] extends { operands: Names; infer: unknown }
    ? keyof Attrs<K> extends "result_accuracy"
      ? K
      : never
    : never;
}[Opcode];

/** For callers without a type checker. */
export const knownType = (name: string): ElementType =>
  isElementType(name) ? name : fail(`unknown element type "${name}"${suggestion(name, ELEMENT_TYPES)}`);

/** The half of the builder that works element by element. Its members are bound, so they can be destructured. */
export class ElementwiseBuilder {
  /** The computation that it adds to. */
  readonly graph: Computation;
  /** Adds an instruction of any opcode, with no implicit broadcasting. */
  readonly emit: Emit;

  /** Starts a computation of this name, or adds to one that exists, as a pass does. */
  constructor(target: string | Computation = "main") {
    this.graph = typeof target === "string" ? new Computation(target) : target;
    this.emit = this.graph.emit;
  }

  /** A scalar constant. A float is rounded to `type`; an integer must fit it. */
  readonly scalar = (type: ElementType, value: Constant): Instruction => {
    const number = typeof value === "boolean" ? Number(value) : value;
    if (isInteger(type)) {
      const [min, max] = integerRange(type);
      const isWhole = typeof number === "bigint" || Number.isInteger(number);
      ensure(isWhole && number >= min && number <= max, () => `${value} is not a value of ${type}`);
    }
    const literal = scalarLiteral(knownType(type), number);
    return this.emit("constant", [], { literal }, literal.shape);
  };

  readonly abs = this.#unary("abs");
  readonly neg = this.#unary("negate");
  readonly sign = this.#unary("sign");
  readonly not = this.#unary("not");
  readonly floor = this.#unary("floor");
  readonly ceil = this.#unary("ceil");
  readonly isFinite = this.#unary("is-finite");
  readonly exp = this.#unary("exponential");
  readonly expm1 = this.#unary("exponential-minus-one");
  readonly log = this.#unary("log");
  readonly log1p = this.#unary("log-plus-one");
  readonly sqrt = this.#unary("sqrt");
  readonly rsqrt = this.#unary("rsqrt");
  readonly sin = this.#unary("sine");
  readonly cos = this.#unary("cosine");
  readonly tanh = this.#unary("tanh");
  readonly logistic = this.#unary("logistic");

  readonly add = this.#binary("add");
  readonly sub = this.#binary("subtract");
  readonly mul = this.#binary("multiply");
  readonly div = this.#binary("divide");
  readonly rem = this.#binary("remainder");
  readonly pow = this.#binary("power");
  readonly min = this.#binary("minimum");
  readonly max = this.#binary("maximum");
  readonly atan2 = this.#binary("atan2");
  readonly and = this.#binary("and");
  readonly or = this.#binary("or");
  readonly xor = this.#binary("xor");
  readonly shiftLeft = this.#binary("shift-left");
  readonly shiftRightLogical = this.#binary("shift-right-logical");
  readonly shiftRightArithmetic = this.#binary("shift-right-arithmetic");

  readonly eq = this.#comparison("EQ");
  readonly ne = this.#comparison("NE");
  readonly lt = this.#comparison("LT");
  readonly le = this.#comparison("LE");
  readonly gt = this.#comparison("GT");
  readonly ge = this.#comparison("GE");

  /** Any of the three may be a scalar. */
  readonly select = (predicate: Instruction, onTrue: Value, onFalse: Value): Instruction => {
    const lift = this.#lifter("select", [onTrue, onFalse]);
    const a = lift(onTrue);
    const b = lift(onFalse);
    const align = scalarAligner(this.emit, "select", [predicate, a, b]);
    return this.emit("select", [align(predicate), align(a), align(b)]);
  };

  /** Any of the three may be a scalar. */
  readonly clamp = (min: Value, x: Value, max: Value): Instruction => {
    const lift = this.#lifter("clamp", [x, min, max]);
    const low = lift(min);
    const value = lift(x);
    const high = lift(max);
    const align = scalarAligner(this.emit, "clamp", [low, value, high]);
    return this.emit("clamp", [align(low), align(value), align(high)]);
  };

  /** `x` itself if it has this type already. */
  readonly convert = (x: Instruction, type: ElementType): Instruction =>
    x.type === type ? x : this.emit("convert", [x], {}, withType(asArray(x.shape), knownType(type)));

  #unary(opcode: PlainOpcode<readonly ["x"]>): Unary {
    return (x) => this.emit(opcode, [x]);
  }

  #binary(opcode: PlainOpcode<readonly ["lhs", "rhs"]>): Binary {
    return (lhs, rhs, dimensions) => this.emit(opcode, this.#align(opcode, lhs, rhs, dimensions));
  }

  #comparison(direction: Attrs<"compare">["direction"]): Binary {
    return (lhs, rhs, dimensions) => this.emit("compare", this.#align("compare", lhs, rhs, dimensions), { direction });
  }

  #align(opcode: string, lhs: Value, rhs: Value, dimensions: readonly number[] = []): [Instruction, Instruction] {
    const lift = this.#lifter(opcode, [lhs, rhs]);
    return alignPair(this.emit, opcode, [lift(lhs), lift(rhs)], dimensions);
  }

  /** Gives a function that makes plain values scalars of the type of the first instruction among `values`. */
  #lifter(opcode: string, values: readonly Value[]): (value: Value) => Instruction {
    const { type } =
      values.find((value) => typeof value === "object") ??
      fail(`${opcode} cannot tell the type of ${values.map(String).join(" and ")}; make one with scalar(type, value)`);
    return (value) => (typeof value === "object" ? value : this.scalar(type, value));
  }
}
