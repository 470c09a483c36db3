// Each exact rule on all the values of each narrow type.
import type { ElementType } from "../../ir/element-type.js";
import { hashText } from "../../ir/hash.js";
import { range } from "../../ir/lists.js";
import type { ArrayLiteral } from "../../ir/literal.js";
import type { Module } from "../../ir/module.js";
import { printModule } from "../../ir/print/module.js";
import { combinationsFor, hasFewInputs, mappedOver, NARROW_TYPES, withEachConstant } from "./all-values.js";
import type { Dice } from "./dice.js";
import { sketchedModule, type Sketch } from "./matches.js";
import { elementsAt } from "./values.js";

/** A module on scalars, and the columns of the table of arguments to run it on. */
export interface Sweep {
  readonly rule: string;
  readonly module: Module;
  readonly columns: readonly ArrayLiteral[];
}

type Fires = (rule: string, module: Module) => boolean;

const DRAWS = 8;
const MOST_MISSES = 4;
/** The constants of a module are swept only if its inputs leave time for that. */
const FEW_ROWS = 512;

export const rowCount = ({ columns }: Pick<Sweep, "columns">): number => columns[0]?.data.length ?? 1;

/** The first draws have a parameter for each capture, which is the rule at its most general. */
function sweepOf(dice: Dice, rule: string, sketch: Sketch, type: ElementType, fires: Fires): Sweep | undefined {
  for (const draw of range(DRAWS)) {
    const options = { type, types: NARROW_TYPES, rank: 0, isBare: draw < DRAWS / 2, effects: false, scheduled: false };
    const module = sketchedModule(dice.fork(), sketch, options);
    if (!module) break;
    if (hasFewInputs(module) && fires(rule, module)) return { rule, module, columns: combinationsFor(module) };
  }
  return undefined;
}

/**
 * Never ends: each round draws the rules' opcodes, attributes and constants anew. It yields nothing
 * where a draw gave no new sweep, so that the caller can share out the time.
 */
export function* sweepsOf(
  dice: Dice,
  rules: ReadonlyMap<string, { readonly sketch: Sketch }>,
  fires: Fires,
): Generator<Sweep | undefined, never> {
  /** For each rule, on how many types it was tried, until one gives a sweep. Most rules that move data never do. */
  const misses = new Map<string, number>();
  const seen = new Set<number>();
  const isFirstSight = (module: Module): boolean => seen.size < seen.add(hashText(printModule(module))).size;
  for (;;) {
    const withConstants: Sweep[] = [];
    for (const type of NARROW_TYPES) {
      for (const [rule, { sketch }] of rules) {
        const missed = misses.get(rule) ?? 0;
        if (missed >= MOST_MISSES && !dice.chance(0.2)) continue;
        const sweep = sweepOf(dice, rule, sketch, type, fires);
        misses.set(rule, sweep ? -Infinity : missed + 1);
        const isNew = sweep && isFirstSight(sweep.module);
        if (isNew && rowCount(sweep) <= FEW_ROWS) withConstants.push(sweep);
        yield isNew ? sweep : undefined;
      }
      // Taking turns with the types, the constants are reached in a short run too.
      for (const sweep of dice.shuffled(withConstants.splice(0)).slice(0, 4)) {
        for (const module of withEachConstant(sweep.module)) yield { ...sweep, module };
      }
    }
    yield undefined;
  }
}

/** The same sweep with only some of its rows. */
function rowsOf(sweep: Sweep, start: number, count: number): Sweep {
  return { ...sweep, columns: sweep.columns.map((column) => elementsAt(column, [count], (i) => start + i)) };
}

/** The scalar arguments of a row on which a sweep fails, found by halving. */
export function failingRow(
  sweep: Sweep,
  fails: (module: Module, args: readonly ArrayLiteral[]) => boolean,
): ArrayLiteral[] {
  let rest = sweep;
  for (let count = rowCount(rest); count > 1; count = rowCount(rest)) {
    const half = rowsOf(rest, 0, count >> 1);
    rest = fails(mappedOver(half.module, half.columns), half.columns)
      ? half
      : rowsOf(rest, count >> 1, count - (count >> 1));
  }
  return rest.columns.map((column) => elementsAt(column, [], () => 0));
}
