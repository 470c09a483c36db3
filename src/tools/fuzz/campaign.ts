// The fuzzing of one pass: it learns which modules make each rule fire, and spends most on the rules it has seen least.
import { Topology } from "../../analysis/topology.js";
import { gridOf } from "../../devices/grid.js";
import { deviceCount } from "../../ir/groups.js";
import { mapLiteral, zeroLiteral, type Literal } from "../../ir/literal.js";
import { allInstructions, type Module } from "../../ir/module.js";
import { byteSize, isDynamic, tupleShape } from "../../ir/shape.js";
import type { Plugin } from "../../pipeline/plugins.js";
import type { Search } from "../../rewrite/monitor.js";
import type { Pass } from "../../rewrite/pass.js";
import type { CheckOptions } from "../check/index.js";
import { ordersItsEffects } from "../reduce/effects.js";
import { runsBriefly } from "../reduce/runs.js";
import { mappedOver } from "./all-values.js";
import { Cases, type Specimen } from "./cases.js";
import { Dice } from "./dice.js";
import { Judge, type Fault, type Outcome } from "./judge.js";
import { sketchOfPattern, type Sketch } from "./matches.js";
import { failingRow, rowCount, sweepsOf, type Sweep } from "./sweeps.js";
import { tellingArray } from "./values.js";

/** A fault, and all that it takes to show it again. */
export interface Finding extends Fault {
  readonly module: Module;
  readonly options: CheckOptions;
}

/** What is known of one rule, or of the pattern of an expander. */
interface Goal {
  readonly rule: string | undefined;
  readonly sketch: Sketch;
  /** Some of the modules on which it fired. */
  readonly kept: Specimen[];
  aims: number;
  hits: number;
  /** Whether it held on all the values of some narrow type. */
  isSwept: boolean;
}

const MOST_KEPT = 24;
const MOST_DRAWS = 6;
/** Seconds for one run of a module, of which most take a millisecond. */
const TIMEOUT = 1;
const SWEEP_SHARE = 0.25;
/** Rows of a sweep that take as long as one usual module. */
const ROWS_PER_MODULE = 2000;
const TWO_HOSTS = Topology.ofSizes([2, 2]);

export class Campaign {
  tried = 0;
  changed = 0;
  compared = 0;
  readonly rules = new Map<string, Goal>();
  readonly #patterns = new Map<Search["pattern"], Goal>();
  readonly #seen = new WeakSet<readonly Search[]>();
  /** Modules that the pass changed, for a pass that has no rules to tell them apart by. */
  readonly #kept: Specimen[] = [];
  readonly #faults = new Set<string>();
  readonly #dice: Dice;
  readonly #cases: Cases;
  readonly #judge: Judge;
  readonly #sweeps: Generator<Sweep | undefined, never>;
  #work = 0;
  #sweepWork = 0;

  constructor(
    readonly pass: Pass,
    readonly tests: readonly Module[],
    readonly plugins: readonly Plugin[],
    seed: number,
  ) {
    this.#dice = new Dice(seed);
    this.#cases = new Cases(this.#dice, pass);
    this.#judge = new Judge(pass, (searches) => this.#learn(searches));
    this.#sweeps = sweepsOf(this.#dice.fork(), this.rules, (rule, module) => this.#fires(rule, module));
  }

  /** How many rules and patterns it has met. */
  get breadth(): number {
    return this.rules.size + this.#patterns.size;
  }

  /** Tries the next module. Gives a fault only the first time that it shows. */
  step(): Finding | undefined {
    const maySweep = this.pass.isExact && this.rules.size > 0;
    const finding = maySweep && this.#sweepWork < SWEEP_SHARE * this.#work ? this.#sweep() : this.#probe();
    if (finding) this.#faults.add(finding.key);
    return finding;
  }

  #learn(searches: readonly Search[]): void {
    if (this.#seen.has(searches)) return;
    this.#seen.add(searches);
    for (const { name, pattern } of searches) {
      const goal = (): Goal => ({
        rule: name,
        sketch: sketchOfPattern(pattern),
        kept: [],
        aims: 0,
        hits: 0,
        isSwept: false,
      });
      // A pass may make its patterns anew for each run.
      if (name === undefined && this.#patterns.size < MOST_KEPT && !this.#patterns.has(pattern)) {
        this.#patterns.set(pattern, goal());
      } else if (name !== undefined && !this.rules.has(name)) this.rules.set(name, goal());
    }
  }

  #nextSpecimen(): Specimen | undefined {
    const dice = this.#dice;
    const cases = this.#cases;
    const goals = [...this.rules.values(), ...this.#patterns.values()];
    if (goals.length > 0 && dice.chance(this.rules.size > 0 ? 0.8 : 0.4)) {
      // One that cannot be made to fire must not take all the time.
      return this.#aimedAt(
        dice.weighted(goals, ({ hits, aims }) => 1 / ((2 + Math.min(hits, aims)) * Math.sqrt(20 + aims))),
      );
    }
    if (this.tests.length > 0 && dice.chance(0.35)) return cases.likeTest(dice.oneOf(this.tests));
    if (!dice.chance(Math.min(0.65, this.#kept.length / 4))) return cases.random();
    const kept = dice.oneOf(this.#kept);
    return dice.chance(0.5) ? cases.near(kept) : cases.likeEdit(kept);
  }

  /** Seeing whether a rule fires costs far less than a check, so one that seldom does gets several draws. */
  #aimedAt(goal: Goal): Specimen | undefined {
    const dice = this.#dice;
    const { rule, kept, sketch } = goal;
    goal.aims++;
    const isNear = kept.length > 0 && dice.chance(0.6);
    for (let draws = goal.hits < goal.aims / 2 ? MOST_DRAWS : 1; ; draws--) {
      const specimen = isNear ? this.#cases.near(dice.oneOf(kept)) : this.#cases.match(sketch);
      if (draws === 1 || rule === undefined || (specimen && this.#fires(rule, specimen.module))) return specimen;
    }
  }

  #probe(): Finding | undefined {
    this.#work++;
    const specimen = this.#nextSpecimen();
    if (!specimen || !ordersItsEffects(specimen.module)) return undefined;
    const { module } = specimen;
    const seed = this.#dice.between(0, 999);
    const args = this.pass.isExact && this.#dice.chance(0.5) ? this.#tellingArguments(module) : undefined;
    const loops = allInstructions(module).some(({ opcode }) => opcode === "while");
    if (loops && !runsBriefly(module, args)) return undefined;
    const options = { ...this.#optionsFor(module), seed, args };
    const { fired, isCompared, gone, fault } = this.#judged(module, options);
    if (isCompared) this.#keep(this.#kept, { ...specimen, gone });
    for (const goal of this.#goalsOf(fired)) if (!fault) this.#keep(goal.kept, specimen);
    return this.#isNew(fault) ? { ...fault, module, options } : undefined;
  }

  #sweep(): Finding | undefined {
    const sweep = this.#sweeps.next().value;
    const work = 1 + (sweep ? rowCount(sweep) / ROWS_PER_MODULE : 2);
    this.#work += work;
    this.#sweepWork += work;
    if (!sweep) return undefined;
    const { rule, module, columns } = sweep;
    const options = this.#optionsFor(module);
    const mapped = mappedOver(module, columns);
    const { fired, isCompared, fault } = this.#judged(mapped, { ...options, args: columns });
    if (isCompared && fired.has(rule)) for (const goal of this.#goalsOf([rule])) goal.isSwept = true;
    if (!this.#isNew(fault)) return undefined;
    const fails = (each: Module, args: readonly Literal[]): boolean =>
      this.#judge.outcomeOf(each, { ...options, args }).fault?.key === fault.key;
    const args = failingRow(sweep, fails);
    return fails(module, args)
      ? { ...fault, module, options: { ...options, args } }
      : { ...fault, module: mapped, options: { ...options, args: columns } };
  }

  #judged(module: Module, options: CheckOptions): Outcome {
    const outcome = this.#judge.outcomeOf(module, options);
    this.tried++;
    if (outcome.isChanged) this.changed++;
    if (outcome.isCompared) this.compared++;
    for (const goal of this.#goalsOf(outcome.fired)) goal.hits++;
    return outcome;
  }

  #fires(rule: string, module: Module): boolean {
    return !this.#faults.has(rule) && this.#judge.fires(rule, module, this.#optionsFor(module));
  }

  #goalsOf(rules: Iterable<string>): Goal[] {
    return [...rules].flatMap((rule) => this.rules.get(rule) ?? []);
  }

  #isNew(fault: Fault | undefined): fault is Fault {
    return fault !== undefined && !this.#faults.has(fault.key);
  }

  /** Once the list is full, a smaller module is more likely to stay than a larger one. */
  #keep(kept: Specimen[], specimen: Specimen): void {
    const place = kept.length < MOST_KEPT ? kept.length : this.#dice.between(0, MOST_KEPT - 1);
    const size = kept[place]?.module.instructionCount ?? Infinity;
    if (specimen.module.instructionCount <= size || this.#dice.chance(0.1)) kept[place] = specimen;
  }

  #optionsFor(module: Module): CheckOptions {
    const topology = deviceCount(gridOf(module)) === TWO_HOSTS.deviceCount ? TWO_HOSTS : undefined;
    return { plugins: this.plugins, topology, timeout: TIMEOUT };
  }

  /** Drawn as the constants are, they meet those, and so show a bound that is off by one. */
  #tellingArguments({ entry }: Module): Literal[] | undefined {
    const all = tupleShape(entry.signature.parameters);
    if (isDynamic(all) || byteSize(all) > 2 ** 16) return undefined;
    return entry.parameters.map(({ shape }) =>
      mapLiteral(zeroLiteral(shape), ({ shape: { type, dims } }) => tellingArray(this.#dice, type, dims, 0.15)),
    );
  }
}
