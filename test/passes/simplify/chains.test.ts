// PROPERTY_RUNS=3000 makes the long run, and PROPERTY_SEED moves it.
import { expect, test } from "vitest";
import { checkPasses, parseModule, printModule, runPasses, verifyModule } from "../../../src/index.js";
import { randomChain } from "./chain.js";

const runs = 20 * Number(process.env.PROPERTY_RUNS ?? 25);
const firstSeed = Number(process.env.PROPERTY_SEED ?? 0);

function faultsOf(pipeline, types?) {
  const faults = [];
  for (let seed = firstSeed; seed < firstSeed + runs; seed++) {
    const module = randomChain(seed, types);
    try {
      const failure = checkPasses(module, pipeline, { seed }).find((verdict) => verdict.status === "failed");
      if (failure) throw new Error(failure.message);
      verifyModule(parseModule(printModule(module)));
      if (runPasses(module, pipeline)) throw new Error("a second run changed the module again");
    } catch (error) {
      faults.push(`seed ${seed}: ${error.message.slice(0, 300)}`);
    }
  }
  return faults;
}

test("optimize{exact} changes no result of a random chain, and reaches a fixed point", { timeout: 0 }, () => {
  expect(faultsOf("optimize{exact}")).toEqual([]);
});

test("optimize changes no result of a chain of integers", { timeout: 0 }, () => {
  expect(faultsOf("optimize", ["s32", "s8", "u8", "u64", "pred"])).toEqual([]);
});
