import { at } from "./lists.js";

interface Entry<T> {
  readonly item: T;
  readonly rank: number;
}

/** Gives the item of the lowest rank first. */
export class PriorityQueue<T> {
  readonly #heap: Entry<T>[] = [];

  get first(): T | undefined {
    return this.#heap[0]?.item;
  }

  /** Infinity if it is empty. */
  get lowestRank(): number {
    return this.#rankAt(0);
  }

  push(item: T, rank: number): void {
    const heap = this.#heap;
    let place = heap.length;
    for (; place > 0 && this.#rankAt((place - 1) >> 1) > rank; place = (place - 1) >> 1)
      heap[place] = at(heap, (place - 1) >> 1);
    heap[place] = { item, rank };
  }

  pop(): T | undefined {
    const heap = this.#heap;
    const first = heap[0];
    const last = heap.pop();
    if (!last || heap.length === 0) return last?.item;
    let place = 0;
    for (let child = this.#lesserChild(0); this.#rankAt(child) < last.rank; child = this.#lesserChild(place)) {
      heap[place] = at(heap, child);
      place = child;
    }
    heap[place] = last;
    return first?.item;
  }

  #rankAt(place: number): number {
    return this.#heap[place]?.rank ?? Infinity;
  }

  #lesserChild(place: number): number {
    const left = 2 * place + 1;
    return this.#rankAt(left + 1) < this.#rankAt(left) ? left + 1 : left;
  }
}
