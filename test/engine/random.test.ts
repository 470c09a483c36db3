import fc from "fast-check";
import { expect, test } from "vitest";
import { expectAgreement, kernelsIn } from "./harness.js";
import { randomModule } from "./random-module.js";
import { RECIPES, ROW_RECIPES } from "./recipes.js";

test.each([
  [
    "small",
    150,
    RECIPES,
    ["loop", "row reduce", "column reduce", "matrix product", "scatter", "update", "merge sort", "while"],
  ],
  ["large", 30, RECIPES, ["matrix product", "radix sort"]],
  ["wide", 20, ROW_RECIPES, [expect.stringContaining("row reduce + loop")]],
])("random %s modules give the interpreter's results exactly", async (scale, numRuns, recipes, expectedKernels) => {
  const kernels = new Set();
  const agrees = fc.asyncProperty(fc.nat(), fc.boolean(), async (seed, awkward) => {
    // The sign of a zero sum depends on whether it starts from its initial value.
    const profile = await expectAgreement(randomModule(seed, scale, recipes), { awkward, tolerance: {} });
    for (const kernel of kernelsIn(profile)) kernels.add(kernel);
  });
  await fc.assert(agrees, { numRuns, seed: 5, endOnFailure: true });
  expect([...kernels]).toEqual(expect.arrayContaining(expectedKernels));
});
