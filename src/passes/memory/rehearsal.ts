// Goes through a computation's steps. Whenever memory is over budget it drops a value, to compute it again before its
// next use: the one that costs least for the bytes that it frees and the time for which it frees them.
import { at, dependenciesFirst, groupBy, PriorityQueue, sum, type MemoryProfile } from "../../toolkit/index.js";
import type { Cell } from "./cells.js";

/** A value is kept if more than so many others hang on dropping it. */
const LONGEST_CHAIN = 256;
/** An operand that is smaller by this factor is better kept than computed again. */
const SMALL = 8;
/** A rehearsal that repeats more instructions than this for each one is given up. */
const MOST_REPEATS = 4;
/** Ranks rise at every step. A value within this factor of the best will do, or all would be ranked again each time. */
const NEARLY = 1.05;

/** One step of the schedule is to be run again before another. */
export interface Repeat {
  readonly step: number;
  readonly beforeStep: number;
}

export class Rehearsal {
  readonly #repeats: Repeat[] = [];
  readonly #candidates = new PriorityQueue<Cell>();
  /** The bytes in memory, less those that the profile counts. */
  #surplus = 0;
  #step = 0;

  constructor(
    readonly profile: MemoryProfile,
    readonly cells: readonly Cell[],
    readonly budget: number,
  ) {
    for (const cell of cells) cell.reset();
  }

  /** Nothing if the budget cannot be kept. */
  run(): Repeat[] | undefined {
    const { cells, profile } = this;
    const ending = groupBy(cells, ({ lastStep }) => lastStep);
    for (const [step, cell] of cells.entries()) {
      this.#step = step;
      if (!this.#restore(cell.operands) || !this.#makeRoom(at(profile.during, step))) return undefined;
      cell.isPresent = true;
      for (const operand of cell.operands) operand.usesDone++;
      const ended = ending.get(step) ?? [];
      this.#surplus += sum(ended.map(({ bytes }) => bytes));
      for (const each of new Set([cell, ...cell.operands, ...ended])) this.#putAside(each, step + 1);
    }
    return this.#repeats;
  }

  #restore(wanted: readonly Cell[]): boolean {
    const absent = (cells: readonly Cell[]): Cell[] => cells.filter(({ isPresent }) => !isPresent);
    for (const cell of dependenciesFirst(absent(wanted), ({ operands }) => absent(operands))) {
      if (!this.#makeRoom(at(this.profile.before, this.#step) + cell.bytes)) return false;
      this.#repeats.push({ step: cell.step, beforeStep: this.#step });
      this.#surplus += cell.bytes;
      cell.isPresent = true;
      for (const operand of cell.operands) {
        operand.claims.delete(cell);
        this.#putAside(operand, this.#step);
      }
    }
    return this.#repeats.length <= MOST_REPEATS * this.cells.length;
  }

  /** Frees a value that `step` and all later ones can do without, and otherwise offers it for dropping. */
  #putAside(cell: Cell, step: number): void {
    if (!cell.isPresent || cell.bytes === 0) return;
    if (cell.nextUse < Infinity) {
      if (cell.cost < Infinity) this.#candidates.push(cell, this.#rank(cell, cell.cost, cell.bytes));
    } else if (cell.lastStep < step) {
      cell.isPresent = false;
      this.#surplus -= cell.bytes;
    }
  }

  #rank(cell: Cell, cost: number, freed: number): number {
    return cost / freed / (1 + cell.nextUse - this.#step);
  }

  #makeRoom(counted: number): boolean {
    while (counted + this.#surplus > this.budget) {
      const cell = this.#candidates.pop();
      if (!cell) return false;
      const rank = this.#trueRank(cell);
      if (rank === Infinity) continue;
      if (rank > NEARLY * this.#candidates.lowestRank) this.#candidates.push(cell, rank);
      else this.#drop(cell);
    }
    return true;
  }

  /** With all that must be computed before it, and all that waits to be computed from it. */
  #trueRank(cell: Cell): number {
    const due = cell.nextUse;
    const isShared = cell.sharedFrom < this.#step && cell.lastStep >= this.#step;
    if (!cell.isPresent || due === this.#step || due === Infinity || isShared) return Infinity;
    if (cell.claims.size > LONGEST_CHAIN) return Infinity;
    const chain = new Set([cell]);
    const kept = new Set<Cell>();
    for (const { operands } of chain) {
      for (const operand of operands) {
        if (operand.isPresent && operand.lastsUntil(due)) continue;
        const isKept = operand.isPresent && (operand.cost === Infinity || operand.bytes * SMALL <= cell.bytes);
        (isKept ? kept : chain).add(operand);
      }
      if (chain.size > LONGEST_CHAIN) return Infinity;
    }
    const waiting = new Set(cell.claims.keys());
    for (const { claims } of waiting) {
      if (waiting.size + claims.size > LONGEST_CHAIN) return Infinity;
      for (const claimant of claims.keys()) waiting.add(claimant);
    }
    const freed = cell.bytes - sum(Array.from(kept, ({ bytes }) => bytes));
    return freed > 0 ? this.#rank(cell, sum([...chain, ...waiting].map(({ cost }) => cost)), freed) : Infinity;
  }

  /** Its operands are then needed when it is, and so are theirs if they are absent. */
  #drop(cell: Cell): void {
    cell.isPresent = false;
    this.#surplus -= cell.bytes;
    const due = cell.nextUse;
    const claimants = [cell];
    for (const claimant of claimants) {
      for (const operand of claimant.operands.filter(({ bytes, isPresent }) => bytes > 0 || !isPresent)) {
        if (!operand.isPresent && due < operand.nextUse) claimants.push(operand);
        operand.claim(claimant, due);
      }
    }
  }
}
