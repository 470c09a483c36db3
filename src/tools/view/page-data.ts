// What the page is given: the module's text, and for each pass how that text changed.

/** Lines of text, and `[start, count]` for runs of lines that the version before also has. */
type Delta = readonly (string | readonly [start: number, count: number])[];

export interface Step {
  readonly title: string;
  /** Absent if the pass changed nothing. */
  readonly delta?: Delta;
  readonly instructions: number;
}

export interface PageData {
  /** The input, and then each pass that ran. */
  readonly steps: readonly Step[];
  readonly selected: string;
  readonly depth: number;
  readonly licenses: string;
}

export function encodeDelta(before: readonly string[], after: readonly string[]): Delta {
  const positions = new Map(before.map((line, i) => [line, i]));
  const delta: (string | [number, number])[] = [];
  for (const line of after) {
    const [run, position] = [delta.at(-1), positions.get(line)];
    if (Array.isArray(run) && before[run[0] + run[1]] === line) run[1]++;
    else delta.push(position === undefined ? line : [position, 1]);
  }
  return delta;
}

export const applyDelta = (before: readonly string[], delta: Delta): string[] =>
  delta.flatMap((part) => (typeof part === "string" ? part : before.slice(part[0], part[0] + part[1])));
