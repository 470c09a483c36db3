import type { Instruction } from "./instruction.js";

type Parameter = Instruction<"parameter">;

/** A computation's parameters. They come and go in any order, and are sorted when asked for. */
export class ParameterList {
  count = 0;
  /** In the order in which they came, with some that have gone since. */
  #all: Parameter[] = [];
  #sorted: readonly Parameter[] | undefined = undefined;

  get sorted(): readonly Parameter[] {
    if (this.#sorted) return this.#sorted;
    if (this.#all.length > this.count) this.#all = this.#all.filter(({ isLive }) => isLive);
    const sorted = this.#all.slice();
    if (!sorted.every(({ attrs }, i) => attrs.number === i)) sorted.sort((a, b) => a.attrs.number - b.attrs.number);
    return (this.#sorted = sorted);
  }

  /** Notes that one comes or goes. */
  register(parameter: Parameter, step: 1 | -1): void {
    this.count += step;
    if (step > 0) this.#all.push(parameter);
    this.#sorted = undefined;
  }
}
