import { callbackArguments } from "../../custom-calls/callbacks.js";
import { targetOf } from "../../custom-calls/index.js";
import type { CustomCall } from "../../ir/custom-call.js";
import { fail } from "../../ir/error.js";
import type { Instruction } from "../../ir/instruction.js";
import { mismatch } from "../arguments.js";
import { Context } from "../context.js";
import { madeUpResult, unknownTargetsError, whyUnknown } from "../unknown-targets.js";
import { unsupported, type Kernels } from "./kernel.js";

function implementationOf(instr: Instruction<"custom-call">, context: Context): CustomCall {
  const { module, options } = context;
  const { customCalls = {} } = options;
  const name = instr.attrs.custom_call_target;
  if (Object.hasOwn(customCalls, name)) return customCalls[name]!;
  const target = targetOf(module, instr);
  if (!target || whyUnknown(module, instr) !== undefined) {
    if (!options.fillUnknown) throw unknownTargetsError(module, [instr], options);
    return () => madeUpResult(instr, options.seed ?? 0);
  }
  target.check(instr);
  if (target.kernel) context.spendOnElements(target.flops(instr) ?? 0);
  const compute: CustomCall = target.kernel ?? ((operands) => context.call(target.expansion(instr)!, operands));
  if (!target.traits.includes("callback")) return compute;
  return (operands) => {
    options.onCallback?.(callbackArguments(instr, operands), instr, context.device.index);
    return compute(operands, instr);
  };
}

export const customCallKernels: Kernels<"custom-call" | "unknown"> = {
  "custom-call"(operands, instr, context) {
    const result = implementationOf(instr, context)(operands, instr);
    const fault = mismatch(result, instr.shape);
    return fault ? fail(`the result of "${instr.attrs.custom_call_target}": ${fault}`) : result;
  },
  unknown: unsupported("its opcode or one of its attributes is unknown"),
};
