// Written as StableHLO and read again, a module gives the same results.
import { describe, expect, test } from "vitest";
import { evaluateOnDevices, parseModule, printModule, verifyModule } from "../../src/index.js";
import { readStablehlo } from "../../src/formats/stablehlo/read/index.js";
import { writeStablehlo } from "../../src/formats/stablehlo/write/index.js";
import { compareLiterals } from "../../src/interp/compare.js";
import { randomLiteral } from "../../src/interp/random-literal.js";
import { deviceCount } from "../../src/ir/groups.js";
import { arraysOf, tupleLiteral } from "../../src/ir/literal.js";
import { range } from "../../src/ir/lists.js";
import { randomModule } from "../../src/testing/index.js";
import { faultsOver, runsOr, seedsFor } from "../support/tally.js";
import { ON_ONE_DEVICE, ON_THREE_REPLICAS, textOf } from "./unspelled.js";

/** Only HLO fixes how results nest. */
function arraysFrom(module, args) {
  return tupleLiteral(evaluateOnDevices(module, args).flatMap(arraysOf));
}

function expectSameResults(module) {
  verifyModule(module);
  const again = readStablehlo(writeStablehlo(module));
  verifyModule(again);
  const args = range(deviceCount(module.header)).map((device) =>
    module.entry.parameters.map(({ shape }, i) => randomLiteral(shape, device, i)),
  );
  const comparison = compareLiterals(arraysFrom(again, args), arraysFrom(module, args));
  expect(comparison.difference?.message).toBeUndefined();
  expect(comparison.count).toBeGreaterThan(0);
}

describe("what StableHLO has no op for", () => {
  test.each(Object.entries(ON_ONE_DEVICE))("%s", (_, body) => expectSameResults(parseModule(textOf(body))));
  test.each(Object.entries(ON_THREE_REPLICAS))("%s", (_, body) => expectSameResults(parseModule(textOf(body, 3))));
});

test.each([
  ["on one device", {}],
  ["on four devices", { grid: { replicaCount: 2, partitionCount: 2 } }],
])("random modules %s", { timeout: 0 }, (_, settings) => {
  // Which draw of `rng` gets which numbers is not part of a module's meaning, nor where a scaled dot rounds.
  const without = ["rng", "scaled-dot"];
  const roundTrip = (seed) => expectSameResults(randomModule(seed, { ...settings, without }));
  expect(faultsOver(seedsFor(runsOr(25)), roundTrip)).toEqual([]);
});

test.each([
  ["f32[2,3]{0,1:T(2,2)(2,1)S(5)}", "f32[2,3]{1,0:T(4,4)}"],
  ["f32[2,3]{0,1:T(*,2)}", "f32[2,3]{0,1}", "f32[2,3]{0,1}"],
])("the entry keeps the layouts %s and %s", (parameter, result, kept = parameter) => {
  const signature = (first) => `{(${first}, (f32[2,3]{0,1}, s32[]))->(${result}, s32[])}`;
  const module = parseModule(`HloModule m, entry_computation_layout=${signature(parameter)}
    ENTRY e {
      a = f32[2,3] parameter(0)
      b = (f32[2,3], s32[]) parameter(1)
      ROOT t = (f32[2,3], s32[]) tuple(a, s32[] constant(1))
    }`);
  expect(printModule(readStablehlo(writeStablehlo(module)))).toContain(signature(kept));
});
