// Fuzzes passes, each by itself, and shrinks what fails to a test.
import { ensure } from "../../ir/error.js";
import { hashText } from "../../ir/hash.js";
import type { Module } from "../../ir/module.js";
import type { Plugin } from "../../pipeline/plugins.js";
import { passesOf } from "../../pipeline/run-passes.js";
import type { Pass } from "../../rewrite/pass.js";
import { findingIn, reproducerOf } from "../reduce/reproducer.js";
import { Campaign, type Finding } from "./campaign.js";

/** How to fuzz. The same seed gives each pass the same modules in the same order, however long it runs. */
export interface FuzzOptions {
  /** The passes that the pipeline may name besides the built-in ones, and custom-call targets. */
  readonly plugins?: readonly Plugin[] | undefined;
  readonly seed?: number | undefined;
  /** How many modules to try on each pass. With no `seconds`, the default is 1000. */
  readonly runs?: number | undefined;
  /** How long to go on, for all the passes together. */
  readonly seconds?: number | undefined;
  /** Whether a pass is given up at its first failure. By default it goes on for a while, to show others. */
  readonly stopsAtFailure?: boolean | undefined;
  /** Modules to mutate, such as those of the passes' tests. */
  readonly tests?: readonly Module[] | undefined;
  /** @internal The same for one pass, by its name. */
  readonly testsByPass?: ReadonlyMap<string, readonly Module[]> | undefined;
  /** @internal */
  readonly sourceName?: string | undefined;
  /** @internal */
  readonly onProgress?: ((activity: string) => void) | undefined;
  /** @internal Called as soon as a failure is shrunk, so that a long run can be cut short. */
  readonly onFailure?: ((failure: FuzzFailure) => void) | undefined;
}

/** A way in which a pass goes wrong. */
export interface FuzzFailure {
  readonly pass: string;
  readonly rule?: string | undefined;
  readonly message: string;
  /** The text of the smallest test that shows it. There is none if the pass did not go wrong a second time. */
  readonly test: string | undefined;
}

/** What came of fuzzing one pass. */
export interface FuzzReport {
  /** As the pipeline spells it. */
  readonly pass: string;
  readonly tried: number;
  /** The modules that it changed, and those of them whose results were compared and held. */
  readonly changed: number;
  readonly compared: number;
  /** Its rules that fired, and those that never did. */
  readonly fired: readonly string[];
  readonly unfired: readonly string[];
  /** The rules that held on all the values of a type of 8 bits or fewer. */
  readonly swept: readonly string[];
  /** The first of each rule's. */
  readonly failures: readonly FuzzFailure[];
}

const DEFAULT_RUNS = 1000;
/** However short the time, a pass gets this many steps to show one result that can be compared. */
const STEPS_OF_GRACE = 1000;
/** A pass that has failed is given up once this many steps for each of its rules have shown nothing new. */
const PATIENCE = 500;
/** Only a pattern that nothing can be made from keeps a step from trying a module. */
const MOST_STEPS_PER_RUN = 20;

const spellingOf = ({ spelling, name }: Pass): string => spelling ?? name;

interface Entrant {
  readonly campaign: Campaign;
  readonly failures: FuzzFailure[];
  steps: number;
  lastFailure: number;
  seconds: number;
}

async function failureOf(pass: string, { rule, message, module, options }: Finding): Promise<FuzzFailure> {
  const test = await reproducerOf(module, pass, options);
  return { pass, rule, message: test ? findingIn(test) : message, test };
}

function reportOf({ campaign, failures }: Entrant): FuzzReport {
  const { pass, tried, changed, compared } = campaign;
  const rules = [...campaign.rules];
  return {
    pass: spellingOf(pass),
    tried,
    changed,
    compared,
    fired: rules.filter(([, { hits }]) => hits > 0).map(([name]) => name),
    unfired: rules.filter(([, { hits }]) => hits === 0).map(([name]) => name),
    swept: rules.filter(([, { isSwept }]) => isSwept).map(([name]) => name),
    failures,
  };
}

/** Tries each pass of a written pipeline, by itself, on modules made for it, and checks each result. */
export async function fuzzPasses(pipeline: string, options: FuzzOptions = {}): Promise<FuzzReport[]> {
  const { plugins = [], seed = 0, seconds = Infinity, tests = [], testsByPass, sourceName } = options;
  const { runs = seconds === Infinity ? DEFAULT_RUNS : Infinity } = options;
  const passes = new Map(passesOf(pipeline, { plugins, sourceName }).map((pass) => [spellingOf(pass), pass]));
  ensure(passes.size > 0, () => "there is no pass to fuzz");
  const entrants = Array.from(passes, ([spelling, pass]): Entrant => {
    const own = [...tests, ...(testsByPass?.get(pass.name) ?? [])];
    const campaign = new Campaign(pass, own, plugins, seed + hashText(spelling));
    return { campaign, failures: [], steps: 0, lastFailure: Infinity, seconds: 0 };
  });
  const start = performance.now();
  const elapsed = (): number => (performance.now() - start) / 1000;
  const goesOn = ({ campaign, steps, lastFailure }: Entrant): boolean =>
    campaign.tried < runs &&
    steps < runs * MOST_STEPS_PER_RUN &&
    steps - lastFailure < (options.stopsAtFailure ? 0 : PATIENCE * (1 + campaign.breadth)) &&
    (elapsed() < seconds || (campaign.compared === 0 && steps < Math.min(STEPS_OF_GRACE, lastFailure)));
  // A pass gets more of the time for each of its rules.
  const usedShare = (entrant: Entrant): number => entrant.seconds / (4 + entrant.campaign.breadth);

  for (let open = entrants.filter(goesOn); open.length > 0; open = open.filter(goesOn)) {
    const entrant = open.reduce((a, b) => (usedShare(b) < usedShare(a) ? b : a));
    const pass = spellingOf(entrant.campaign.pass);
    const before = elapsed();
    options.onProgress?.(`${Math.floor(before)} s: fuzzing ${pass}, ${entrant.campaign.tried} modules so far`);
    const finding = entrant.campaign.step();
    entrant.steps++;
    entrant.seconds += elapsed() - before;
    if (!finding) continue;
    options.onProgress?.(`shrinking a failure of ${pass}`);
    const failure = await failureOf(pass, finding);
    entrant.failures.push(failure);
    entrant.lastFailure = entrant.steps;
    options.onFailure?.(failure);
  }
  return entrants.map(reportOf);
}
