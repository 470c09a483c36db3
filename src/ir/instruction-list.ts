import type { Instruction } from "./instruction.js";
import { listOfLength } from "./object-layouts.js";

/** A computation's instructions in the order of definition, linked through their `previous` and `next`. */
export class InstructionList {
  first: Instruction | undefined = undefined;
  last: Instruction | undefined = undefined;
  size = 0;
  /** Kept until an instruction comes, goes or moves. */
  #array: Instruction[] | undefined = undefined;

  /** It is good only until the next edit. */
  get array(): readonly Instruction[] {
    if (this.#array) return this.#array;
    const array = listOfLength<Instruction>(this.size);
    for (let instr = this.first, i = 0; instr; instr = instr.next) array[i++] = instr;
    return (this.#array = array);
  }

  /** Puts `instr` after `previous`, or first. */
  insert(instr: Instruction, previous: Instruction | undefined): void {
    const next = previous ? previous.next : this.first;
    if (next || !previous) this.#array = undefined;
    else this.#array?.push(instr);
    instr.previous = previous;
    instr.next = next;
    if (previous) previous.next = instr;
    else this.first = instr;
    if (next) next.previous = instr;
    else this.last = instr;
    this.size++;
  }

  remove({ previous, next }: Instruction): void {
    if (previous) previous.next = next;
    else this.first = next;
    if (next) next.previous = previous;
    else this.last = previous;
    this.#array = undefined;
    this.size--;
  }

  reorder(order: readonly Instruction[]): void {
    this.first = this.last = undefined;
    this.size = 0;
    for (const instr of order) this.insert(instr, this.last);
  }
}
