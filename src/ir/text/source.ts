import type { Span } from "../error.js";
import { at } from "../lists.js";

/** Where a text comes from, for the errors that point into it. */
export interface SourceOptions {
  /** What errors call it, such as the name of its file. */
  readonly sourceName?: string | undefined;
  /** The number of its first line, if it is a piece of a larger text. The default is 1. */
  readonly firstLine?: number | undefined;
}

/** A name or a number. */
const WORD = /^%?[\w.-]+/;

/** The text a module was read from. Instructions keep offsets; lines are counted only when one is asked for. */
export class Source {
  readonly name: string | undefined;
  readonly firstLine: number;
  /** The names that elided constants were read with, by offset. A pass may rename a copy, but keeps its offset. */
  readonly elidedNames = new Map<number, string>();
  #lineStarts: number[] | undefined;

  constructor(
    readonly text: string,
    { sourceName, firstLine = 1 }: SourceOptions = {},
  ) {
    this.name = sourceName;
    this.firstLine = firstLine;
  }

  /** For a fault of the whole text, which has no line that is fit to show. */
  get start(): Span {
    return { sourceName: this.name, line: this.firstLine, column: 1, length: 0, sourceLine: "" };
  }

  /** The span of the word at `offset`, or else of the character. */
  locate(offset: number): Span {
    const starts = (this.#lineStarts ??= findLineStarts(this.text));
    let low = 0;
    let high = starts.length - 1;
    while (low < high) {
      const middle = (low + high + 1) >> 1;
      if (at(starts, middle) <= offset) low = middle;
      else high = middle - 1;
    }
    const start = at(starts, low);
    const sourceLine = this.text.slice(start, starts[low + 1]).trimEnd();
    const length = WORD.exec(sourceLine.slice(offset - start))?.[0].length ?? 1;
    return { sourceName: this.name, line: this.firstLine + low, column: offset - start + 1, length, sourceLine };
  }
}

function findLineStarts(text: string): number[] {
  const starts = [0];
  for (let end = text.indexOf("\n"); end >= 0; end = text.indexOf("\n", end + 1)) starts.push(end + 1);
  return starts;
}
