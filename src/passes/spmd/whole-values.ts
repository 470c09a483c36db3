// What comes of replicated arrays by cheap ops, and is wanted replicated, is best left whole: splitting it for another
// user's sake would only have it gathered again.
import { remembered } from "../../toolkit/index.js";
import type { Slot } from "./propagator.js";
import { isUnsplit } from "./splits.js";

const isStatedWhole = ({ statement }: Slot): boolean =>
  statement !== undefined && isUnsplit(statement.split) && !statement.open.includes(true);

export class WholeValues {
  readonly #sources = new Map<Slot, Slot[]>();
  readonly #users = new Map<Slot, Slot[]>();

  /** `result` comes of `sources` at little cost. */
  add(result: Slot, sources: readonly Slot[]): void {
    const known = remembered(this.#sources, result, () => []);
    for (const source of sources) {
      known.push(source);
      remembered(this.#users, source, () => []).push(result);
    }
  }

  /** The slots to keep whole. */
  among(slots: readonly Slot[]): Slot[] {
    const stated = slots.filter(isStatedWhole);
    const waiting = new Map(Array.from(this.#sources, ([slot, { length }]) => [slot, length]));
    const isAtHand = (slot: Slot): boolean =>
      slot.dims.length === 0 || (slot.statement ? isStatedWhole(slot) : waiting.get(slot) === 0);
    const atHand = new Set(slots.filter(isAtHand));
    for (const slot of atHand) {
      for (const user of this.#users.get(slot) ?? []) {
        waiting.set(user, waiting.get(user)! - 1);
        if (isAtHand(user)) atHand.add(user);
      }
    }
    const wanted = new Set(stated);
    for (const slot of wanted)
      for (const source of this.#sources.get(slot) ?? []) if (atHand.has(source)) wanted.add(source);
    return [...wanted];
  }
}
