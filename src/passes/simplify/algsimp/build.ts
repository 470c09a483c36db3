// Small graphs that several topics emit. Each gives its operand back when there is nothing to do.
import { Builder, isIdentity, pick, type Instruction, type SliceDimension } from "../../../toolkit/index.js";
import { keepsOrder } from "./dimensions.js";

export const span = (start: number, size: number): SliceDimension => ({ start, limit: start + size, stride: 1 });

export const takesAll = ({ start, limit, stride }: SliceDimension, size: number | undefined): boolean =>
  start === 0 && limit === size && (stride === 1 || size === 1);

export const sliceOf = (b: Builder, x: Instruction, slice: readonly SliceDimension[]): Instruction =>
  slice.every((each, d) => takesAll(each, x.dims[d])) ? x : b.emit("slice", [x], { slice });

export function transposeOf(b: Builder, x: Instruction, dimensions: readonly number[]): Instruction {
  if (isIdentity(dimensions)) return x;
  return keepsOrder(x.dims, dimensions)
    ? b.reshape(x, pick(x.dims, dimensions))
    : b.emit("transpose", [x], { dimensions });
}
