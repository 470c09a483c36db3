import type { Instruction } from "../ir/instruction.js";

let lastStamp = 0;

/** The rule driver's queue. It is filled afresh for each wave, in which it holds an instruction at most once. */
export class Wave {
  queue: Instruction[] = [];
  /** It holds the whole graph in the order of definition, so users nearly always come after their operands. */
  isWhole = false;
  /** An instruction's `waveStamp` is this if it is in the queue, one more once visited, and less if neither. */
  #queued = 0;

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
    if (instr.waveStamp >= this.#queued) return;
    instr.waveStamp = this.#queued;
    this.queue.push(instr);
  }

  hasVisited(instr: Instruction): boolean {
    return instr.waveStamp > this.#queued;
  }

  markVisited(instr: Instruction): void {
    instr.waveStamp = this.#queued + 1;
  }

  #restart(): void {
    this.queue = [];
    this.isWhole = false;
    lastStamp += 2;
    this.#queued = lastStamp;
  }
}
