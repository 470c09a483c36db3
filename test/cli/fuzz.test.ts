import { readdirSync, readFileSync } from "node:fs";
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { scratch } from "./harness.js";

const WRONG = ["--plugin", resolve("examples/wrong-rule.mjs")];
const IDLE = `import { definePass } from ${JSON.stringify(pathToFileURL("dist/index.js"))};
  export default definePass({ name: "idle", summary: "", run() {} });`;

test("with no tests, a wrong rule is written as a test that fails", () => {
  const { run, path } = scratch();
  const { status, stdout, stderr } = run("test", "--fuzz", "3", ...WRONG);
  expect(status).toBe(1);
  expect(stdout).toMatch(/^tidy +\d+ +\d+ +\d+ +2 of 2 +1$/m);
  const [, written] = /^wrote (.*)$/m.exec(stderr);
  expect(readFileSync(path(written), "utf8")).toContain("exponential(");
  expect(run("test", written, ...WRONG)).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("in rule split-exp"),
  });
});

test("the tests name the passes, and no file of theirs is replaced", () => {
  const own = "// passes: cse\n// unchanged\nROOT x = f32[] parameter(0)\n";
  const { run, path } = scratch({ "t/tidy-split-exp.hlo": own });
  const { stdout } = run("test", "t", "--fuzz", "3", ...WRONG);
  expect(stdout).toMatch(/^cse +\d+/m);
  expect(readdirSync(path("t")).sort()).toEqual(["tidy-split-exp-2.hlo", "tidy-split-exp.hlo"]);
  expect(readFileSync(path("t/tidy-split-exp.hlo"), "utf8")).toBe(own);
});

test("a right pass exits 0, and one that changes nothing does not", () => {
  const { run } = scratch({ "idle.mjs": IDLE });
  expect(run("test", "--fuzz", "1", "--passes", "dce", "--seed", "3")).toMatchObject({ status: 0, stderr: "" });
  const idle = run("test", "--fuzz", "0.1", "--plugin", "idle.mjs");
  expect(idle).toMatchObject({ status: 1, stderr: expect.stringContaining("could be compared") });
});

test.each([[["test"]], [["test", ".", "--seed", "1"]], [["test", "--fuzz", "soon"]]])("%j is wrong usage", (args) => {
  expect(scratch().run(...args).status).toBe(2);
});
