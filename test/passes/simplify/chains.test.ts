import { expect, test } from "vitest";
import { parseModule, printModule, runPasses, verifyModule } from "../../../src/index.js";
import { randomChain } from "../../../src/testing/index.js";
import { expectAtLeast, faultsOver, runsOr, seedsFor, Tally } from "../../support/tally.js";

const seeds = seedsFor(20 * runsOr(25));

function expectToKeepChains(pipeline, types?) {
  const tally = new Tally();
  const faults = faultsOver(seeds, (seed) => {
    const module = randomChain(seed, { types, effects: false });
    tally.check(module, pipeline, { seed });
    verifyModule(parseModule(printModule(module)));
    if (runPasses(module, pipeline)) throw new Error("a second run changed the module again");
  });
  expect(faults).toEqual([]);
  expectAtLeast(tally, { changed: 0.9, compared: 0.9 });
}

test("optimize{exact} changes no result of a random chain, and reaches a fixed point", { timeout: 0 }, () => {
  expectToKeepChains("optimize{exact}");
});

test("optimize changes no result of a chain of integers", { timeout: 0 }, () => {
  expectToKeepChains("optimize", ["s32", "s8", "u8", "u64", "pred"]);
});
