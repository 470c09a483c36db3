// The patterns and the tests that identities are written in.
import {
  anyOp,
  isArray,
  isComplex,
  isDynamic,
  isFloat,
  isInteger,
  mixesPrecision,
  opcodesWith,
  operandsOf,
  product,
  sameList,
  shapeTest,
  type Instruction,
  type Opcode,
  type Pattern,
  type Rule,
} from "../../../toolkit/index.js";

type AnyPattern = Pattern<Opcode, {}>;

/** The rules of one topic. An exact rule changes no bit of any result, NaN payloads aside. */
export interface Topic {
  readonly exact: readonly Rule[];
  readonly inexact: readonly Rule[];
  /** Exact rules that are meant for instructions with a side effect or a dynamic dimension too. */
  readonly irregular?: readonly Rule[];
}

/** These types lack a zero, a one or a sign, and so most identities. */
const hasAwkwardShape = ({ shape }: Instruction): boolean =>
  shape.type === "f8e8m0fnu" || shape.type === "s1" || shape.type === "u1" || isDynamic(shape);

const hasAwkwardShapes = shapeTest((instr) => hasAwkwardShape(instr) || operandsOf(instr).some(hasAwkwardShape));

/** It has no control edge, no side effect, no dynamic dimension, and types in which the identities hold. */
export const isRegular = (instr: Instruction): boolean =>
  !instr.hasControlEdges && !hasAwkwardShapes(instr) && !instr.hasSideEffect;

/** The same rules, for regular instructions only. */
export const onRegular = (rules: readonly Rule[]): Rule[] => rules.map((each) => each.limitedTo(isRegular));

/** What a pattern would ask of an instruction, for one that a rule looks at by itself. */
export const isPlain = (instr: Instruction): boolean => isRegular(instr) && !mixesPrecision(instr);

/** An elementwise instruction with an operand that passes `test`. */
export const elementwiseOn = (test: (operand: Instruction) => boolean): AnyPattern =>
  anyOp(...opcodesWith("elementwise")).where((instr) => operandsOf(instr).some(test));
/** Any instruction that passes `test`. */
export const such = (test: (instr: Instruction) => boolean): AnyPattern => anyOp().where(test);

export const ofIntegers = ({ shape }: Instruction): boolean => isInteger(shape.type);
export const ofPreds = ({ shape }: Instruction): boolean => shape.type === "pred";
export const ofFloats = ({ shape }: Instruction): boolean => isFloat(shape.type);
export const ofReals = ({ shape }: Instruction): boolean => !isComplex(shape.type);
/** Floats and complex numbers, whose arithmetic rounds. */
export const ofRounded = ({ shape }: Instruction): boolean => isFloat(shape.type) || isComplex(shape.type);
/** Integers and preds, whose arithmetic does not. */
export const ofDiscrete = ({ shape }: Instruction): boolean => isInteger(shape.type) || shape.type === "pred";
export const isUntiled = ({ shape }: Instruction): boolean => isArray(shape) && !shape.layout?.details;
export const usedOnce = (instr: Instruction): boolean => instr.hasOneUse;

// Tests in a pattern cost far less than a rewrite that declines, which matters for the commonest ops.
type Unary = Instruction<"convert" | "bitcast-convert" | "reshape" | "slice" | "broadcast">;
export const keepsType = ({ shape, operands }: Unary): boolean => shape.type === operands[0].shape.type;
export const keepsDims = ({ dims, operands }: Unary): boolean => sameList(dims, operands[0].dims);
export const keepsCount = ({ dims, operands }: Unary): boolean => product(dims) === product(operands[0].dims);
