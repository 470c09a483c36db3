// What an output of a module depends on.
import { hasTargetTrait, usableExpansion } from "../../custom-calls/index.js";
import type { Computation } from "../../ir/computation.js";
import { operandsOf, type Instruction } from "../../ir/instruction.js";
import type { Module } from "../../ir/module.js";
import type { Judgement } from "./judge.js";

/** The instruction that gives the output at `path`, as far as the result is a tuple that is written out. */
export const makerOf = ({ entry }: Module, path: readonly number[]): Instruction =>
  path.reduce((instr, index) => (instr.opcode === "tuple" && instr.operands[index]) || instr, entry.root);

/** `starts` and all that they need, in the computations that they call too, short of what `stopsAt`. */
export function needsOf(starts: readonly Instruction[], stopsAt?: (instr: Instruction) => boolean): Set<Instruction> {
  const needed = new Set(starts);
  for (const instr of needed) {
    for (const next of [...operandsOf(instr), ...instr.callees.map(({ root }) => root)]) {
      if (!stopsAt?.(next)) needed.add(next);
    }
  }
  return needed;
}

/** Whether a backend may give other values for it than we do, and be right. */
export function isLeftOpen(module: Module, instr: Instruction): boolean {
  if (instr.opcode === "rng-bit-generator") return instr.attrs.algorithm === "rng_default";
  if (instr.opcode !== "custom-call") return instr.opcode === "rng" || instr.opcode === "rng-get-and-update-state";
  const parts = [instr, ...(usableExpansion(module, instr)?.instructions() ?? [])];
  return parts.some((part) => hasTargetTrait(module, part, "not-unique"));
}

/** For each instruction that depends on one whose values are left to the backend, that one. */
export function openChoicesIn(module: Module): ReadonlyMap<Instruction, Instruction> {
  const choices = new Map<Instruction, Instruction>();
  const choiceIn = ({ root }: Computation): Instruction | undefined => choices.get(root);
  for (const graph of module.computations) {
    for (const instr of graph.postOrder()) {
      const inherited = [...operandsOf(instr).map((operand) => choices.get(operand)), ...instr.callees.map(choiceIn)];
      const choice = isLeftOpen(module, instr) ? instr : inherited.find((each) => each !== undefined);
      if (choice) choices.set(instr, choice);
    }
  }
  return choices;
}

export function dependsOnChoice(choice: Instruction): string {
  const what = choice.opcode === "custom-call" ? choice.attrs.custom_call_target : choice.opcode;
  return `it depends on ${what} %${choice.name}, which has more than one right result`;
}

/**
 * For results of two backends: blames an output that they must agree on, if one is wrong, and else notes the open
 * choice. Where `devices` is given, the values were tuples of so many results.
 */
export function mindingChoices(judgement: Judgement, module: Module, devices: number | undefined): Judgement {
  if (!judgement.wrong) return judgement;
  const choices = openChoicesIn(module);
  const allWrong = judgement.allWrong.map((mismatch) => {
    const path = mismatch.output.path.slice(devices === undefined ? 0 : 1);
    return { ...mismatch, choice: choices.get(makerOf(module, path)) };
  });
  return { ...judgement, allWrong, wrong: allWrong.find(({ choice }) => !choice) ?? allWrong[0] };
}
