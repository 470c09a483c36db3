// XLA skips some roundings to bf16 unless it is told not to, so jitted code need not give what its dump says.
import { cloneModule } from "../../ir/copy.js";
import type { Instruction } from "../../ir/instruction.js";
import { allInstructions, type Module } from "../../ir/module.js";
import { callInliner } from "../../passes/control/call-inliner.js";
import { convertKeeping } from "../../passes/precision/element-type-converter.js";
import { retypeWhere } from "../../passes/precision/retype.js";
import { isConvertible, retypingOf } from "../../passes/precision/retyping.js";
import { runPipeline } from "../../rewrite/pipeline.js";

const TO_F32 = retypingOf("bf16", "f32");

export const computesInBf16 = (module: Module): boolean =>
  allInstructions(module).some((instr) => isConvertible(TO_F32, instr));

const isWidening = (instr: Instruction): instr is Instruction<"convert"> =>
  instr.opcode === "convert" && instr.type === "f32" && instr.operands[0].type === "bf16";

/** As XLA:CPU does: an op on bf16 runs in f32, and a convert of it to f32 gets that result unrounded. */
export function allowExcessPrecision(module: Module): void {
  runPipeline(module, [callInliner()]);
  const isSkipped = (instr: Instruction): boolean =>
    instr.opcode !== "convert" && !instr.hasSideEffect && isConvertible(TO_F32, instr);
  const widenings = allInstructions(module)
    .filter(isWidening)
    .filter(({ operands: [x] }) => isSkipped(x));
  const ops = new Set(widenings.map(({ operands: [x] }) => x));
  retypeWhere(module, TO_F32, (instr) => ops.has(instr));
  for (const widening of widenings.filter((instr) => instr.parent.has(instr))) {
    const [rounding] = widening.operands;
    widening.parent.replace(widening, () => rounding.opcode === "convert" && rounding.operands[0]);
  }
}

/** A way in which a backend may keep more precision than a module asks for. */
export interface Excess {
  readonly description: string;
  /** The flags of `run` that do the same. */
  readonly flags: string;
  apply(module: Module): void;
}

const EXCESSES: readonly Excess[] = [
  {
    description: "skips the rounding of a bf16 result that is converted to f32, as XLA:CPU does",
    flags: "--xla_allow_excess_precision",
    apply: allowExcessPrecision,
  },
  {
    description: "skips every rounding between bf16 ops, as other backends of XLA may",
    flags: "--passes 'element_type_converter{keep}'",
    apply: (module) => convertKeeping(module, TO_F32, { only: [], except: [] }),
  },
];

/** The first way of keeping excess precision under which the module is `isRight`. */
export async function excessThatExplains(
  module: Module,
  isRight: (version: Module) => Promise<boolean>,
): Promise<Excess | undefined> {
  for (const excess of EXCESSES) {
    const version = cloneModule(module);
    excess.apply(version);
    if (await isRight(version)) return excess;
  }
  return undefined;
}
