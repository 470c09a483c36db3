import { resolve } from "node:path";
import { expect, test } from "vitest";
import { hloOpt, scratch } from "./harness.js";

const MASKED = [resolve("test/tools/fixtures/masked-nan.hlo"), "--arg={0, 0.5, 0.5}"];
const REAL = [resolve("test/tools/fixtures/masked-then-real-nan.hlo"), "--arg={0, 0.5, 0.5}", "--arg={1, -1, 2}"];
const run = (...args) => hloOpt(["run", ...args]);

test("masked NaNs are counted in a line, and the status is 0", () => {
  expect(run("--find-nan", ...MASKED)).toEqual({
    status: 0,
    stdout: "f32[] 0\n",
    stderr:
      "No instruction makes a NaN that reaches a result.\n" +
      "Masked before any result: 2 NaNs, made by %mul.2 (zoo.py:15), %mul.3 (zoo.py:15).\n",
  });
});

test("the NaN that matters is reported with its path", () => {
  const { status, stdout } = run(...REAL, "--find-nan");
  expect(status).toBe(1);
  expect(stdout).toMatch(
    /%sqrt.3 in %main.11 makes a NaN\n[^]*path: +%reduce_sum.39 .*gen.py:41.*\n +%add.7 .*\n +reaches: +result = nan\n/,
  );
  expect(stdout).toContain("Masked before any result: 1 NaN, made by %mul.1 (gen.py:39).");
});

test("--json has all of it", () => {
  expect(JSON.parse(run(...REAL, "--find-nan", "--json").stdout)).toMatchObject({
    finding: {
      name: "sqrt.3",
      route: [{ name: "reduce_sum.39" }, { name: "add.7" }],
      reaches: { path: [], index: [] },
    },
    others: [],
    masked: [{ name: "mul.1", count: 1 }],
    isPartlyCompiled: false,
  });
});

test("a result goes by the name that a saved call gives it", () => {
  const { stderr } = run("test/formats/fixtures/saved-call-1.npz", "--find-nan", "--arg={1, nan}", "--arg={0, 7}");
  expect(stderr).toMatch(/reaches: +\S*twice\S*\[1\] = nan/);
});

test.each([
  ["--find-nan=first", /%mul.1 in %main.11 makes a NaN/],
  ["--find-inf=first", /%log.1 in %main.11 makes an infinity/],
])("%s stops at a masked one", (flag, report) => {
  expect(run(flag, ...REAL)).toMatchObject({ status: 1, stdout: expect.stringMatching(report) });
});

test.each([
  [["--find-nan=all"], '--find-nan takes first, true or false, not "all"'],
  [["--find-nan=first", "--find-inf"], "give =first to both or to neither"],
  [["--find-nan=first", "--profile"], "cannot be used with"],
])("%s is refused", (flags, message) => {
  expect(run(...REAL, ...flags)).toMatchObject({ status: 2, stderr: expect.stringContaining(message) });
});

const LONG = `HloModule m
  test { s = (s32[], f32[]) parameter(0)\n i = s32[] get-tuple-element(s), index=0
    ROOT go = pred[] compare(i, s32[] constant(10000000)), direction=LT }
  body { s = (s32[], f32[]) parameter(0)\n i = s32[] get-tuple-element(s), index=0\n x = f32[] get-tuple-element(s), index=1
    less = f32[] subtract(x, f32[] constant(1))\n root = f32[] sqrt(less)
    ROOT t = (s32[], f32[]) tuple(s32[] add(i, s32[] constant(1)), f32[] add(less, f32[] subtract(root, root))) }
  ENTRY e { ROOT w = (s32[], f32[]) while((s32[], f32[]) tuple(s32[] constant(0), f32[] parameter(0))), condition=test, body=body }`;

test("a long run is compiled, and says what that left uncounted", () => {
  const { run } = scratch({ "m.hlo": LONG });
  const uncounted = expect.stringContaining("Masked ones were not counted where the run was compiled");
  expect(run("run", "m.hlo", "--find-nan", "--arg=10000001")).toMatchObject({ status: 0, stderr: uncounted });
  const { status, stdout } = run("run", "m.hlo", "--find-nan", "--arg=7654321");
  expect([status, stdout]).toEqual([1, uncounted]);
  expect(stdout).toMatch(/%root in %body makes a NaN[^]*iteration 7654321 [^]*through its iterations \d+ to 9999999/);
});

/** The engine sums in f32 and overflows, where the interpreter sums in f64. A `width` of hundreds makes the module large. */
const overflowOnEngine = (width) => `HloModule m
  sum { a = f32[] parameter(0)\n b = f32[] parameter(1)\n ROOT c = f32[] add(a, b) }
  ENTRY e { x = f32[3] parameter(0)\n y = f32[] parameter(1)\n zero = f32[] constant(0)
    s = f32[] reduce(x, zero), dimensions={0}, to_apply=sum\n wide = f32[${width},${width}] broadcast(zero), dimensions={}
    square = f32[${width},${width}] dot(wide, wide), lhs_contracting_dims={1}, rhs_contracting_dims={0}
    ROOT r = (f32[], f32[], f32[${width},${width}]) tuple(f32[] subtract(s, s), y, square) }`;

test.each([
  ["in a small module", 1, "0"],
  ["in a large module", 500, "0"],
  ["beside an argument's", 500, "nan"],
])("a NaN that only the engine makes is a failure, %s", (_, width, y) => {
  const { run } = scratch({ "m.hlo": overflowOnEngine(width) });
  const find = (x, ...flags) => run("run", "m.hlo", `--arg=${x}`, `--arg=${y}`, "--find-nan", ...flags);
  expect(find("{3e38, 3e38, -3e38}")).toEqual({
    status: 1,
    stdout: "",
    stderr: expect.stringMatching(/error: the wasm engine gives a NaN where the search.* --against=interp/),
  });
  expect(JSON.parse(find("{3e38, 3e38, -3e38}", "--json").stdout)).toMatchObject({ finding: null, untraced: "engine" });
  expect(find("{1, 2, 3}").status).toBe(0);
});

test("an infinity without a line of its own goes by that of its call", () => {
  const { run } = scratch({
    "m.hlo": `HloModule m\n inverse { x = f32[] parameter(0)\n ROOT q = f32[] divide(f32[] constant(1), x) }
      ENTRY e { x = f32[] parameter(0)\n y = f32[] call(x), to_apply=inverse, metadata={source_file="a.py" source_line=7}
        ROOT r = f32[] multiply(x, y) }`,
  });
  expect(run("run", "m.hlo", "--find-nan", "--arg=0").stdout).toMatch(
    /element: +%r = nan\n[^]*infinity: +%q = inf, made by divide, at a.py:7\n/,
  );
});
