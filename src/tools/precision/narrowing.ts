// Chooses what may be narrow within a limit on the error, in a number of runs that grows as the logarithm.
import { sum } from "../../ir/lists.js";
import { descending, halveLines, halveUnits, halvingsOf, Lineup, type Halver, type Suspects } from "./suspects.js";
import type { Unit } from "./units.js";

export interface Judge {
  /** How much of the error allowed is used when these units are narrow and all others wide: up to 1 is good. */
  strainOf(narrow: readonly Unit[]): number;
  /** What is gained if it is narrow. */
  worthOf(unit: Unit): number;
}

const SPLITS_PER_HALVING = 1.5;
/** Of the room that the dots leave. The rest is a margin for other arguments, which costs little. */
const SHARE_FOR_OTHERS = 0.8;

/** As much of `candidates` as can be narrow beside `settled`. */
function narrowAmong(
  candidates: readonly Unit[],
  settled: readonly Unit[],
  halve: Halver,
  judge: Judge,
  limit = 1,
): Unit[] {
  const fits = (parts: readonly Pick<Suspects, "units">[]): boolean =>
    judge.strainOf([...settled, ...parts.flatMap(({ units }) => units)]) <= limit;
  if (candidates.length === 0 || fits([{ units: candidates }])) return [...candidates];

  const room = Math.sqrt(Math.max(0, limit ** 2 - judge.strainOf(settled) ** 2));
  const lineup = new Lineup(candidates, halve, (units) => judge.strainOf(units));
  const halvings = halvingsOf(candidates.length);
  for (let splits = SPLITS_PER_HALVING * halvings; splits > 0; splits--) {
    const open = descending(lineup.open, ({ error }) => error);
    if (!open[0] || Math.hypot(...open.map(({ error }) => error)) < room / 2) break;
    lineup.split(open[0]);
  }

  const worthOf = ({ units }: Suspects): number => sum(units.map((unit) => judge.worthOf(unit)));
  const tolerable = lineup.parts.filter(({ error }) => error <= limit);
  const bargains = descending(tolerable, (part) => worthOf(part) / part.error ** 2);
  let good = 0;
  let bad = bargains.length + 1;
  while (bad - good > 1) {
    const middle = (good + bad) >> 1;
    if (fits(bargains.slice(0, middle))) good = middle;
    else bad = middle;
  }
  const taken = bargains.slice(0, good);
  for (const part of bargains.slice(bad, bad + halvings / 2)) if (fits([...taken, part])) taken.push(part);
  return taken.flatMap(({ units }) => units);
}

/** Dots come first. The rest goes by whole lines, which are what a user changes, unless parts of lines gain much. */
export function chooseNarrow(units: readonly Unit[], judge: Judge): Unit[] {
  if (judge.strainOf(units) <= 1) return [...units];
  const isDot = ({ instr }: Unit): boolean => instr.hasTrait("contraction");
  const dots = narrowAmong(units.filter(isDot), [], halveUnits, judge);
  const others = units.filter((unit) => !isDot(unit));
  const used = judge.strainOf(dots) ** 2;
  const limit = Math.sqrt(used + SHARE_FOR_OTHERS ** 2 * (1 - used));
  const byLine = new Set([...dots, ...narrowAmong(others, dots, halveLines, judge, limit)]);
  const wide = others.filter((unit) => !byLine.has(unit));
  if (wide.every(({ lines }) => lines.length === 0)) return [...byLine];
  const more = narrowAmong(wide, [...byLine], halveUnits, judge, limit);
  const worthOf = (some: readonly Unit[]): number => sum(some.map((unit) => judge.worthOf(unit)));
  return worthOf(more) >= worthOf(wide) / 2 ? [...byLine, ...more] : [...byLine];
}
