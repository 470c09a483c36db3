// Drives every pass with random modules. PROPERTY_RUNS=3000 makes the long run, and PROPERTY_SEED moves it.
import { expect, test } from "vitest";
import { checkPasses, parseModule, printModule, verifyModule } from "../../src/index.js";
import { builtInPasses } from "../../src/passes/registry.js";
import { randomModule } from "../support/random-module.js";

const runs = Number(process.env.PROPERTY_RUNS ?? 25);
const firstSeed = Number(process.env.PROPERTY_SEED ?? 0);
const seeds = Array.from({ length: runs }, (_, i) => firstSeed + i);

const variants = builtInPasses.flatMap((factory) => {
  const { name, options } = factory.definition;
  return [[name, factory()], ...(options?.exact ? [[`${name}{exact}`, factory({ exact: true })]] : [])];
});

/** The order of computations may change, as it does in XLA. */
function expectToSurviveText(module) {
  const text = printModule(module);
  const reparsed = parseModule(text);
  verifyModule(reparsed);
  expect(printModule(reparsed).split("\n\n").sort()).toEqual(text.split("\n\n").sort());
}

test("random modules verify, and survive printing and parsing", () => {
  for (const seed of seeds) expectToSurviveText(randomModule(seed));
});

// The check compares the outfeeds in order, and control edges chain them, so it sees a lost edge as well.
test.each(variants)(
  "%s keeps random modules valid, and their results and side effects",
  { timeout: 0 },
  (name, pass) => {
    const faults = [];
    for (const seed of seeds) {
      const module = randomModule(seed, { smooth: !pass.isExact, effects: name !== "control-dep-remover" });
      const signature = module.entry.signature;
      try {
        const failure = checkPasses(module, [pass], { seed }).find((verdict) => verdict.status === "failed");
        if (failure) throw new Error(failure.message);
        expect(module.entry.signature.parameters).toEqual(signature.parameters);
        expectToSurviveText(module);
      } catch (error) {
        faults.push(`seed ${seed}: ${error.message.slice(0, 300)}`);
      }
    }
    expect(faults).toEqual([]);
  },
);
