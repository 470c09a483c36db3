// Bounded dynamic shapes. A value holds only its real elements, so it may be smaller than its instruction declares.
import { ensure, fail } from "../ir/error.js";
import { operandsOf, type Instruction } from "../ir/instruction.js";
import { asArrayLiteral, type ArrayLiteral, type Literal } from "../ir/literal.js";
import { at, omit, pick, product, range, sameList } from "../ir/lists.js";
import { arrayShape, asArray, elementCount, mapArrays, printShape, type Shape } from "../ir/shape.js";
import type { Context } from "./context.js";
import type { AnyKernel } from "./dispatch.js";
import { withShape } from "./kernels/kernel.js";
import { resized } from "./kernels/movement.js";

export function hasShrunkOperand(instr: Instruction, operands: readonly Literal[]): boolean {
  if (instr.op.declaration.anyShapes && instr.opcode !== "bitcast") return false;
  const declared = operandsOf(instr);
  for (let i = 0; i < operands.length; i++) {
    const { dims } = declared[i]!.shape;
    if (dims.length > 0 && !sameList(operands[i]!.shape.dims, dims)) return true;
  }
  return false;
}

/** A dimension of an operand. */
type Axis = readonly [operand: number, dimension: number];

/** The sets of dimensions that must have one size. A static one among them is cut to that of a dynamic one. */
function tiedAxes(instr: Instruction, arrays: readonly ArrayLiteral[]): Axis[][] {
  const rankOf = (operand: number): number => at(arrays, operand).shape.dims.length;
  const across = (operands: readonly number[], except: readonly number[] = []): Axis[][] =>
    omit(range(rankOf(operands[0] ?? 0)), except).map((d) => operands.map((operand): Axis => [operand, d]));
  const paired = (a: number, ofA: readonly number[], b: number, ofB: readonly number[]): Axis[][] =>
    ofA.map((d, i) => [
      [a, d],
      [b, at(ofB, i)],
    ]);
  const all = range(arrays.length);
  if (instr.hasTrait("elementwise")) return across(all.filter((operand) => rankOf(operand) > 0));
  switch (instr.opcode) {
    case "map":
    case "sort":
      return across(all);
    case "reduce":
    case "reduce-window":
      return across(range(arrays.length / 2));
    case "concatenate":
      return across(all, instr.attrs.dimensions);
    case "dot": {
      const { lhs_batch_dims, lhs_contracting_dims, rhs_batch_dims, rhs_contracting_dims } = instr.attrs;
      return paired(0, [...lhs_batch_dims, ...lhs_contracting_dims], 1, [...rhs_batch_dims, ...rhs_contracting_dims]);
    }
    case "convolution":
      return paired(0, instr.attrs.feature_group_count > 1 ? [] : [instr.attrs.dim_labels.inputFeature], 1, [
        instr.attrs.dim_labels.kernelInput,
      ]);
    case "scatter": {
      const indices = arrays.length >> 1;
      const updates = all.slice(indices + 1);
      const batch = omit(range(rankOf(indices)), [instr.attrs.index_vector_dim]);
      const ties = across(updates, instr.attrs.update_window_dims);
      return [...across(range(indices)), ...ties.map((axes, i): Axis[] => [...axes, [indices, at(batch, i)]])];
    }
    default:
      return [];
  }
}

/** The dynamic dimension of a reshape's result takes up what the static ones leave. */
function reshapedDims(input: ArrayLiteral, from: Shape, instr: Instruction<"reshape">): number[] {
  const { dims, dynamic } = asArray(instr.shape);
  const own = input.shape.dims;
  const result = [...dims];
  // Cut both shapes into the shortest runs of dimensions that hold equally many elements.
  for (let i = 0, j = 0; i < own.length && j < dims.length;) {
    const [firstIn, firstOut] = [i++, j++];
    const bounds = (): [number, number] => [product(from.dims.slice(firstIn, i)), product(dims.slice(firstOut, j))];
    for (let [a, b] = bounds(); a !== b && (a < b ? i < own.length : j < dims.length); [a, b] = bounds()) {
      if (a < b) i++;
      else j++;
    }
    const run = range(firstOut, j);
    const free =
      run.find((d) => d === instr.attrs.inferred_dimension) ??
      run.find((d) => dynamic?.[d]) ??
      run.find((d) => dims[d] !== 1) ??
      firstOut;
    result[free] =
      product(own.slice(firstIn, i)) /
      product(
        pick(
          dims,
          run.filter((d) => d !== free),
        ),
      );
  }
  ensure(
    result.every(Number.isInteger) && product(result) === elementCount(input.shape),
    () => `the elements of ${printShape(input.shape)} do not fill ${printShape(instr.shape)} evenly`,
  );
  return result;
}

function actualShape(instr: Instruction, arrays: readonly ArrayLiteral[]): Shape {
  const { dims } = at(arrays, 0).shape;
  const sized = (sizes: readonly number[]): Shape => arrayShape(instr.type, sizes);
  const declared = at(operandsOf(instr), 0).shape;
  /** A slice that spans a whole dynamic dimension is as dynamic. */
  const spanning = (sizes: readonly number[]): number[] => sizes.map((size, d) => Math.min(size, at(dims, d)));
  switch (instr.opcode) {
    case "dynamic-reshape":
    case "set-dimension-size":
    case "get-dimension-size":
      return instr.shape;
    case "convert":
    case "stochastic-convert":
      return sized(dims);
    case "bitcast-convert":
      return sized(instr.dims.map((size, d) => dims[d] ?? size));
    case "broadcast":
      return sized(instr.dims.map((size, d) => dims[instr.attrs.dimensions.indexOf(d)] ?? size));
    case "reshape":
      return sized(reshapedDims(at(arrays, 0), declared, instr));
    case "slice":
      return sized(
        instr.attrs.slice.map(({ start, limit, stride }, d) =>
          Math.max(Math.ceil((Math.min(limit, at(dims, d)) - start) / stride), 0),
        ),
      );
    case "dynamic-slice":
      return sized(spanning(instr.dims));
    default: {
      const attrs =
        instr.opcode === "gather" ? { ...instr.attrs, slice_sizes: spanning(instr.attrs.slice_sizes) } : instr.anyAttrs;
      const inferred = instr.op.declaration.infer?.(
        arrays.map(({ shape }) => shape),
        attrs,
        instr.shape,
      );
      if (!inferred) fail("cannot run on an operand whose dynamic size is below its bound");
      return inferred.type === "tuple"
        ? mapArrays(inferred, (array) => arrayShape(array.type, array.dims))
        : sized(inferred.dims);
    }
  }
}

/** Runs a kernel on the real elements of its operands, with the result's shape worked out anew from theirs. */
export function runOnDynamicSizes(
  kernel: AnyKernel,
  operands: readonly Literal[],
  instr: Instruction,
  context: Context,
): Literal {
  const given = operands.map(asArrayLiteral);
  const sizes = given.map(({ shape }) => [...shape.dims]);
  for (const axes of tiedAxes(instr, given)) {
    const least = axes.reduce((size, [operand, d]) => Math.min(size, at(at(sizes, operand), d)), Infinity);
    for (const [operand, d] of axes) at(sizes, operand)[d] = least;
  }
  const arrays = given.map((array, i) =>
    sameList(array.shape.dims, at(sizes, i)) ? array : resized(array, at(sizes, i)),
  );
  return kernel(arrays, withShape(instr, actualShape(instr, arrays)), context);
}
