import { expect, test } from "vitest";
import { applyRules, definePass, op, parseLiteral, parseModule, rule } from "../../src/index.js";
import { snapshotCases } from "../../src/testing/snapshot.js";
import { reproducerOf } from "../../src/tools/reduce/reproducer.js";
import { scratch } from "../cli/harness.js";

const rules = [
  rule("r", op("popcnt", op("not", "x")), ({ x }, b) =>
    b.select(b.eq(b.mul(x, 3), 3 * 1234), 0, b.sub(32, b("popcnt", [x]))),
  ),
];
const plugins = [definePass({ name: "p", summary: "", run: (module) => applyRules(module, rules) })];
const TEXT = `a = s32[6] parameter(0)  b = s32[6] parameter(1)  x = add(a, b)  n = not(x)  c = popcnt(n)  ROOT r = negate(c)`;

const run = (text) => snapshotCases(scratch({ "t.hlo": text }).folder, { plugins })[0].run();

test("a failure that only the given arguments show keeps them, through cuts", async () => {
  const args = ["s32[6] {1, 2, 1200, 4, 5, 6}", "s32[6] {0, 0, 34, 0, 0, 0}"].map((text) => parseLiteral(text));
  const text = await reproducerOf(parseModule(TEXT), "cse, p", { plugins, args });
  expect(text).toContain("// arg: s32[3] {1, 2, 1234}\n");
  expect(text).not.toMatch(/add|negate/);
  await expect(run(text)).rejects.toThrow("p, in rule r, changed a result");
});

test("a failure that does not come again keeps its test", async () => {
  let runs = 0;
  const flaky = definePass({
    name: "flaky",
    summary: "",
    run() {
      if (runs++ === 0) throw new Error("once");
    },
  });
  expect(await reproducerOf(parseModule(TEXT), "flaky", { plugins: [flaky] })).toContain("flaky crashed");
});

test("there is no test of a failure that does not happen", async () => {
  expect(await reproducerOf(parseModule(TEXT), "cse", { plugins })).toBeUndefined();
});

test.each([
  ["// arg: s32[6] {1, 2, 3, 4, 5, 6}", 'the module takes 2 arguments, but "// arg:" gives 1'],
  ["// seed: soon", 'seed must be a whole number, not "soon"'],
])("%s is refused", async (line, message) => {
  await expect(run(`// passes: p\n// reproducer\n${line}\n${TEXT}`)).rejects.toThrow(message);
});
