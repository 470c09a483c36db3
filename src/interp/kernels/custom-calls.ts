import { BUILT_IN_TARGETS, targetOf } from "../../custom-calls/index.js";
import type { CustomCall } from "../../ir/custom-call.js";
import { fail, suggestion } from "../../ir/error.js";
import type { Instruction } from "../../ir/instruction.js";
import { mismatch } from "../arguments.js";
import { Context } from "../context.js";
import { unsupported, type Kernels } from "./kernel.js";

function implementationOf(instr: Instruction<"custom-call">, context: Context): CustomCall {
  const { module, options } = context;
  const { customCalls = {} } = options;
  const name = instr.attrs.custom_call_target;
  if (Object.hasOwn(customCalls, name)) return customCalls[name]!;
  const target = targetOf(module, instr);
  if (!target) {
    const hint = suggestion(name, [...Object.keys(customCalls), ...module.targets.keys(), ...BUILT_IN_TARGETS.keys()]);
    fail(`unknown custom call target "${name}"${hint}`, { kind: "unknown-target" });
  }
  target.check(instr);
  if (target.kernel) return target.kernel;
  const expansion = target.expansion(instr) ?? fail(`cannot run: the target "${name}" has no expansion and no kernel`);
  return (operands) => context.call(expansion, operands);
}

export const customCallKernels: Kernels<"custom-call" | "unknown"> = {
  "custom-call"(operands, instr, context) {
    const result = implementationOf(instr, context)(operands, instr);
    const fault = mismatch(result, instr.shape);
    return fault ? fail(`the result of "${instr.attrs.custom_call_target}": ${fault}`) : result;
  },
  unknown: unsupported("its opcode or one of its attributes is unknown"),
};
