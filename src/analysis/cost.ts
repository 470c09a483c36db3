// What running an instruction costs, in arithmetic and in bytes read and written.
import { freshResultOf } from "../ir/async.js";
import type { Computation } from "../ir/computation.js";
import { continuesAsync, operandShapes, operandsOf, runsCallees, type Instruction } from "../ir/instruction.js";
import { at, sum } from "../ir/lists.js";
import type { FlopsOfCallee } from "../ir/ops/define.js";
import { deviceBytes, extent } from "../ir/shape.js";

const operandBytes = (instr: Instruction): number => sum(operandsOf(instr).map(({ shape }) => deviceBytes(shape)));

/**
 * Arithmetic operations in one run, a multiply-add counting as two and any other as one. `ofCallee` prices a reducer
 * or a comparator; what `runsCallees` calls is not included.
 */
export function flopsOf(instr: Instruction, ofCallee: FlopsOfCallee): number {
  const declared = instr.op.declaration.flops?.(operandShapes(instr), instr.anyAttrs, instr.shape, ofCallee);
  return declared ?? (instr.hasTrait("elementwise") ? extent(instr) : 0);
}

const readsPartOf = (user: Instruction, value: Instruction): boolean =>
  user.hasTrait("reads-part") && user.operands[0] === value;
const updatesPartOf = (user: Instruction, value: Instruction): boolean =>
  user.opcode === "dynamic-update-slice" && user.operands[0] === value;

/** A fusion reads only the slices that it takes of an operand, and writes only the part of one that it updates. */
function fusionBytes({ parameters, root }: Computation): number {
  const read = (parameter: Instruction): number => {
    const whole = deviceBytes(parameter.shape);
    const parts = parameter
      .users()
      .map((user) =>
        readsPartOf(user, parameter) ? deviceBytes(user.shape) : updatesPartOf(user, parameter) ? 0 : whole,
      );
    return Math.min(whole, sum(parts));
  };
  const written = (result: Instruction): number =>
    deviceBytes((result.opcode === "dynamic-update-slice" ? result.operands[1] : result).shape);
  return sum(parameters.map(read)) + sum((root.opcode === "tuple" ? root.operands : [root]).map(written));
}

/** Bytes read and written in one run, if the instruction is not fused. Callees, a fusion's aside, are not included. */
export function bytesMovedBy(instr: Instruction): number {
  if (instr.callKind === "fused") return fusionBytes(at(instr.callees, 0));
  if (instr.hasTrait("resident") || instr.hasTrait("view") || runsCallees(instr) || continuesAsync(instr)) return 0;
  const declared = instr.op.declaration.bytes?.(operandShapes(instr), instr.anyAttrs, instr.shape);
  if (declared !== undefined) return declared;
  const written = deviceBytes(freshResultOf(instr));
  const unread = instr.hasTrait("reads-part") ? deviceBytes(at(operandsOf(instr), 0).shape) - written : 0;
  return operandBytes(instr) - unread + written;
}

/** The larger of what a device puts into a collective and what it gets out; nothing for any other instruction. */
export function collectiveBytes(instr: Instruction): number | undefined {
  if (!instr.hasTrait("collective") || instr.operands.length === 0 || continuesAsync(instr)) return undefined;
  if (instr.opcode === "ragged-all-to-all")
    return Math.max(deviceBytes(instr.operands[0].shape), deviceBytes(instr.shape));
  return Math.max(operandBytes(instr), deviceBytes(freshResultOf(instr)));
}
