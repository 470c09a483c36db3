// A test for equality may come out one way on every trial, and so hide a change that matters only the other way.
import type { Observer } from "../../../interp/context.js";
import { numbersOf } from "../../../interp/lanes.js";
import type { Instruction } from "../../../ir/instruction.js";
import { arraysOf } from "../../../ir/literal.js";

export class Equalities {
  /** The outcomes that each has not had yet. */
  readonly #missing = new Map<Instruction, Set<number>>();

  /** Watches those that depend on these parameters. */
  constructor(parameters: readonly Instruction[]) {
    const dependents = new Set(parameters);
    for (const instr of dependents) {
      instr.forEachUser((user) => dependents.add(user));
      if (instr.opcode !== "compare" || instr.operands[0] === instr.operands[1] || instr.dims.includes(0)) continue;
      if (instr.attrs.direction === "EQ" || instr.attrs.direction === "NE") this.#missing.set(instr, new Set([0, 1]));
    }
  }

  get isAnyOneSided(): boolean {
    return this.#missing.size > 0;
  }

  readonly observe: Observer = (instr, _, result) => {
    const missing = this.#missing.get(instr);
    if (!missing) return;
    for (const array of arraysOf(result)) for (const outcome of numbersOf(array)) missing.delete(outcome);
    if (missing.size === 0) this.#missing.delete(instr);
  };
}
