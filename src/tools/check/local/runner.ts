// Runs both sides of a region, at a size that the interpreter can afford.
import { gridOf } from "../../../devices/grid.js";
import { componentType, isFloat } from "../../../ir/element-type.js";
import type { DeviceGrid } from "../../../ir/groups.js";
import { range } from "../../../ir/lists.js";
import { allInstructions, type Module } from "../../../ir/module.js";
import { arraysIn, elementCount } from "../../../ir/shape.js";
import { verifyModule } from "../../../ir/verify/index.js";
import { Convention } from "../../convention.js";
import { runBoth, type Comparison } from "../runs.js";
import type { Trial, TrialOptions } from "../trials.js";
import { workOf } from "../work.js";
import { edgeTrials, epsilonTrials, hugeTrial, largeTrial, positiveTrial, tripTrial } from "./arguments.js";
import { clocksOf, type Region } from "./cut.js";
import { Equalities } from "./equalities.js";
import { modulesOf, type Pair } from "./modules.js";
import { sample } from "./sample.js";
import { shrink } from "./shrink.js";

export interface RegionComparison extends Comparison {
  /** For a failure: the change as it was run, and at its own size. */
  readonly examples?: readonly Pair[];
  /** For an acquittal: whether some trips of a loop went untried, and whether an equality always came out alike. */
  readonly skipsTrips?: boolean;
  readonly isOneSided?: boolean;
}

/** A first look at a change; another with its sums long; or an attempt to clear one that has differed. */
export type Purpose = "first" | "long sums" | "acquittal";

/** The most times that a region with few elements is run on other values. It takes more to clear one that has differed. */
const ROUNDS: Readonly<Record<Purpose, number>> = { first: 6, "long sums": 1, acquittal: 32 };
const VALUES_PER_ROUND = 8;
const WORK_PER_ROUND = 50_000;
const SEEDS_PER_ROUND = 1000;
/** About a second in the interpreter. */
const MOST_WORK = 100_000_000;
const WORK_FOR_TRIPS = 20_000_000;

export class RegionRunner {
  #grid: DeviceGrid | undefined;

  constructor(
    readonly module: Module,
    readonly isExact: boolean,
    readonly options: TrialOptions,
  ) {}

  run(region: Region, purpose: Purpose): RegionComparison {
    const pair = modulesOf(region, this.module, (this.#grid ??= gridOf(this.module)));
    const isExact = this.isExact || ![pair.before, pair.after].some(mayRound);
    const run = (shrunk: Pair, aim: Purpose): RegionComparison => {
      const comparison = this.#runBoth(shrunk, region, isExact, aim);
      return comparison.status === "failed" ? { ...comparison, examples: [shrunk, pair] } : comparison;
    };
    const short = shrink(pair, "short");
    const finding = run(short, purpose);
    if (finding.status === "failed" && short.shorterSums === "unlike") return run(shrink(pair, "whole"), purpose);
    if (finding.status !== "passed" || short.shorterSums === "none" || (!isExact && purpose === "first"))
      return finding;
    // A short sum neither overflows nor gets as large as the real one.
    const long = shrink(pair, "long");
    const second = workOfBoth(long) <= MOST_WORK ? run(long, "long sums") : undefined;
    return second?.status === "failed" ? second : finding;
  }

  #runBoth(shrunk: Pair, region: Region, isExact: boolean, purpose: Purpose): RegionComparison {
    const pair = workOfBoth(shrunk) <= MOST_WORK ? shrunk : sample(shrunk);
    const { before, after } = pair;
    verifyModule(before);
    verifyModule(after);
    const inputs = { convention: new Convention(before), elided: undefined };
    const { customCalls, atol, rtol } = this.options;
    const isAcquittal = purpose === "acquittal";
    const fewest = before.entry.parameters.reduce((least, { shape }) => Math.min(least, elementCount(shape)), Infinity);
    const rounds = ROUNDS[purpose] * Math.min(1, VALUES_PER_ROUND / fewest, WORK_PER_ROUND / workOf(before));
    const clockCount = clocksOf(region).size;
    const equalities = isAcquittal ? new Equalities(before.entry.parameters.slice(clockCount)) : undefined;
    const trips = tripCountOf(region);
    const tried = Math.min(trips, Math.floor(WORK_FOR_TRIPS / workOfBoth(pair)));
    // The user's `atol` is for numbers of the usual size.
    const mayGrow = isExact || atol === undefined;
    const onceOnly = (usual: Trial): Trial[] => [
      ...(isExact ? [positiveTrial(usual)] : epsilonTrials(usual, pair)),
      ...(isAcquittal && mayGrow ? [hugeTrial(usual)] : []),
      ...(purpose === "long sums" ? [] : edgeTrials(usual, [before, after], { withFloats: isExact || isAcquittal })),
      ...range(tried).map((i) => tripTrial(usual, clockCount, Math.floor((i * trips) / tried))),
    ];
    let best: Comparison | undefined;
    for (let round = 0; round === 0 || round < rounds; round++) {
      const seed = (this.options.seed ?? 0) + SEEDS_PER_ROUND * round;
      const moreTrials = (usual: Trial): Trial[] => [
        ...(mayGrow ? [largeTrial(usual, pair, seed)] : []),
        ...(round === 0 ? onceOnly(usual) : []),
      ];
      const options = {
        seed,
        customCalls,
        atol,
        rtol,
        moreTrials,
        needsNumbers: isAcquittal,
        observe: equalities?.observe,
      };
      const { comparison } = runBoth(before, after, isExact, inputs, options);
      if (comparison.status === "failed") return comparison;
      if (best?.status !== "passed") best = comparison;
    }
    return { ...best!, skipsTrips: tried < trips, isOneSided: equalities?.isAnyOneSided ?? false };
  }
}

const workOfBoth = ({ before, after }: Pair): number => workOf(before) + workOf(after);

const tripCountOf = ({ counters }: Region): number =>
  Math.max(0, ...Array.from(counters?.values() ?? [], ({ values }) => elementCount(values.shape)));

/** Where nothing rounds, an inexact pass has no excuse for any difference. */
const mayRound = (module: Module): boolean =>
  allInstructions(module).some(
    (instr) =>
      !instr.hasTrait("resident") &&
      !instr.hasTrait("view") &&
      !instr.hasTrait("data-movement") &&
      [instr, ...instr.operands].some(({ shape }) => arraysIn(shape).some(({ type }) => isFloat(componentType(type)))),
  );
