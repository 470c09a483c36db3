// The small kernels that jaxlib brings for CUDA and ROCm.
import type { Builder } from "../builder/builder.js";
import { threefry2x32 } from "../builder/threefry.js";
import { ensure } from "../ir/error.js";
import { operandShapes, type Instruction } from "../ir/instruction.js";
import { at, range, sameList } from "../ir/lists.js";
import { arrayShape, printShape, sameShape } from "../ir/shape.js";
import { defineCustomCall } from "./define.js";
import { ensureArrayOperands, resultOf } from "./library-calls.js";

/** Exchanges the numbers `row` and `pivots[row]` among the sources. A pivot out of range does nothing. */
function undoSwap(b: Builder, sources: Instruction, pivots: Instruction, row: Instruction): Instruction {
  const batch = pivots.dims.slice(0, -1);
  const size = at(sources.dims, batch.length);
  const given = b.reshape(b.dynamicSlice(pivots, [...batch.map(() => 0), row], [...batch, 1]), batch);
  const valid = b.select(b.and(b.ge(given, 0), b.lt(given, size)), given, row);
  const pivot = b.broadcastInDim(valid, sources.dims, range(batch.length));
  return b.select(b.eq(sources, row), pivot, b.select(b.eq(sources, pivot), row, sources));
}

/** Follows each row back through the swaps, the last first, to where it came from. */
export function permutationOf(b: Builder, pivots: Instruction, dims: readonly number[]): Instruction {
  const rows = b.iota("s32", dims, dims.length - 1);
  const count = at(pivots.dims, dims.length - 1);
  if (count === 0) return rows;
  const loop = b.while(
    b.tuple([b.scalar("s32", 0), rows, pivots]),
    (c, state) => c.lt(c.getTupleElement(state, 0), count),
    (c, state) => {
      const done = c.getTupleElement(state, 0);
      const swaps = c.getTupleElement(state, 2);
      const sources = undoSwap(c, c.getTupleElement(state, 1), swaps, c.sub(count - 1, done));
      return c.tuple([c.add(done, 1), sources, swaps]);
    },
  );
  return b.getTupleElement(loop, 1);
}

export const jaxGpuTargets = [
  defineCustomCall({
    targets: ["cu_lu_pivots_to_permutation", "hip_lu_pivots_to_permutation"],
    check(instr) {
      ensureArrayOperands(instr, 1);
      const pivots = at(operandShapes(instr), 0);
      const { dims } = resultOf(instr);
      ensure(
        pivots.type === "s32" &&
          sameList(pivots.dims.slice(0, -1), dims.slice(0, -1)) &&
          (pivots.dims.at(-1) ?? Infinity) <= (dims.at(-1) ?? -1),
        () => `${printShape(pivots)} are not the pivots of a permutation ${printShape(instr.shape)}`,
      );
    },
    expand: (operands, _, b, instr) => permutationOf(b, at(operands, 0), resultOf(instr).dims),
  }),
  defineCustomCall({
    targets: ["cu_threefry2x32", "cu_threefry2x32_ffi", "hip_threefry2x32", "hip_threefry2x32_ffi"],
    check(instr) {
      ensureArrayOperands(instr, 4);
      const words = arrayShape("u32", resultOf(instr).dims);
      ensure(
        operandShapes(instr).every((shape) => sameShape(shape, words)),
        () => `its keys and counters must all be ${printShape(words)}`,
      );
    },
    expand: (operands, _, b) => threefry2x32(b, [at(operands, 0), at(operands, 1)], [at(operands, 2), at(operands, 3)]),
  }),
];
