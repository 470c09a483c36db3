import { readFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { dumpsOf, ofX, snapshotOf } from "../support/dumps.js";
import { scratch } from "./harness.js";

const inFolder = (files) =>
  scratch(Object.fromEntries(Object.entries(files).map(([name, content]) => [`dump/${name}`, content])));
const bisect = (files, ...flags) => inFolder(files).run("bisect", "dump", ...flags);

const SUM = ofX("f32[4] add(x, x)");
const DOUBLE = ofX("f32[4] multiply(x, two)", "two = f32[4] constant({2, 2, 2, 2})");
const SQUARE = ofX("f32[4] multiply(x, x)");
const RIGHT = dumpsOf(SUM, [["algsimp", DOUBLE]]);
const BOTH = { ...RIGHT, ...dumpsOf(SUM, [["cse", SQUARE]], { title: "module_0007.jit_g" }) };

test("a wrong pass is named, with the error, the files and what it changed", async () => {
  const files = { ...dumpsOf(SUM, [["algsimp", SQUARE]]), ...(await snapshotOf(SQUARE, [[0, 2, 3, 2]])) };
  const { status, stdout } = bisect(files);
  expect(status).toBe(1);
  expect(stdout).toMatchInlineSnapshot(`
    "== module_0000.jit_f
    4 dumps, run on the arguments in module_0000.jit_f.snapshot.-17.pb
    algsimp changes the result.
      result[2] is 9, expected 6
      1 of 4 in this f32[4] are out of tolerance; max abs error 3, max rel error 0.5
      last good: dump/module_0000.jit_f.before_optimizations.txt
      first bad: dump/module_0000.jit_f.0001.simplification.after_algsimp.before_pipeline-end.txt

    Changed where the values first differ:
      - %y = f32[4]{0} add(%x, %x)
      + %y = f32[4]{0} multiply(%x, %x)
    "
  `);
});

test("a snapshot's result clears or blames code generation, unless flags give other arguments", async () => {
  const withResult = async (result, ...flags) =>
    bisect({ ...RIGHT, ...(await snapshotOf(DOUBLE, [[1, 2, 3, 4]], result)) }, ...flags);
  const saying = (status, words) => ({ status, stdout: expect.stringContaining(words) });
  expect(await withResult([2, 4, 6, 8])).toMatchObject(saying(0, "and is the snapshot's"));
  expect(await withResult([2, 4, 6, 9])).toMatchObject(saying(1, "Code generation is to blame"));
  expect(await withResult([2, 4, 6, 9], "--arg={1, 1, 1, 1}")).toMatchObject(saying(0, "generation is not checked"));
});

test("passes that only round and dumps that cannot run are listed apart", () => {
  const passes = {
    algsimp: DOUBLE.replace("{2,", "{2.00001,"),
    rewriter: ofX('f32[4] custom-call(x), custom_call_target="mystery"'),
  };
  const files = dumpsOf(SUM, Object.entries(passes));
  const { status, stdout, stderr } = bisect(files);
  expect(stdout).toMatch(/only rounds differently.*\nalgsimp /);
  expect(stdout).toMatch(/Skipped 1 dump that could not run \(rewriter\):\n.*mystery/);
  expect({ status, stderr }).toEqual({ status: 1, stderr: expect.stringContaining("--allow-unchecked") });
  expect(bisect(files, "--allow-unchecked").status).toBe(0);
});

test("an abort is told of, even with --allow-unchecked, and the dumps may be compressed", () => {
  const files = Object.entries(dumpsOf(SUM, [["cse", DOUBLE]], { next: "algsimp" }));
  const packed = Object.fromEntries(files.map(([name, text]) => [`${name}.gz`, gzipSync(text)]));
  const { status, stdout } = bisect(packed, "--allow-unchecked");
  expect(status).toBe(1);
  expect(stdout).toContain("XLA may have aborted in algsimp");
  expect(stdout).not.toContain("Skipped");
});

test("every module is bisected, or the one that --module picks", () => {
  const { status, stdout } = bisect(BOTH, "--allow-unchecked");
  expect(status).toBe(1);
  expect(stdout).toContain("1 of 2 modules passed.\nmodule_0007.jit_g: cse changes the result\n");
  expect(bisect(BOTH, "--module=jit_f").status).toBe(0);
  expect(JSON.parse(bisect(BOTH, "--module=7", "--json").stdout)).toMatchObject([
    { module: "module_0007.jit_g", verdict: "wrong-pass", blamed: [{ pass: "cse" }] },
  ]);
});

test("--stats names the pass in which memory rises most", () => {
  const wide = ofX("f32[256,4] broadcast(x), dimensions={1}");
  const { status, stdout } = bisect(dumpsOf(SUM, Object.entries({ algsimp: DOUBLE, expander: wide })), "--stats");
  expect(status).toBe(0);
  expect(stdout).toMatchInlineSnapshot(`
    "== module_0000.jit_f
    after     instructions  FLOPs  peak memory
    input                2      4         32 B
    algsimp              3      4         48 B      +16 B
    expander             2      0     4.02 KiB  +3.97 KiB

    Peak memory rises most in expander, by 3.97 KiB. The largest besides the arguments, in module_0000.jit_f.0002.simplification.after_expander.before_pipeline-end.txt:
      %y  4.00 KiB  f32[256,4]  broadcast
    "
  `);
});

test("another command lists the modules of a folder", () => {
  const { status, stderr } = inFolder(BOTH).run("stats", "dump");
  expect(status).toBe(1);
  expect(stderr).toContain("give the folder to bisect or view");
  expect(stderr.match(/module \d+ \(\w+\): \d+ dumps/g)).toEqual([
    "module 0 (jit_f): 4 dumps",
    "module 7 (jit_g): 4 dumps",
  ]);
});

test("view steps through the sound dumps of one module", () => {
  const passes = { broken: ofX("f32[5] add(x, x)"), cse: SQUARE };
  const { run, path } = inFolder({ ...RIGHT, ...dumpsOf(SUM, Object.entries(passes), { title: "module_0007.jit_g" }) });
  expect(run("view", "dump", "-o", "page.html").stderr).toContain("--module picks one");
  const { status, stderr } = run("view", "dump", "--module=jit_g", "-o", "page.html");
  expect({ status, stderr }).toEqual({ status: 0, stderr: expect.stringMatching(/after_broken.* is left out/) });
  const steps = readFileSync(path("page.html"), "utf8").matchAll(/\{"title":"(\w+)"/g);
  expect(Array.from(steps, ([, title]) => title)).toEqual(["input", "cse"]);
});

test.each([
  ["cannot read dump: no such file", {}, []],
  ["no dumps of XLA's", { "notes.txt": "" }, []],
  ["XLA needs --xla_dump_hlo_as_text", { "module_0000.jit_f.snapshot.1.pb": "" }, []],
  ['there is no module jit_ff; did you mean "jit_f"', BOTH, ["--module=jit_ff"]],
  ["--module picks one", BOTH, ["--arg={1, 2, 3, 4}"]],
  ["made-up constants", RIGHT, ["--fill-elided"]],
])("bad input: %s", (message, files, flags) => {
  const { status, stdout, stderr } = bisect(files, ...flags);
  expect(status).toBeGreaterThan(0);
  expect(stdout).toBe("");
  expect(stderr).toContain(message);
});
