import { expect, test } from "vitest";
import { evaluateOnDevices, op, parseModule, printModule, randomArguments, verifyModule } from "../../src/index.js";
import { ELEMENT_TYPES } from "../../src/ir/element-type.js";
import { range } from "../../src/ir/lists.js";
import { valuesOf } from "../../src/ir/literal.js";
import { OPCODES } from "../../src/ir/ops/index.js";
import { mutatedModule, randomMatch, randomModule } from "../../src/testing/index.js";
import { combinationsFor, withEachConstant } from "../../src/tools/fuzz/all-values.js";
import { opcodesOf } from "../support/modules.js";

const grid = { replicaCount: 2, partitionCount: 1 };

test("there is a valid module for every opcode", () => {
  const isMade = (opcode) =>
    range(40).some((seed) => {
      const module = randomModule(seed, { only: [opcode], steps: 1, grid });
      verifyModule(module);
      return opcodesOf(module).includes(opcode);
    });
  expect(OPCODES.filter((opcode) => !isMade(opcode))).toEqual(["unknown"]);
});

test("random modules run, and a seed settles them", () => {
  for (const seed of range(20)) {
    const module = randomModule(seed, { grid, steps: 15 });
    expect(evaluateOnDevices(module, [randomArguments(module, 0), randomArguments(module, 1)])).toHaveLength(2);
    expect(printModule(randomModule(seed, { grid, steps: 15 }))).toBe(printModule(module));
  }
});

test("the modules of a pattern have every type, ranks to 4, empty and unit dimensions, and layouts", () => {
  const pattern = op("maximum", op("maximum", "x", "y"), "x");
  const roots = range(600).map((seed) => randomMatch(seed, pattern).entry.root);
  const matches = roots.flatMap((root) => pattern.capturesOf(root) ?? []);
  expect(matches.length).toBeGreaterThan(500);
  expect(new Set(roots.map(({ type }) => type))).toEqual(new Set(ELEMENT_TYPES));
  expect([...new Set(roots.map(({ dims }) => dims.length))]).toEqual(expect.arrayContaining(range(5)));
  expect(roots.flatMap(({ dims }) => dims)).toEqual(expect.arrayContaining([0, 1]));
  expect(matches.some(({ x }) => x.shape.layout)).toBe(true);
  expect(matches.some(({ x, y }) => x === y)).toBe(true);
});

test("a mutation is valid, differs, and leaves the original", () => {
  const module = randomModule(3, { steps: 6 });
  const text = printModule(module);
  const mutants = range(60).map((seed) => printModule(mutatedModule(seed, module)));
  for (const mutant of mutants) verifyModule(parseModule(mutant));
  expect(new Set(mutants).size).toBeGreaterThan(45);
  expect(printModule(module)).toBe(text);
});

test("an unknown opcode is refused by name", () => {
  expect(() => randomModule(0, { favouring: ["transpos"] })).toThrow('did you mean "transpose"?');
});

test("all values are every combination of the inputs, and every value of a constant", () => {
  const module = parseModule(`x = s8[] parameter(0)  y = u4[] parameter(1)  c = s8[] constant(3)
    w = s8[] convert(y)  ROOT r = s8[] clamp(c, x, w)`);
  const [xs, ys] = combinationsFor(module).map(valuesOf);
  expect(new Set(xs.map((x, i) => `${x} ${ys[i]}`)).size).toBe(256 * 16);
  const constants = Array.from(
    withEachConstant(module),
    ({ entry }) => valuesOf(entry.root.operands[0].attrs.literal)[0],
  );
  expect(constants.sort((a, b) => a - b)).toEqual(range(-128, 128));
});

test("a mutation changes no type that text would take from an operand", () => {
  const module = parseModule("x = f32[2] parameter(0)\n t = token[] after-all()\n r = f32[2] add-dependency(x, t)");
  const mutants = range(100).map((seed) => printModule(mutatedModule(seed, module)));
  for (const mutant of mutants) expect(() => verifyModule(parseModule(mutant))).not.toThrow();
});
