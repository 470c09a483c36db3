import {
  anyOp,
  applyRules,
  definePass,
  isSharded,
  op,
  operandsOf,
  rule,
  type Instruction,
  type Replacement,
} from "../../toolkit/index.js";
import { isBareConvert, takesAnyFactors } from "./match.js";

const isBf16OrF32 = ({ shape }: Instruction): boolean => shape.type === "bf16" || shape.type === "f32";

/** A copy, an update in place and a collective hand on a buffer, whose type cannot change on the way. */
const handsOnBuffer = (instr: Instruction): boolean =>
  instr.hasTrait("identity") || instr.hasTrait("updates-part") || instr.hasTrait("collective");

/** Whether it may take and give bf16 wherever it has f32. */
function mayMix(instr: Instruction): boolean {
  const operands = operandsOf(instr);
  if (instr.hasTrait("data-movement")) return isBf16OrF32(instr) && !handsOnBuffer(instr);
  if (takesAnyFactors(instr)) return isBf16OrF32(instr) && operands.every(isBf16OrF32);
  const computes = instr.hasTrait("elementwise") && !instr.hasTrait("type-agnostic");
  return computes && (isBf16OrF32(instr) || instr.type === "pred") && operands.every(isBf16OrF32);
}

const isWidening = (instr: Instruction): instr is Instruction<"convert"> =>
  isBareConvert(instr) && instr.type === "f32" && instr.operands[0].type === "bf16";

const ownF32Op = anyOp().where(
  (instr) =>
    instr.shape.type === "f32" && instr.hasOneUse && !isSharded(instr) && !instr.hasControlEdges && mayMix(instr),
);
const narrowing = op("convert", ownF32Op.as("source")).where(({ type }) => type === "bf16");

const rules = [
  rule("fold-bf16-operands", anyOp().where(mayMix), ({ root }) => foldOperands(root), { mixedPrecision: true }),
  rule("fold-bf16-result", narrowing, ({ root, source }) => foldResult(source, root), { mixedPrecision: true }),
];

export const bfloat16Fold = definePass({
  name: "bfloat16-fold",
  summary: "Fold converts between bf16 and f32 into the ops beside them, for a backend whose ops can mix the two.",
  // A result is rounded once where it was rounded twice.
  exact: false,
  rules,
  run: (module) => applyRules(module, rules),
});

function foldOperands(instr: Instruction): Replacement {
  if (!operandsOf(instr).some(isWidening)) return;
  const operands = operandsOf(instr).map((operand) => (isWidening(operand) ? operand.operands[0] : operand));
  return instr.parent.clone(instr, { operands });
}

function foldResult(instr: Instruction, convert: Instruction): Instruction {
  const narrow = instr.parent.clone(instr, { shape: convert.shape });
  instr.parent.inheritName(narrow, instr);
  return narrow;
}
