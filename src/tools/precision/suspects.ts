// Group testing. Rounding errors add up roughly as independent ones do, so a set of instructions that causes little
// error when it alone is narrow holds no culprit, and only the others need to be halved.
import { groupBy } from "../../ir/lists.js";
import type { Unit } from "./units.js";

export interface Suspects {
  readonly units: readonly Unit[];
  /** The error when these alone are narrow. */
  readonly error: number;
}

export type Halver = (units: readonly Unit[]) => readonly (readonly Unit[])[];

const halves = <T>(items: readonly T[]): T[][] =>
  items.length < 2 ? [] : [items.slice(0, items.length >> 1), items.slice(items.length >> 1)];

/** Keeps each line whole. Like its kin it gives nothing for what it cannot halve. */
export const halveLines: Halver = (units) =>
  halves([...groupBy(units, ({ group }) => group).values()]).map((lines) => lines.flat());

/** Between lines, and then within one. */
export const halveUnits: Halver = (units) => {
  const byLine = halveLines(units);
  return byLine.length > 0 ? byLine : halves(units);
};

/** A partition of some units, which grows finer where the error is. */
export class Lineup {
  parts: Suspects[];

  constructor(
    units: readonly Unit[],
    readonly halve: Halver,
    readonly errorOf: (units: readonly Unit[]) => number,
  ) {
    this.parts = [{ units, error: errorOf(units) }];
  }

  /** Those that could be halved. */
  get open(): Suspects[] {
    return this.parts.filter(({ units }) => this.halve(units).length > 0);
  }

  /** Halves a part, and gives the halves. */
  split(part: Suspects): Suspects[] {
    const pieces = this.halve(part.units).map((units) => ({ units, error: this.errorOf(units) }));
    this.parts = this.parts.flatMap((each) => (each === part ? pieces : [each]));
    return pieces;
  }
}

/** The most first. It can take infinities, which a difference cannot. */
export const descending = <T>(items: readonly T[], keyOf: (item: T) => number): T[] =>
  items.toSorted((a, b) => Number(keyOf(b) > keyOf(a)) - Number(keyOf(b) < keyOf(a)));

export const halvingsOf = (count: number): number => Math.ceil(Math.log2(count + 1));
