import { Computation } from "../ir/computation.js";
import type { CustomCallTarget, CustomCallTrait } from "../ir/custom-call.js";
import { HloError, resultOrFault } from "../ir/error.js";
import type { Instruction } from "../ir/instruction.js";
import { Module } from "../ir/module.js";
import { callbacks } from "./callbacks.js";
import { cusolverTargets } from "./cusolver.js";
import { lapackTargets } from "./lapack.js";
import { libraryTargets } from "./libraries.js";
import { markers } from "./markers.js";
import { tpuTargets } from "./tpu.js";
import { xlaTargets } from "./xla.js";

export const BUILT_IN_TARGETS: ReadonlyMap<string, CustomCallTarget> = new Map(
  [
    ...markers,
    callbacks,
    ...xlaTargets,
    ...lapackTargets,
    ...cusolverTargets,
    ...tpuTargets,
    ...libraryTargets,
  ].flatMap((target) => target.names.map((name) => [name, target] as const)),
);

/** What is known about a custom call: what its module declares, or else what is built in. */
export function targetOf(module: Module, { attrs }: Instruction<"custom-call">): CustomCallTarget | undefined {
  const name = attrs.custom_call_target;
  return module.targets.get(name) ?? BUILT_IN_TARGETS.get(name);
}

/** Whether it is a custom call whose target has this trait. */
export const hasTargetTrait = (module: Module, instr: Instruction, trait: CustomCallTrait): boolean =>
  instr.opcode === "custom-call" && (targetOf(module, instr)?.traits.includes(trait) ?? false);

/** The plain HLO that a custom call stands for; nothing if there is none, or if the call does not fit its target. */
export function usableExpansion(module: Module, instr: Instruction<"custom-call">): Computation | undefined {
  const target = targetOf(module, instr);
  const expansion = resultOrFault(() => {
    target?.check(instr);
    return target?.expansion(instr);
  });
  if (!(expansion instanceof HloError)) return expansion;
  if (expansion.kind === "crash") throw module.errorAt(instr, expansion);
  return undefined;
}
