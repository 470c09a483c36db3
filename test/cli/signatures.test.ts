import { resolve } from "node:path";
import { describe, expect, test } from "vitest";
import { literalOf, writeNpz } from "../../src/index.js";
import { scratch } from "./harness.js";

const MODULE = `ENTRY main {
  unused = s32[] parameter(0)
  x = f32[2] parameter(1)
  y = f32[2] parameter(2)
  gap = f32[2] subtract(x, y)
  product = f32[2] multiply(x, y)
  ROOT r = (f32[2], f32[2]) tuple(gap, product)
}`;
const ALL = "drop-parameter,swap,narrow,drop-result";
const ARGS = "--arg=7 --arg={5,6} --arg={1,4}";
const PLUGIN = `--plugin=${resolve("test/cli/fixtures/signature-passes.mjs")}`;
const pair = (...values) => literalOf("f32", [2], values);

const run = (line, files = {}) => scratch({ "m.hlo": MODULE, ...files }).run(...line.split(" "), PLUGIN);

describe("the check", () => {
  test.each(["", ` ${ARGS}`])("follows each change of the signature%s", (args) => {
    const { stdout, stderr } = run(`m.hlo --passes=${ALL} --check${args}`);
    expect(stderr).toBe("check: passed; the results hold through 4 changes: 0 proved, 4 compared, 0 unchecked\n");
    expect(stdout).toContain("entry_computation_layout={(f32[2]{0}, bf16[2]{0})->f32[2]{0}}");
  });

  test("catches a wrong mapping of the given arguments", () => {
    expect(run(`m.hlo --passes=drop-parameter,wrong-arguments --check ${ARGS}`)).toMatchObject({
      status: 1,
      stderr: expect.stringContaining(
        "wrong-arguments changed a result on the given arguments: result{0}[0] is -4, expected 4",
      ),
    });
  });
});

test("the test kit follows each change, and says what is wrong with one", () => {
  const faults = {
    "wrong-result": "changed a result",
    "too-many": "the `arguments` mapping of changeSignature is wrong: the module takes 2 arguments, but got 3",
    crashing: "the `result` mapping of changeSignature crashed: TypeError",
    silent: "it must call module.changeSignature",
  };
  const files = [ALL, ...Object.keys(faults)].map((passes) => [`t/${passes}.hlo`, `// passes: ${passes}\n${MODULE}`]);
  const { stdout, stderr } = run("test t --update", Object.fromEntries(files));
  expect(stdout).toBe("4 of 7 checks failed\n");
  for (const [name, message] of Object.entries(faults)) {
    expect(stderr.split("\n").find((line) => line.includes(`${name}.hlo`))).toContain(message);
  }
});

test("a change that is not declared is named, with no check too", () => {
  expect(run("m.hlo --passes=silent").stderr).toMatch(
    /^error: pass silent changed the entry's signature .*changeSignature\n$/,
  );
});

describe("run", () => {
  const files = {
    "args.npz": writeNpz({ y: pair(1, 4), x: pair(5, 6), unused: literalOf("s32", [], [7]) }),
    "want.npz": writeNpz({ arr_0: pair(4, 2), arr_1: pair(5, 24) }),
  };

  test.each([
    ["--args=args.npz", "f32[2] {4, 2}\n"],
    [`${ARGS} --replicas=2`, "device 0: f32[2] {4, 2}\ndevice 1: f32[2] {4, 2}\n"],
    [`${ARGS} --expect=want.npz`, expect.stringMatching(/^result +f32\[2\] +0 +0 +0 of 2$/m)],
  ])("takes %s for the module as it was read", (flags, stdout) => {
    expect(run(`run m.hlo --passes=${ALL} ${flags}`, files)).toMatchObject({ status: 0, stdout });
  });

  test("draws arguments for the module as it was read", () => {
    const plain = run("run m.hlo --engine=interp");
    expect(plain.status).toBe(0);
    expect(run("run m.hlo --engine=interp --passes=drop-parameter,swap")).toEqual(plain);
  });

  test.each([
    ["--passes=drop-parameter --compare-passes=swap,drop-result", 0],
    ["--compare-passes=swap,drop-result --replicas=2", 0],
    ["--compare-passes=wrong-result", 1],
  ])("%s compares through the mappings", (flags, status) => {
    expect(run(`run m.hlo --engine=interp --atol=0 ${flags}`)).toMatchObject({
      status,
      stdout: expect.stringContaining(`${2 * status} of 2`),
    });
  });
});

test("reduce finds a wrong mapping, and no fault in a right one", () => {
  expect(run(`reduce m.hlo --passes=${ALL}`).stderr).toContain("the test does not fail");
  expect(run("reduce m.hlo --passes=wrong-result").stderr).toContain("There, wrong-result changed a result");
});
