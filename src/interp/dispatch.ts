// Every opcode has a kernel here, unless it is elementwise or the machine runs it as a frame.
import { runsCallees, type Instruction } from "../ir/instruction.js";
import type { ArrayLiteral, Literal } from "../ir/literal.js";
import type { Opcode } from "../ir/ops/index.js";
import type { Context } from "./context.js";
import { batchNormKernels } from "./kernels/batch-norm.js";
import { collectiveKernels } from "./kernels/collectives.js";
import { contractionKernels } from "./kernels/contractions.js";
import { customCallKernels } from "./kernels/custom-calls.js";
import { elementwiseKernel } from "./kernels/elementwise.js";
import { feedKernels } from "./kernels/feeds.js";
import { fftKernels } from "./kernels/fft.js";
import { indexingKernels } from "./kernels/indexing.js";
import type { Kernels, Writable } from "./kernels/kernel.js";
import { linearAlgebraKernels } from "./kernels/linear-algebra.js";
import { movementKernels } from "./kernels/movement.js";
import { randomKernels } from "./kernels/random.js";
import { reductionKernels } from "./kernels/reductions.js";
import { sortingKernels } from "./kernels/sorting.js";
import { valueKernels } from "./kernels/values.js";
import { isElementwise, type ElementwiseOpcode } from "./scalar/operations.js";

export type ControlOpcode = "call" | "fusion" | "while" | "conditional" | "async-start";

export const isControl = (instr: Instruction): instr is Instruction<ControlOpcode> => runsCallees(instr);

export const kernels: Kernels<Exclude<Opcode, ControlOpcode | ElementwiseOpcode>> = {
  ...valueKernels,
  ...movementKernels,
  ...indexingKernels,
  ...reductionKernels,
  ...sortingKernels,
  ...contractionKernels,
  ...fftKernels,
  ...linearAlgebraKernels,
  ...batchNormKernels,
  ...randomKernels,
  ...feedKernels,
  ...customCallKernels,
  ...collectiveKernels,
};

export type AnyKernel = (
  operands: readonly Literal[],
  instr: Instruction,
  context: Context,
  writable?: Writable,
) => Literal;

/** Undefined for the ops that call a computation in a frame of its own. */
export function kernelOf(instr: Instruction): AnyKernel | undefined {
  if (isControl(instr)) return undefined;
  const kernel: (operands: readonly ArrayLiteral[], ...rest: never[]) => Literal = isElementwise(instr)
    ? elementwiseKernel(instr)
    : (kernels[instr.opcode] as never);
  return kernel as AnyKernel;
}
