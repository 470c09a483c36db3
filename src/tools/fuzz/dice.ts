// Seeded choices, of which any one can be made again while the others stay.
import { at } from "../../ir/lists.js";

/** The choices that went into one module. Each has a key that does not depend on how the others fell. */
export interface Choices {
  /** Gets the key of each choice. */
  readonly keys: number[];
  /** The choices that fall another way, each with the number that decides which. */
  readonly twists: ReadonlyMap<number, number>;
}

function mixed(word: number): number {
  let bits = Math.imul(word ^ (word >>> 16), 0x85ebca6b);
  bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
  return (bits ^ (bits >>> 16)) >>> 0;
}

export class Dice {
  #state: number;

  constructor(
    seed: number,
    readonly choices?: Choices,
  ) {
    this.#state = mixed(seed + 1) ^ Math.floor(seed / 2 ** 32);
  }

  /** 32 random bits. */
  word(): number {
    const key = (this.#state = (this.#state + 0x9e3779b9) | 0);
    this.choices?.keys.push(key);
    return mixed(key ^ (this.choices?.twists.get(key) ?? 0));
  }

  /** Dice for one part of the work. However often they are thrown, the next part gets the same numbers. */
  fork(): Dice {
    return new Dice(this.word(), this.choices);
  }

  fraction(): number {
    return this.word() / 2 ** 32;
  }

  /** Both ends included. */
  between(low: number, high: number): number {
    return low + Math.floor(this.fraction() * (high - low + 1));
  }

  chance(probability: number): boolean {
    return this.fraction() < probability;
  }

  oneOf<T>(items: readonly T[]): T {
    return at(items, this.between(0, items.length - 1));
  }

  someOf<T>(items: readonly T[]): T[] {
    return items.filter(() => this.chance(0.5));
  }

  shuffled<T>(items: readonly T[]): T[] {
    return items
      .map((item) => ({ item, place: this.word() }))
      .sort((a, b) => a.place - b.place)
      .map(({ item }) => item);
  }

  /** One of `items`, each as likely as its weight says. */
  weighted<T>(items: readonly T[], weightOf: (item: T) => number): T {
    const weights = items.map(weightOf);
    let rest = this.fraction() * weights.reduce((total, weight) => total + weight, 0);
    const index = weights.findIndex((weight) => (rest -= weight) < 0);
    return at(items, Math.max(index, 0));
  }
}
