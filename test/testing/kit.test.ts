import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { applyRules, definePass, op, parseModule, rule } from "../../src/index.js";
import { expectMatch } from "../../src/testing/index.js";
import { scratch } from "../cli/harness.js";
import { faultsIn } from "./harness.js";

const doubleNegate = rule("double-negate", op("negate", op("negate", "x")), ({ x }) => x);
const dropAbs = rule("drop-abs", op("abs", "x"), ({ x }) => x);
const negations = "x = f32[8] parameter(0)\na = negate(x)\nb = negate(a)\n";

function suite(files, rules = [doubleNegate]) {
  const { folder } = scratch(files);
  const mine = definePass({ name: "mine", summary: "", rules, run: ({ entry }) => applyRules(entry, rules) });
  const failures = async (options) =>
    (await faultsIn(folder, { plugins: [mine], ...options })).map(({ message }) => message);
  return { folder, failures };
}

test("a file that cannot be read fails once", async () => {
  const { failures } = suite({ "good.hlo": `// passes: mine\n${negations}`, "bad.hlo": negations });
  expect(await failures({ update: true })).toEqual([expect.stringContaining("the file needs a comment")]);
});

test("a snapshot is missing until it is written, and then must match", async () => {
  const { folder, failures } = suite({ "a.hlo": `// passes: mine\n// fires: double-negate\n${negations}` });
  expect(await failures()).toEqual([expect.stringContaining("there is no snapshot")]);
  expect([await failures({ update: true }), await failures()]).toEqual([[], []]);
  const path = join(folder, "a.snap");
  writeFileSync(path, readFileSync(path, "utf8").replace("ROOT %x", "ROOT %y"));
  expect((await failures())[0]).toMatch(/^- {2}ROOT %y.*\n\+ {2}ROOT %x/m);
});

test("files saved on Windows work", async () => {
  const { folder, failures } = suite({ "a.hlo": `\ufeff// passes: mine\n${negations}`.replaceAll("\n", "\r\n") });
  await failures({ update: true });
  const path = join(folder, "a.snap");
  writeFileSync(path, readFileSync(path, "utf8").replaceAll("\n", "\r\n"));
  expect(await failures()).toEqual([]);
});

test("an orphaned snapshot fails, and updating deletes it", async () => {
  const { folder, failures } = suite(
    { "a.hlo": "// passes: mine\n// unchanged\nx = f32[] parameter(0)", "gone.snap": "" },
    [],
  );
  expect(await failures()).toEqual([expect.stringContaining("no test owns gone.snap")]);
  await failures({ update: true });
  expect(readdirSync(folder)).toEqual(["a.hlo"]);
});

test.each([
  ["a wrong value", "// passes: mine\nx = f32[8] parameter(0)\na = abs(x)", /in rule drop-abs, changed a result/],
  ["a change where none may be", `// passes: mine\n// unchanged\n${negations}`, /mine changed the module/],
  ["no change where one should be", "// passes: mine\nx = f32[] parameter(0)", /changed nothing/],
  ["a rule that is named but silent", `// passes: mine\n// fires: drop-abs\n${negations}`, /drop-abs did not fire/],
  ["a rule that no test fires", `// passes: mine\n${negations}`, /no test fires drop-abs/],
  [
    "a change that cannot be compared",
    "// passes: rng-expander\nx = f32[] parameter(0)\nr = f32[8] rng(x, f32[] constant(9)), distribution=rng_uniform",
    /unchecked/,
  ],
  ["a misspelt directive", `// passes: mine\n// unchanegd\n${negations}`, /did you mean "unchanged"/],
])("updating does not waive %s", async (_, text, message) => {
  expect((await suite({ "a.hlo": text }, [doubleNegate, dropAbs]).failures({ update: true })).join("\n")).toMatch(
    message,
  );
});

test("a mismatch shows the pattern, the graph and the instruction at fault", () => {
  const { root } = parseModule("x = f32[] parameter(0)  a = abs(x)  s = subtract(x, a)").entry;
  expect(expectMatch(root, op("subtract", "v", op("abs", "v"))).v.name).toBe("x");
  expect(() => expectMatch(root, op("subtract", "v", op("negate", "v")))).toThrow(
    "expected subtract(v, negate(v))\n     got subtract(%x, abs(%x))\n%a = f32[] abs(%x)\n  is abs, not negate",
  );
});
