// Constants in their canonical form, and ops that are not arithmetic.
import { isComplex } from "../../../ir/element-type.js";
import { scalar } from "../../../ir/emit.js";
import { operandsOf, type Instruction } from "../../../ir/instruction.js";
import { at } from "../../../ir/lists.js";
import { scalarAt } from "../../../ir/literal.js";
import { elementCount, identicalShape, isArray } from "../../../ir/shape.js";
import { anyOp as anyDynamicOp, op as dynamicOp } from "../../../rewrite/pattern.js";
import { rule } from "../../../rewrite/rule.js";
import { fold, type Caps } from "../constant-folding.js";
import { anyOp, isPlain, op, such, type Topic } from "./match.js";
import { isConstant, isUniform, literalIn, resized, uniformValue } from "./uniform.js";

const ONE_ELEMENT: Caps = { max_elements: 1, max_steps: 10 };

const isScalarConstant = (instr: Instruction): boolean =>
  instr.opcode === "constant" && elementCount(instr.shape) === 1;
const readsOnlyConstants = (instr: Instruction): boolean =>
  instr.operands.length > 0 &&
  operandsOf(instr).every(isScalarConstant) &&
  elementCount(instr.shape) === 1 &&
  isArray(instr.shape) &&
  isPlain(instr);

/** A constant stays spelled out while that lets a user be folded. */
const feedsFolding = (instr: Instruction): boolean =>
  instr.users().some((user) => isArray(user.shape) && user.operands.length <= 8 && operandsOf(user).every(isConstant));

function countsFromZero(instr: Instruction): boolean {
  const literal = literalIn(instr);
  if (!literal || instr.dims.length !== 1 || literal.data.length < 2 || instr.type === "pred" || isComplex(instr.type))
    return false;
  for (let i = 0; i < literal.data.length; i++) if (!Object.is(Number(scalarAt(literal, i)), i)) return false;
  return true;
}

const calls = (target: string) => (instr: Instruction<"custom-call">) => instr.attrs.custom_call_target === target;
const PADDED = dynamicOp(
  "get-tuple-element",
  dynamicOp("custom-call", "x").where(calls("PadToStatic")).as("padded"),
).as("part");

const exact = [
  // Other rules count on this to see the constants that they make.
  rule("fold-scalars", such(readsOnlyConstants), ({ root }, emit) => fold(root, ONE_ELEMENT, emit)),
  rule(
    "uniform-constant",
    anyOp("constant"),
    ({ root }, emit) =>
      elementCount(root.shape) > 1 && isUniform(root) && !feedsFolding(root) && resized(emit, root, root.dims),
  ),
  rule(
    "counting-constant",
    anyOp("constant").where(countsFromZero),
    ({ root }, emit) => !feedsFolding(root) && emit("iota", [], { iota_dimension: 0 }, root.shape),
  ),

  rule("static-dimension-size", op("get-dimension-size", "x"), ({ root, x }, emit) =>
    scalar(emit, "s32", at(x.dims, at(root.attrs.dimensions, 0))),
  ),
  rule("after-one-token", op("after-all", "token"), ({ token }) => token.shape.type === "token" && token),
  // Every device holds the same constant.
  rule(
    "exchange-constant",
    op(["all-gather", "all-to-all"], "x"),
    ({ root, x }, emit) =>
      isArray(root.shape) && !root.hasSideEffect && uniformValue(x) !== undefined && resized(emit, x, root.dims),
  ),
  rule("pad-to-static-and-back", anyDynamicOp("custom-call").where(calls("SliceToDynamic")), ({ root }) => {
    const parts = root.operands.map((operand) => PADDED.capturesOf(operand));
    const [first] = parts;
    const undoes = parts.every((each, i) => each?.padded === first?.padded && each?.part.attrs.index === i);
    return first && undoes && identicalShape(first.x.shape, root.shape) && first.x;
  }),
];

export const values: Topic = { exact, inexact: [] };
