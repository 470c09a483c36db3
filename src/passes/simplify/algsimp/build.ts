// Small graphs that several topics emit. Each gives its operand back when there is nothing to do.
import type { SliceDimension } from "../../../ir/attributes.js";
import type { Emit } from "../../../ir/computation.js";
import { reshapeTo } from "../../../ir/emit.js";
import type { Instruction } from "../../../ir/instruction.js";
import { isIdentity, pick } from "../../../ir/lists.js";
import { arrayShape } from "../../../ir/shape.js";
import { keepsOrder } from "./dimensions.js";

export const span = (start: number, size: number): SliceDimension => ({ start, limit: start + size, stride: 1 });

export const takesAll = ({ start, limit, stride }: SliceDimension, size: number | undefined): boolean =>
  start === 0 && limit === size && (stride === 1 || size === 1);

export const sliceOf = (emit: Emit, x: Instruction, slice: readonly SliceDimension[]): Instruction =>
  slice.every((each, d) => takesAll(each, x.dims[d])) ? x : emit("slice", [x], { slice });

export function transposeOf(emit: Emit, x: Instruction, dimensions: readonly number[]): Instruction {
  if (isIdentity(dimensions)) return x;
  return keepsOrder(x.dims, dimensions)
    ? reshapeTo(emit, x, pick(x.dims, dimensions))
    : emit("transpose", [x], { dimensions });
}

/** The elementwise operation of `instr` on operands of other dimensions. Its sharding would not fit them. */
export const applyTo = (instr: Instruction, operands: Instruction[], dims: readonly number[]): Instruction =>
  instr.parent.add(instr.op, arrayShape(instr.type, dims), operands, instr.anyAttrs);
