import { expect, test } from "vitest";
import { compareResults, evaluate, literalOf, parseModule, printModule, runPasses } from "../../../../src/index.js";

const SIZES = [0, 1e-30, 1e-8, 0.01, 0.5, 0.999, 1, 1.001, 2, 11, 89.2, 100, 710.2, 1e9, 3e38, Infinity, NaN];
const VALUES = SIZES.flatMap((size) => [size, -size]);
const TOLERANCES = { f16: 1e-3, f32: 5e-7, f64: 1e-15 };

test.each(["asin", "acos", "atanh", "cosh", "sinh", "asinh", "acosh"])("%s is spelled out to a few ulps", (opcode) => {
  for (const [type, rtol] of Object.entries(TOLERANCES)) {
    const shape = `${type}[${VALUES.length}]`;
    const module = parseModule(`x = ${shape} parameter(0)\n y = ${shape} ${opcode}(x)`);
    const args = [literalOf(type, [VALUES.length], VALUES)];
    const want = evaluate(module, args);
    runPasses(module, "despecializer");
    expect(printModule(module)).not.toContain(opcode);
    expect(compareResults(evaluate(module, args), want, { rtol })[0].firstMismatch).toBeUndefined();
  }
});
