// What the old version's instructions were, for finding the one that a new instruction stands for.
import type { Instruction } from "../../../ir/instruction.js";
import type { Loop } from "./loops.js";
import type { Term, Value } from "./terms.js";

/** An instruction in one place of the call tree, filled in as it is numbered. */
export interface Entry {
  readonly instr: Instruction;
  readonly callees: Scope[];
  value?: Value;
  what?: string;
  term?: Term;
  operands?: readonly Term[];
  loop?: Loop;
  reducers?: (readonly Term[])[];
}

/** A guess, which is only ever used to choose what to compare. */
export interface Hint {
  readonly entry: Entry;
  /** Whether it is the very instruction, and not just one from the same place in the text. */
  readonly isSurvivor: boolean;
}

export class Scope {
  readonly #byName = new Map<string, Entry>();
  /** Nothing where several share a place, as the copies of an inlined function do. */
  readonly #byOffset = new Map<number, Entry | undefined>();

  add(entry: Entry): void {
    const { name, offset } = entry.instr;
    this.#byName.set(name, entry);
    if (offset >= 0) this.#byOffset.set(offset, this.#byOffset.has(offset) ? undefined : entry);
  }

  hintFor(instr: Instruction): Hint | undefined {
    const { name, offset, opcode } = instr;
    const named = this.#byName.get(name);
    if (named?.instr.opcode === opcode) return { entry: named, isSurvivor: true };
    const placed = this.#byOffset.get(offset);
    return placed && { entry: placed, isSurvivor: false };
  }
}
