import type { Location } from "../error.js";
import { at } from "../lists.js";

/** The text a module was read from. Instructions keep offsets; lines are counted only when one is asked for. */
export class Source {
  #lineStarts: number[] | undefined;
  constructor(readonly text: string) {}

  locate(offset: number): Location {
    const starts = (this.#lineStarts ??= findLineStarts(this.text));
    let low = 0;
    let high = starts.length - 1;
    while (low < high) {
      const middle = (low + high + 1) >> 1;
      if (at(starts, middle) <= offset) low = middle;
      else high = middle - 1;
    }
    const start = at(starts, low);
    return { line: low + 1, column: offset - start + 1, sourceLine: this.text.slice(start, starts[low + 1]).trimEnd() };
  }
}

function findLineStarts(text: string): number[] {
  const starts = [0];
  for (let end = text.indexOf("\n"); end >= 0; end = text.indexOf("\n", end + 1)) starts.push(end + 1);
  return starts;
}
