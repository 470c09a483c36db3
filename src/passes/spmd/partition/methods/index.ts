import type { Factors, Instruction } from "../../../../toolkit/index.js";
import { convolutionMethods } from "./convolution.js";
import { dynamicSliceMethod, dynamicUpdateMethod, gatherMethod, scatterMethod, smallSliceMethods } from "./indexing.js";
import { plainMethod, type Method } from "./method.js";
import { dotMethod, reduceMethod } from "./sums.js";
import { padMethod, reduceWindowMethod, reverseMethod, selectAndScatterMethod, sliceMethod } from "./windows.js";

/** Any op can be cut along its parallel factors. These can be cut along others too. */
export function methodsOf(instr: Instruction, factors: Factors): Method[] {
  if (instr.opcode === "dot") return [dotMethod(instr, factors)];
  if (instr.opcode === "reduce") return [reduceMethod(instr, factors)];
  if (instr.opcode === "convolution") return convolutionMethods(instr, factors);
  if (instr.opcode === "select-and-scatter") return [selectAndScatterMethod(instr, factors)];
  if (instr.opcode === "reduce-window") return [reduceWindowMethod(instr, factors)];
  if (instr.opcode === "slice") return [sliceMethod(instr, factors), ...smallSliceMethods(instr, factors)];
  if (instr.opcode === "pad") return [padMethod(instr, factors)];
  if (instr.opcode === "reverse") return [reverseMethod(instr, factors)];
  if (instr.opcode === "gather") return [gatherMethod(instr, factors)];
  if (instr.opcode === "scatter") return [scatterMethod(instr, factors)];
  if (instr.opcode === "dynamic-slice") return [dynamicSliceMethod(instr, factors)];
  if (instr.opcode === "dynamic-update-slice") return [dynamicUpdateMethod(instr, factors)];
  return [plainMethod(factors)];
}
