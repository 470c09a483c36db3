// Constants in their canonical form, and ops that are not arithmetic.
import {
  anyOp,
  at,
  elementCount,
  identicalShape,
  isArray,
  isComplex,
  literalIn,
  op,
  operandsOf,
  padToStatic,
  rule,
  scalarAt,
  sliceToDynamic,
  uniformValue,
  type CustomCallTarget,
  type Instruction,
} from "../../../toolkit/index.js";
import { fold, type Caps } from "../constant-folding.js";
import { isPlain, such, type Topic } from "./match.js";
import { isConstant, isUniform, resized } from "./uniform.js";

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
  if (!literal || instr.dims.length !== 1 || literal.data.length < 2) return false;
  if (instr.type === "pred" || isComplex(instr.type)) return false;
  for (let i = 0; i < literal.data.length; i++) if (!Object.is(Number(scalarAt(literal, i)), i)) return false;
  return true;
}

const calls = (target: CustomCallTarget) => (instr: Instruction<"custom-call">) =>
  target.names.includes(instr.attrs.custom_call_target);
const PADDED = op("get-tuple-element", op("custom-call", "x").where(calls(padToStatic)).as("padded")).as("part");

const exact = [
  // Other rules count on this to see the constants that they make.
  rule("fold-scalars", such(readsOnlyConstants), ({ root }, b) => fold(root, ONE_ELEMENT, b)),
  rule(
    "uniform-constant",
    anyOp("constant").where((instr) => elementCount(instr.shape) > 1 && isUniform(instr)),
    ({ root }, b) => !feedsFolding(root) && resized(b, root, root.dims),
  ),
  rule(
    "counting-constant",
    anyOp("constant").where(countsFromZero),
    ({ root }, b) => !feedsFolding(root) && b.emit("iota", [], { iota_dimension: 0 }, root.shape),
  ),

  rule("static-dimension-size", op("get-dimension-size", "x"), ({ root, x }, b) =>
    b.scalar("s32", at(x.dims, at(root.attrs.dimensions, 0))),
  ),
  rule("after-one-token", op("after-all", "token"), ({ token }) => token.shape.type === "token" && token),
  // Every device holds the same constant.
  rule(
    "exchange-constant",
    op(["all-gather", "all-to-all"], "x"),
    ({ root, x }, b) => isArray(root.shape) && uniformValue(x) !== undefined && resized(b, x, root.dims),
  ),
];

const irregular = [
  rule("pad-to-static-and-back", anyOp("custom-call").where(calls(sliceToDynamic)), ({ root }) => {
    const parts = root.operands.map((operand) => PADDED.capturesOf(operand));
    const [first] = parts;
    const undoes = parts.every((each, i) => each?.padded === first?.padded && each?.part.attrs.index === i);
    return first && undoes && identicalShape(first.x.shape, root.shape) && first.x;
  }),
];

export const values: Topic = { exact, inexact: [], irregular };
