import type { Emit } from "../../ir/computation.js";
import { reshapeTo } from "../../ir/emit.js";
import { operandsOf, type Instruction } from "../../ir/instruction.js";
import { invert, sameList } from "../../ir/lists.js";
import { definePass } from "../../rewrite/pass.js";
import { rule } from "../../rewrite/rule.js";
import { ELEMENTWISE } from "./algsimp/broadcasts.js";
import { applyTo, transposeOf } from "./algsimp/build.js";
import { isPlain, op, usedOnce } from "./algsimp/match.js";
import { isUniform, literalIn, resized } from "./algsimp/uniform.js";
import { sweepRules } from "./sweep.js";

type Rearrangement = Instruction<"reshape" | "transpose">;

const isRearrangement = (instr: Instruction): instr is Rearrangement =>
  (instr.opcode === "reshape" || instr.opcode === "transpose") && isPlain(instr) && !isUniform(instr.operands[0]);

function isLike(model: Rearrangement, other: Instruction): other is Rearrangement {
  if (!isRearrangement(other) || !sameList(other.operands[0].dims, model.operands[0].dims)) return false;
  if (model.opcode === "reshape" || other.opcode === "reshape") return model.opcode === other.opcode;
  return sameList(model.attrs.dimensions, other.attrs.dimensions);
}

const isOnlyFor = (value: Instruction, user: Instruction): boolean => {
  for (let use = value.firstUse; use; use = use.next) if (use.user !== user) return false;
  return !value.isRoot;
};

/**
 * Does `instr` before `model` instead of after it, if every operand can be had in the earlier arrangement and that
 * frees at least `wanted` more instructions than it adds.
 */
function appliedEarlier(emit: Emit, instr: Instruction, model: Rearrangement, wanted: number): Instruction | undefined {
  const { dims } = model.operands[0];
  let gain = 0;
  for (const operand of new Set(operandsOf(instr))) {
    if (isLike(model, operand)) gain += Number(isOnlyFor(operand, instr));
    else if (isUniform(operand)) gain -= Number(operand.dims.length > 0 && !isOnlyFor(operand, instr));
    else if (!literalIn(operand) || !isOnlyFor(operand, instr)) return undefined;
  }
  if (gain < wanted) return undefined;
  const operands = operandsOf(instr).map((operand) => {
    if (isLike(model, operand)) return operand.operands[0];
    if (isUniform(operand)) return resized(emit, operand, dims);
    return model.opcode === "reshape"
      ? reshapeTo(emit, operand, dims)
      : transposeOf(emit, operand, invert(model.attrs.dimensions));
  });
  return applyTo(instr, operands, dims);
}

const rules = [
  rule("sink-rearrangement", ELEMENTWISE, ({ root }, emit) => {
    const model = operandsOf(root).find(isRearrangement);
    const result = model && appliedEarlier(emit, root, model, 1);
    return (
      result &&
      (model.opcode === "reshape"
        ? reshapeTo(emit, result, root.dims)
        : transposeOf(emit, result, model.attrs.dimensions))
    );
  }),
  rule("reshape-there-and-back", op("reshape", ELEMENTWISE.where(usedOnce).as("inner")), ({ root, inner }, emit) => {
    const model = operandsOf(inner).find(isRearrangement);
    return (
      model?.opcode === "reshape" &&
      sameList(model.operands[0].dims, root.dims) &&
      appliedEarlier(emit, inner, model, 0)
    );
  }),
];

export const reshapeMover = definePass({
  name: "reshape-mover",
  summary: "Move reshapes and transposes past elementwise instructions, so that they meet and merge.",
  rules,
  run: (module, settings) => sweepRules(module, settings, rules),
});
