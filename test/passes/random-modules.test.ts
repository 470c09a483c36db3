// Drives every pass with random modules.
import { expect, test } from "vitest";
import { parseModule, printModule, printShape, verifyModule } from "../../src/index.js";
import { Topology } from "../../src/analysis/topology.js";
import { gridOf } from "../../src/devices/index.js";
import { deviceCount } from "../../src/ir/groups.js";
import { builtInPasses } from "../../src/passes/registry.js";
import { randomModule } from "../../src/testing/index.js";
import { opcodesOf } from "../support/modules.js";
import { expectAtLeast, faultsOver, runsOr, seedsFor, Tally } from "../support/tally.js";
import { passesWithIngredients, randomModuleFor, WRAPPERS } from "./random-ingredients.js";

const seeds = seedsFor(runsOr(12));
const TWO_HOSTS = Topology.ofSizes([2, 2]);

/** For a pass that does nothing unless told. */
const SETTINGS = { legalize: { except: ["topk", "logistic", "opt-barrier"] } };

const variants = builtInPasses.flatMap((factory) => {
  const { name, options } = factory.definition;
  const plain = { label: name, pass: factory(SETTINGS[name]) };
  const flags = ["exact", "keep"].filter((flag) => options?.[flag]?.fallback === false);
  return [plain, ...flags.map((flag) => ({ label: `${name}{${flag}}`, pass: factory({ [flag]: true }) }))];
});

/** The order of computations may change, as it does in XLA. */
function expectToSurviveText(module) {
  const text = printModule(module);
  const reparsed = parseModule(text);
  verifyModule(reparsed);
  expect(printModule(reparsed).split("\n\n").sort()).toEqual(text.split("\n\n").sort());
}

/**
 * The numbers of rng-expander are not the interpreter's, so its modules show only their range and spread. If even that
 * differs, the check puts it down to other numbers and gives up, so here that is the failure.
 */
function expectSameDraws(module, verdicts) {
  expect(opcodesOf(module)).not.toContain("rng");
  for (const { message } of verdicts) expect(message).not.toContain("random numbers");
}

test("random modules verify, and survive printing and parsing", () => {
  const grid = { replicaCount: 2, partitionCount: 2 };
  expect(faultsOver(seeds, (seed) => expectToSurviveText(randomModule(seed, { grid, without: WRAPPERS })))).toEqual([]);
});

test("each list of ingredients is for a pass", () => {
  expect(variants.map(({ label }) => label)).toEqual(expect.arrayContaining(passesWithIngredients));
});

// The check compares the outfeeds in order, and control edges chain them, so it sees a lost edge as well.
test.each(variants)(
  "$label keeps random modules valid, and their results and side effects",
  { timeout: 0 },
  ({ pass }) => {
    const tally = new Tally();
    const faults = faultsOver(seeds, (seed) => {
      const module = randomModuleFor(pass, seed);
      const parameters = module.entry.signature.parameters.map(printShape);
      const topology = deviceCount(gridOf(module)) === TWO_HOSTS.deviceCount ? TWO_HOSTS : undefined;
      const verdicts = tally.check(module, [pass], { seed, topology });
      expect(module.entry.signature.parameters.map(printShape)).toEqual(parameters);
      expectToSurviveText(module);
      if (pass.name === "rng-expander") expectSameDraws(module, verdicts);
    });
    expect(faults).toEqual([]);
    expectAtLeast(tally, { changed: 1 / 2, compared: pass.isExact ? 1 / 2 : 1 / 3 });
  },
);
