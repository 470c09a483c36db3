import { expect, test } from "vitest";
import { Builder, checkPasses, moduleStats, parseModule, printModule, runPasses } from "../../../src/index.js";
import { builderOf } from "../../../src/builder/builder.js";
import { range } from "../../../src/ir/lists.js";
import { arrayShape, isArray, isDynamic } from "../../../src/ir/shape.js";
import { randomModule } from "../../../src/testing/index.js";
import { expectAtLeast, faultsOver, runsOr, seedsFor, Tally } from "../../support/tally.js";
import { WRAPPERS } from "../random-ingredients.js";

const dot = (b, x, y, left, right) =>
  b.emit("dot", [x, y], { lhs_contracting_dims: [left], rhs_contracting_dims: [right] });

/** The gradients of a chain of `tanh(h @ w)`. */
function trainStep(layers) {
  const b = new Builder();
  const activations = [b.parameterOf(arrayShape("f32", [64, 4]))];
  const weights = range(layers).map(() => b.parameterOf(arrayShape("f32", [4, 4])));
  for (const w of weights) activations.push(b.tanh(dot(b, activations.at(-1), w, 1, 0)));
  let back = activations.at(-1);
  const gradients = range(layers)
    .reverse()
    .map((i) => {
      const slope = b.mul(back, b.sub(1, b.mul(activations[i + 1], activations[i + 1])));
      back = dot(b, slope, weights[i], 1, 1);
      return dot(b, activations[i], slope, 0, 0);
    });
  return b.build(b.tuple(gradients));
}

const peakOf = (module) => moduleStats(module).peak.bytes;

test("halves the peak of a deep network for under a third more FLOPs, and keeps every bit", () => {
  const module = trainStep(32);
  runPasses(module, "hlo-memory-scheduler");
  const before = moduleStats(module);
  const limit = Math.floor(before.peak.bytes / 2);
  const warnings = [];
  const verdicts = checkPasses(module, `rematerialization{limit=${limit}}`, { warn: (text) => warnings.push(text) });
  expect(verdicts).toMatchObject([{ status: "passed" }]);
  expect(warnings).toEqual([]);
  expect(peakOf(parseModule(printModule(module)))).toBeLessThanOrEqual(limit);
  expect(moduleStats(module).flops / before.flops).toBeLessThan(4 / 3);

  const { flops } = moduleStats(module);
  runPasses(module, "cse");
  expect(moduleStats(module).flops).toBeGreaterThan((flops + before.flops) / 2);
});

test("repeats little although the gradients of all weights come last, as JAX writes them", () => {
  const b = new Builder();
  let h = b.parameterOf(arrayShape("f32", [1024, 64]));
  const layers = range(16).map(() => {
    const layer = { input: h, w: b.parameterOf(arrayShape("f32", [64, 64])) };
    const z = dot(b, h, layer.w, 1, 0);
    const gates = [b.tanh(z), b.exp(z)];
    h = b.mul(b.mul(z, gates[0]), gates[1]);
    return { ...layer, kept: [z, ...gates] };
  });
  const gradients = layers.toReversed().map(({ input, w, kept }) => {
    const slope = kept.reduce((product, each) => b.mul(product, each), h);
    h = dot(b, slope, w, 1, 1);
    return dot(b, input, slope, 0, 0);
  });
  const module = parseModule(printModule(b.build(b.tuple(gradients.toReversed()))));
  const before = moduleStats(module);
  const limit = Math.floor(before.peak.bytes * 0.4);
  runPasses(module, `rematerialization{limit=${limit}}`);
  expect(peakOf(module)).toBeLessThanOrEqual(limit);
  expect(moduleStats(module).flops / before.flops).toBeLessThan(1.2);
});

test("repeats nothing in a module that fits", () => {
  const module = trainStep(8);
  const { instructionCount } = module;
  runPasses(module, "rematerialization{limit=1M}");
  expect(module.instructionCount).toBe(instructionCount);
});

test("leaves calls alone if inlining would only raise the peak", () => {
  const module = parseModule(`shifted {
    p = f32[1000] parameter(0)
    one = f32[] constant(1)
    ROOT padded = f32[1000] pad(p, one), padding=1_-1
  }
  ENTRY main {
    x = f32[1000] parameter(0)
    y = f32[1000] call(x), to_apply=shifted
    z = f32[1000] call(y), to_apply=shifted
    ROOT w = f32[1000] call(z), to_apply=shifted
  }`);
  const before = peakOf(module);
  runPasses(module, "rematerialization");
  expect(peakOf(module)).toBe(before);
});

test("says how near it came, and what holds the rest", () => {
  const warnings = [];
  runPasses(trainStep(8), "rematerialization{limit=1k}", { warn: (text) => warnings.push(text) });
  expect(warnings).toEqual([
    expect.stringMatching(/stays at .* over the limit of 1\.00 KiB.* results take 2\.03 KiB.*f32\[64,4\]/),
  ]);
  expect(() => runPasses(trainStep(1), "rematerialization{limit=much}")).toThrow(/a size such as/);
});

/** As a backward pass does: each array of the result is needed again, after a large one that comes of them all. */
function useResultsLate(module) {
  const b = builderOf(module.entry);
  const arrays = module.entry.root.operands.filter(({ shape }) => isArray(shape) && !isDynamic(shape));
  const sumOf = (x) => b.reduce(x, 0, range(x.dims.length), (inner, p, q) => inner.add(p, q));
  const total = (parts) => parts.reduce((sum, part) => b.add(sum, sumOf(b.convert(part, "s32"))), b.scalar("s32", 0));
  const late = total([b.broadcast(total(arrays), [500])]);
  module.entry.setRoot(total(arrays.map((array) => b.mul(b.convert(array, "s32"), late))));
  module.changeSignature({});
}

test("keeps the results of random modules, and lowers their peaks", { timeout: 0 }, () => {
  const tally = new Tally();
  let lowered = 0;
  const seeds = seedsFor(runsOr(20));
  const faults = faultsOver(seeds, (seed) => {
    // What comes out of a loop or a branch cannot be computed again.
    const without = seed % 4 ? [...WRAPPERS, "while", "conditional", "call", "tuple"] : WRAPPERS;
    const module = randomModule(seed, { steps: 40, sizes: [4, 5, 6], types: ["f32", "s32"], without });
    useResultsLate(module);
    runPasses(module, "call-inliner,hlo-memory-scheduler");
    const before = peakOf(module);
    tally.check(module, "rematerialization", { seed });
    expect(peakOf(module)).toBeLessThanOrEqual(before);
    if (peakOf(module) < before) lowered++;
  });
  expect(faults).toEqual([]);
  expectAtLeast(tally, { changed: 1 / 4, compared: 1 / 4 });
  expect(lowered).toBeGreaterThanOrEqual(seeds.length / 4);
});
