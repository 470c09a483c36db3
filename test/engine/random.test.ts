import fc from "fast-check";
import { expect, test } from "vitest";
import { printModule } from "../../src/index.js";
import { allInstructions } from "../../src/ir/module.js";
import { exactModule } from "./exact-modules.js";
import { expectAgreement, kernelsIn } from "./harness.js";

test.each([
  ["small", 150, ["loop", "row reduce", "column reduce", "matrix product", "scatter", "update", "merge sort", "while"]],
  ["large", 30, ["matrix product"]],
  ["sorting", 10, ["radix sort"]],
  ["wide", 20, [expect.stringContaining("row reduce + loop")]],
])("random %s modules give the interpreter's results exactly", async (scale, numRuns, expectedKernels) => {
  const kernels = new Set();
  const agrees = fc.asyncProperty(fc.nat(), fc.boolean(), async (seed, awkward) => {
    const module = exactModule(seed, scale);
    // The engine leaves to the interpreter the ops that read an empty array.
    const mayFallBack = allInstructions(module).some(({ dims }) => dims.includes(0));
    // The sign of a zero sum depends on whether it starts from its initial value.
    const profile = await expectAgreement(printModule(module), { awkward, mayFallBack, tolerance: {} });
    for (const kernel of kernelsIn(profile)) kernels.add(kernel);
  });
  await fc.assert(agrees, { numRuns, seed: 5, endOnFailure: true });
  expect([...kernels]).toEqual(expect.arrayContaining(expectedKernels));
});
