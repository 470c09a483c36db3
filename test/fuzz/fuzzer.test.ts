import { writeFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { applyRules, definePass, op, parseModule, rule } from "../../src/index.js";
import { fuzzPasses } from "../../src/testing/index.js";
import { snapshotCases } from "../../src/testing/snapshot.js";
import { ensure } from "../../src/toolkit/index.js";
import { scratch } from "../cli/harness.js";
import { PLANTED } from "./planted.js";

async function runAsTest(text, plugin) {
  const { folder, path } = scratch();
  writeFileSync(path("found.hlo"), text);
  for (const each of snapshotCases(folder, { plugins: [plugin] })) await each.run();
}

describe.each(Object.entries(PLANTED))("%s", (_, make) => {
  test("is found, and shrunk to a test that fails until it is mended", async () => {
    const [{ failures }] = await fuzzPasses("planted", { plugins: [make(true)], runs: 3000, stopsAtFailure: true });
    const [{ test: text }] = failures;
    expect(parseModule(text).instructionCount).toBeLessThanOrEqual(16);
    await expect(runAsTest(text, make(true))).rejects.toThrow(/planted|the rule r|toFixed/);
    await runAsTest(text, make(false));
  });
});

test("the same passes, mended, are not blamed", async () => {
  for (const make of Object.values(PLANTED)) {
    const [report] = await fuzzPasses("planted", { plugins: [make(false)], runs: 20 });
    expect(report.failures).toEqual([]);
  }
});

test("the rules of algsimp hold, and most fire in a short run", async () => {
  const [exact] = await fuzzPasses("algsimp{exact}", { runs: 400 });
  expect(exact.failures).toEqual([]);
  expect(exact.tried).toBe(400);
  expect(exact.compared).toBeGreaterThan(200);
  expect(exact.fired.length).toBeGreaterThan(exact.unfired.length);
  expect(exact.swept.length).toBeGreaterThan(5);
  expect([...exact.fired, ...exact.unfired]).not.toContain("log-of-exp");
});

test("a seed settles the whole run", async () => {
  const run = (seed) => fuzzPasses("algsimp", { runs: 10, seed });
  expect(await run(1)).toEqual(await run(1));
  expect(await run(1)).not.toEqual(await run(2));
});

test("a rule that cannot fire is reported, though the pass does not list its rules", async () => {
  const rules = [rule("never", op("abs", "x"), () => false), rule("twice", op("not", op("not", "x")), ({ x }) => x)];
  const plugins = [definePass({ name: "p", summary: "", run: (module) => applyRules(module, rules) })];
  const [report] = await fuzzPasses("p", { plugins, runs: 40 });
  expect(report).toMatchObject({ fired: ["twice"], unfired: ["never"], swept: ["twice"], failures: [] });
});

test("a pass may refuse a module as unsupported, and any other error is a failure", async () => {
  const refusing = (kind) => [definePass({ name: "p", summary: "", run: () => ensure(false, () => "no", kind) })];
  const [excused] = await fuzzPasses("p", { plugins: refusing("unsupported"), runs: 5 });
  expect(excused).toMatchObject({ compared: 0, failures: [] });
  const [blamed] = await fuzzPasses("p", { plugins: refusing("invalid"), runs: 5 });
  expect(blamed.failures).toMatchObject([{ message: "p crashed: no" }]);
});

test("tests are mutated, which reaches what chance does not", async () => {
  const test = parseModule(`x = f32[3] parameter(0)  n = f32[3] negate(x)
    ROOT r = f32[3] negate(n), frontend_attributes={fold="yes"}`);
  const marked = op("negate", op(["negate", "abs"], "x")).where((instr) => instr.frontendAttributes?.has("fold"));
  const rules = [rule("marked", marked, ({ x }) => x)];
  const plugins = [definePass({ name: "p", summary: "", run: (module) => applyRules(module, rules) })];
  const [alone] = await fuzzPasses("p", { plugins, runs: 30 });
  expect(alone.unfired).toEqual(["marked"]);
  const [seeded] = await fuzzPasses("p", { plugins, tests: [test], runs: 100 });
  expect(seeded.fired).toEqual(["marked"]);
});
