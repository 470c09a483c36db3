import { expect, test } from "vitest";
import { scratch } from "./harness.js";

const MODULE = "x = bf16[2] parameter(0)\nROOT y = logistic(x)\n";
const BACKEND = '{\r\n  "ops": ["elementwise", "broadcast"],\r\n  "except": "logistic"\r\n}\r\n';

test("a pass takes options from a JSON file, and others beside it", () => {
  const { run } = scratch({ "m.hlo": MODULE, "my backend.json": `\uFEFF${BACKEND}` });
  const fromFile = run("m.hlo", "--passes", "legalize{@my backend.json,types=f32}");
  expect(fromFile.stdout).toContain("exponential");
  expect(fromFile).toEqual(run("m.hlo", "--passes", "legalize{ops=elementwise+broadcast,except=logistic,types=f32}"));
});

test.each([
  [undefined, "no such file"],
  ["{ops}", "not JSON"],
  ['["add"]', "expected an object of options"],
  ['{"ops": []}', '"ops" must be a word'],
  ['{"ops": "add},dce{"}', '"ops" must be a word'],
])("the file %s is refused by name", (content, message) => {
  const { run } = scratch({ "m.hlo": MODULE, ...(content && { "b.json": content }) });
  const { status, stderr } = run("m.hlo", "--passes", "legalize{@b.json}");
  expect([status, stderr]).toEqual([1, expect.stringContaining(`b.json: error: ${message}`)]);
});
