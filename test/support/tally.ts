// Counts what a property test has really shown. PROPERTY_RUNS=3000 makes a long run, and PROPERTY_SEED moves it.
import { expect } from "vitest";
import { checkPasses } from "../../src/index.js";
import { range } from "../../src/ir/lists.js";

export const FIRST_SEED = Number(process.env.PROPERTY_SEED ?? 0);
export const runsOr = (usual) => Number(process.env.PROPERTY_RUNS ?? usual);
export const seedsFor = (runs) => range(FIRST_SEED, FIRST_SEED + runs);

export class Tally {
  modules = 0;
  changed = 0;
  /** The changed modules whose every comparison was made and passed. An "unchecked" verdict is neither. */
  compared = 0;

  /** Runs a pipeline in place, and throws if it changes a result. */
  check(module, pipeline, options = {}) {
    const verdicts = checkPasses(module, pipeline, options);
    const failure = verdicts.find(({ status }) => status === "failed");
    if (failure) throw new Error(failure.message);
    this.modules++;
    if (verdicts.length > 0) this.changed++;
    if (verdicts.length > 0 && verdicts.every(({ status }) => status === "passed")) this.compared++;
    return verdicts;
  }
}

/** `changed` and `compared` are shares of all the modules. */
export function expectAtLeast(tally, { changed, compared }) {
  expect(tally.modules).toBeGreaterThan(0);
  expect(tally.changed, "modules changed").toBeGreaterThanOrEqual(changed * tally.modules);
  expect(tally.compared, "modules changed and compared").toBeGreaterThanOrEqual(compared * tally.modules);
}

/** What `attempt` throws, for each seed that it throws for. */
export function faultsOver(seeds, attempt) {
  return seeds.flatMap((seed) => {
    try {
      attempt(seed);
      return [];
    } catch (error) {
      return [`seed ${seed}: ${error.message.slice(0, 300)}`];
    }
  });
}
