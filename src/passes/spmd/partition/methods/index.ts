import type { Factors, Instruction } from "../../../../toolkit/index.js";
import { dynamicSliceMethod, dynamicUpdateMethod, gatherMethod, scatterMethod } from "./indexing.js";
import type { Method } from "./method.js";
import { dotMethod, reduceMethod } from "./sums.js";
import { convolutionMethod, padMethod, reduceWindowMethod, reverseMethod, sliceMethod } from "./windows.js";

/** Along its parallel factors, any op does on a shard what it does on the whole. A few can be cut along others too. */
export const methodOf = (instr: Instruction, factors: Factors): Method =>
  ownMethod(instr, factors) ?? { factors, canSplit: () => false, emit: ({ run }) => run() };

function ownMethod(instr: Instruction, factors: Factors): Method | undefined {
  if (instr.opcode === "dot") return dotMethod(instr, factors);
  if (instr.opcode === "reduce") return reduceMethod(instr, factors);
  if (instr.opcode === "convolution") return convolutionMethod(instr, factors);
  if (instr.opcode === "reduce-window") return reduceWindowMethod(instr, factors);
  if (instr.opcode === "slice") return sliceMethod(instr, factors);
  if (instr.opcode === "pad") return padMethod(instr, factors);
  if (instr.opcode === "reverse") return reverseMethod(instr, factors);
  if (instr.opcode === "gather") return gatherMethod(instr, factors);
  if (instr.opcode === "scatter") return scatterMethod(instr, factors);
  if (instr.opcode === "dynamic-slice") return dynamicSliceMethod(instr, factors);
  if (instr.opcode === "dynamic-update-slice") return dynamicUpdateMethod(instr, factors);
  return undefined;
}
