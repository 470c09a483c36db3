// Partitions random modules under random shardings, and compares the devices' results with those of one device.
import { expect, test } from "vitest";
import { parseModule, printModule, verifyModule } from "../../../src/index.js";
import { randomModule } from "../../../src/testing/index.js";
import { opcodesOf } from "../../support/modules.js";
import { expectAtLeast, faultsOver, runsOr, seedsFor, Tally } from "../../support/tally.js";
import { WRAPPERS } from "../random-ingredients.js";
import { withRandomShardings } from "./random-shardings.js";

const SIZES = [1, 2, 3, 4, 4, 5, 6, 8, 9, 12];
const MOVES = ["all-gather", "all-to-all", "collective-permute"];
const SUMS = ["all-reduce", "reduce-scatter"];

test.each([
  ["any ops", {}, [...MOVES, ...SUMS]],
  ["sums", { favouring: ["dot", "reduce"] }, SUMS],
  ["windows", { favouring: ["convolution", "reduce-window", "select-and-scatter"] }, ["collective-permute"]],
  ["movement", { favouring: ["slice", "pad", "reverse", "reshape", "concatenate"] }, MOVES],
  ["indexing", { favouring: ["gather", "scatter", "dynamic-slice", "dynamic-update-slice"] }, ["all-reduce"]],
  ["control", { favouring: ["while", "conditional", "call", "rng-bit-generator", "outfeed"] }, MOVES],
])("%s give the same results on many devices", { timeout: 0 }, (_, ingredients, collectives) => {
  const tally = new Tally();
  const seen = new Set();
  const faults = faultsOver(seedsFor(runsOr(25)), (seed) => {
    const types = seed % 2 ? ["s32", "s32", "u8", "s64", "pred"] : undefined;
    const options = { smooth: true, steps: 12, sizes: SIZES, types, without: WRAPPERS, ...ingredients };
    const module = withRandomShardings(randomModule(seed, options), seed);
    tally.check(module, "spmd-partitioning", { seed });
    verifyModule(parseModule(printModule(module)));
    for (const opcode of opcodesOf(module)) seen.add(opcode);
  });
  expect(faults).toEqual([]);
  expectAtLeast(tally, { changed: 0.9, compared: 0.8 });
  expect([...seen]).toEqual(expect.arrayContaining(collectives));
});
