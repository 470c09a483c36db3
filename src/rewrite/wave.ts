import type { Instruction } from "../ir/instruction.js";

/** The rule driver's queue. It is filled afresh for each wave, in which it holds an instruction at most once. */
export class Wave {
  queue: Instruction[] = [];
  /** It holds the whole graph in the order of definition, so users nearly always come after their operands. */
  isWhole = false;
  /** By id: `#queued` if in the queue, one more once visited, and less if neither in this wave. */
  #states = new Uint32Array(0);
  #queued = 1;

  cover(all: Instruction[]): this {
    this.#restart();
    this.queue = all;
    this.isWhole = true;
    return this;
  }

  /** Takes `changed`, and their users to so many levels. */
  surround(changed: readonly Instruction[], levels: number): this {
    this.#restart();
    for (const instr of changed) if (instr.isLive) this.add(instr);
    for (let level = 0, next = 0; level < levels; level++) {
      for (const end = this.queue.length; next < end; next++) {
        for (let use = this.queue[next]!.firstUse; use; use = use.next) this.add(use.user);
      }
    }
    return this;
  }

  add(instr: Instruction): void {
    if (this.#stateOf(instr) >= this.#queued) return;
    this.#states[instr.id] = this.#queued;
    this.queue.push(instr);
  }

  hasVisited(instr: Instruction): boolean {
    return this.#stateOf(instr) > this.#queued;
  }

  markVisited(instr: Instruction): void {
    if (!this.hasVisited(instr)) this.#states[instr.id] = this.#queued + 1;
  }

  #restart(): void {
    this.queue = [];
    this.isWhole = false;
    this.#queued += 2;
  }

  #stateOf({ id, parent }: Instruction): number {
    if (id >= this.#states.length) {
      const grown = new Uint32Array(2 * parent.idLimit);
      grown.set(this.#states);
      this.#states = grown;
    }
    return this.#states[id]!;
  }
}
