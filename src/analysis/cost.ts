// What running an instruction costs, in arithmetic and in bytes read and written.
import type { WindowDimension } from "../ir/attributes.js";
import type { Computation } from "../ir/computation.js";
import { byteWidth } from "../ir/element-type.js";
import { operandsOf, type Instruction } from "../ir/instruction.js";
import { at, gcd, omit, pick, product, sum } from "../ir/lists.js";
import { elementsOf, isArray, subshape, TOKEN, type Shape } from "../ir/shape.js";

/** A dynamic dimension counts as its bound, and one without a bound as 1. */
const size = ({ dims }: Pick<Shape, "dims">): number => Math.abs(product(dims));

export function bytesIn(shape: Shape): number {
  if (shape.type === "tuple") return sum(shape.elements.map(bytesIn));
  if (shape.type === "buffer") return bytesIn(shape.array);
  return isArray(shape) ? size(shape) * byteWidth(shape.type) : 0;
}

const operandBytes = (instr: Instruction): number => sum(operandsOf(instr).map(({ shape }) => bytesIn(shape)));

/** Whether it runs its callees as steps of the program, and not once for each element as a reduce does. */
export const runsCallees = ({ opcode }: Instruction): boolean =>
  opcode === "call" ||
  opcode === "while" ||
  opcode === "conditional" ||
  opcode === "async-start" ||
  opcode === "fusion";

/** Whether it only waits for, or hands on, what an async start began. */
export const continuesAsync = (instr: Instruction): boolean =>
  instr.hasTrait("async") && /-(update|done)$/.test(instr.opcode);

/** The pairs of an output position and a kernel position that meet an element of the input, not padding or a hole. */
function realTaps(inputSize: number, outputSize: number, window: WindowDimension): number {
  const { stride, padLow, baseDilation, windowDilation } = window;
  const period = baseDilation / gcd(baseDilation, stride);
  let taps = 0;
  for (let k = 0; k < window.size; k++) {
    const shift = k * windowDilation - padLow;
    const last = Math.min(outputSize - 1, Math.floor(((inputSize - 1) * baseDilation - shift) / stride));
    let first = Math.max(0, Math.ceil(-shift / stride));
    const searchEnd = Math.min(first + period - 1, last);
    while (first <= searchEnd && (first * stride + shift) % baseDilation !== 0) first++;
    if (first <= searchEnd) taps += Math.floor((last - first) / period) + 1;
  }
  return taps;
}

function convolutionFlops({ operands: [input, kernel], attrs, dims }: Instruction<"convolution">): number {
  const labels = attrs.dim_labels;
  const [inputSizes, outputSizes] = [pick(input.dims, labels.inputSpatial), pick(dims, labels.outputSpatial)];
  const taps = attrs.window.map((window, d) => realTaps(at(inputSizes, d), at(outputSizes, d), window));
  const channels = [at(dims, labels.outputBatch), at(dims, labels.outputFeature), at(kernel.dims, labels.kernelInput)];
  return 2 * size({ dims: channels }) * product(taps);
}

/**
 * Arithmetic operations in one run, a multiply-add counting as two and any other as one. `flopsOfCallee` prices a
 * reducer or a comparator; what `runsCallees` calls is not included.
 */
export function flopsOf(instr: Instruction, flopsOfCallee: (callee: Computation) => number): number {
  const windowSize = (window: readonly WindowDimension[]): number => product(window.map((each) => each.size));
  const applied = (times: number): number => times * sum(instr.callees.map(flopsOfCallee));
  const firstResult = (): number => size(at(elementsOf(instr.shape), 0));
  const firstOperand = (): Instruction => at(operandsOf(instr), 0);
  switch (instr.opcode) {
    case "dot":
    case "scaled-dot":
      return 2 * size(instr) * size({ dims: pick(firstOperand().dims, instr.attrs.lhs_contracting_dims) });
    case "ragged-dot": {
      // Each element of the left side belongs to one group, and meets only that group's columns.
      const { rhs_batch_dims, rhs_contracting_dims, rhs_group_dims } = instr.attrs;
      const columns = omit(instr.operands[1].dims, [...rhs_batch_dims, ...rhs_contracting_dims, ...rhs_group_dims]);
      return 2 * size(firstOperand()) * size({ dims: columns });
    }
    case "convolution":
      return convolutionFlops(instr);
    case "reduce":
      return applied(Math.max(size(firstOperand()) - firstResult(), 0));
    case "reduce-window":
      return applied(firstResult() * (windowSize(instr.attrs.window) - 1));
    case "select-and-scatter": {
      const { window, select, scatter } = instr.attrs;
      return size(instr.operands[1]) * ((windowSize(window) - 1) * flopsOfCallee(select) + flopsOfCallee(scatter));
    }
    case "scatter":
      return applied(size(at(instr.operands, instr.operands.length - 1)));
    case "map":
      return applied(size(instr));
    case "scan":
      return applied(at(firstOperand().dims, at(instr.attrs.dimensions, 0)));
    case "sort": {
      const length = at(firstOperand().dims, at(instr.attrs.dimensions, 0));
      return size(firstOperand()) * Math.ceil(Math.log2(Math.max(length, 1)));
    }
    case "topk":
      return size(firstOperand()) * Math.ceil(Math.log2(instr.attrs.k + 1));
    case "all-reduce":
    case "all-reduce-start":
    case "reduce-scatter":
      return sum(instr.operands.map(size));
    case "fft":
      return Math.round(5 * size(firstOperand()) * Math.log2(Math.max(product(instr.attrs.fft_length), 1)));
    case "cholesky":
      return Math.round((size(instr) * (instr.dims.at(-1) ?? 0)) / 3);
    case "triangular-solve":
      return size(instr) * (firstOperand().dims.at(-1) ?? 0);
    case "batch-norm-inference":
    case "batch-norm-training":
    case "batch-norm-grad":
      return BATCH_NORM_FLOPS[instr.opcode] * size(firstOperand());
    default:
      return instr.hasTrait("elementwise") ? size(instr) : 0;
  }
}

/** For each element of the input. */
const BATCH_NORM_FLOPS = { "batch-norm-inference": 4, "batch-norm-training": 7, "batch-norm-grad": 9 };

const readsPartOf = (user: Instruction, value: Instruction): boolean =>
  (user.opcode === "slice" || user.opcode === "dynamic-slice" || user.opcode === "gather") &&
  user.operands[0] === value;
const updatesPartOf = (user: Instruction, value: Instruction): boolean =>
  user.opcode === "dynamic-update-slice" && user.operands[0] === value;

/** A fusion reads only the slices that it takes of an operand, and writes only the part of one that it updates. */
function fusionBytes({ parameters, root }: Computation): number {
  const read = (parameter: Instruction): number => {
    const whole = bytesIn(parameter.shape);
    const parts = parameter
      .users()
      .map((user) => (readsPartOf(user, parameter) ? bytesIn(user.shape) : updatesPartOf(user, parameter) ? 0 : whole));
    return Math.min(whole, sum(parts));
  };
  const written = (result: Instruction): number =>
    bytesIn((result.opcode === "dynamic-update-slice" ? result.operands[1] : result).shape);
  return sum(parameters.map(read)) + sum((root.opcode === "tuple" ? root.operands : [root]).map(written));
}

/** Bytes read and written in one run, if the instruction is not fused. Callees, a fusion's aside, are not included. */
export function bytesMovedBy(instr: Instruction): number {
  switch (instr.opcode) {
    case "parameter":
    case "constant":
    case "tuple":
    case "get-tuple-element":
    case "bitcast":
    case "opt-barrier":
    case "domain":
    case "add-dependency":
      return 0;
    case "fusion":
      return fusionBytes(instr.attrs.calls);
    case "slice":
    case "dynamic-slice":
    case "gather":
      return 2 * bytesIn(instr.shape) + operandBytes(instr) - bytesIn(instr.operands[0].shape);
    case "dynamic-update-slice":
      return operandBytes(instr) - bytesIn(instr.shape) + bytesIn(instr.operands[1].shape);
    case "scatter": {
      // Each update is read, and so is the element that it is then written over.
      const [indices, ...updates] = instr.operands.slice(instr.operands.length >> 1).map(({ shape }) => bytesIn(shape));
      return (indices ?? 0) + 3 * sum(updates);
    }
    default:
      return runsCallees(instr) || continuesAsync(instr) ? 0 : operandBytes(instr) + bytesIn(freshResultOf(instr));
  }
}

/** The part of its result that an instruction writes. An async start also holds on to its operands. */
function freshResultOf({ opcode, shape }: Instruction): Shape {
  if (opcode === "all-gather-start" || opcode === "collective-permute-start") return subshape(shape, [1]);
  if (opcode === "copy-start") return subshape(shape, [0]);
  return opcode === "send" ? TOKEN : shape;
}

/** The larger of what a device puts into a collective and what it gets out; nothing for any other instruction. */
export function collectiveBytes(instr: Instruction): number | undefined {
  if (!instr.hasTrait("collective") || instr.operands.length === 0 || continuesAsync(instr)) return undefined;
  if (instr.opcode === "recv") return bytesIn(subshape(instr.shape, [0]));
  if (instr.opcode === "ragged-all-to-all") return Math.max(bytesIn(instr.operands[0].shape), bytesIn(instr.shape));
  return Math.max(operandBytes(instr), bytesIn(freshResultOf(instr)));
}
