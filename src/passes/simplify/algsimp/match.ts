// The patterns that identities are written in. They match only instructions that mean just what their opcode says.
import { isComplex, isFloat, isInteger } from "../../../ir/element-type.js";
import { operandsOf, type Instruction } from "../../../ir/instruction.js";
import { OPCODES, opOf, type Opcode } from "../../../ir/ops/index.js";
import { elementsOf, isArray, isDynamic, type Shape } from "../../../ir/shape.js";
import * as patterns from "../../../rewrite/pattern.js";
import type { Rule } from "../../../rewrite/rule.js";

type AnyPattern = patterns.Pattern<Opcode, {}>;

/** The rules of one topic. An exact rule changes no bit of any result, NaN payloads aside. */
export interface Topic {
  readonly exact: readonly Rule[];
  readonly inexact: readonly Rule[];
}

/** These types lack a zero, a one or a sign, and so most identities. */
const isAwkward = (shape: Shape): boolean =>
  shape.type === "f8e8m0fnu" || shape.type === "s1" || shape.type === "u1" || isDynamic(shape);

function convertsImplicitly(instr: Instruction): boolean {
  if (instr.hasTrait("type-agnostic") || instr.opcode === "dot" || instr.opcode === "convolution") return false;
  const operands = operandsOf(instr);
  if (!isArray(instr.shape)) {
    const results = elementsOf(instr.shape);
    return operands.some(({ shape }, i) => isFloat(shape.type) && shape.type !== results[i % results.length]?.type);
  }
  let type: string = instr.shape.type;
  for (const { shape } of operands) {
    if (shape.type === type || !isFloat(shape.type)) continue;
    if (isFloat(type)) return true;
    type = shape.type;
  }
  return false;
}

const hasPlainShapes = (instr: Instruction): boolean =>
  !isAwkward(instr.shape) && !operandsOf(instr).some(({ shape }) => isAwkward(shape)) && !convertsImplicitly(instr);

const verdicts = new WeakMap<Instruction, boolean>();

/** It has no control edge, no dynamic dimension, and one float precision throughout. */
export function isPlain(instr: Instruction): boolean {
  if (instr.hasControlEdges) return false;
  if (instr.operands.length <= 8) return hasPlainShapes(instr);
  // Each user of a wide instruction may ask.
  if (!verdicts.has(instr)) verdicts.set(instr, hasPlainShapes(instr));
  return verdicts.get(instr) === true;
}

export const op: typeof patterns.op = (opcode, ...operands) => patterns.op(opcode, ...operands).guarded(isPlain);
export const anyOp: typeof patterns.anyOp = (...opcodes) => patterns.anyOp(...opcodes).guarded(isPlain);

const ELEMENTWISE = OPCODES.filter((opcode) => opOf(opcode).traits.has("elementwise"));
/** An elementwise instruction with an operand that passes `test`. */
export const elementwiseOn = (test: (operand: Instruction) => boolean): AnyPattern =>
  patterns.anyOp(...ELEMENTWISE).guarded((instr) => operandsOf(instr).some(test) && isPlain(instr));
/** Any instruction that passes `test`. */
export const such = (test: (instr: Instruction) => boolean): AnyPattern => patterns.anyOp().where(test);

export const ofIntegers = ({ shape }: Instruction): boolean => isInteger(shape.type);
export const ofPreds = ({ shape }: Instruction): boolean => shape.type === "pred";
export const ofFloats = ({ shape }: Instruction): boolean => isFloat(shape.type);
export const ofReals = ({ shape }: Instruction): boolean => !isComplex(shape.type);
/** Floats and complex numbers, whose arithmetic rounds. */
export const ofRounded = ({ shape }: Instruction): boolean => isFloat(shape.type) || isComplex(shape.type);
/** Integers and preds, whose arithmetic does not. */
export const ofDiscrete = ({ shape }: Instruction): boolean => isInteger(shape.type) || shape.type === "pred";
export const usedOnce = (instr: Instruction): boolean => instr.hasOneUse;
