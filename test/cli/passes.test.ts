import { readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { describe, expect, test } from "vitest";
import { onStdin, scratch } from "./harness.js";

const WRONG_RULE = ["--plugin", resolve("examples/wrong-rule.mjs"), "--passes=tidy"];
const NEGATIONS = "ENTRY e {\n  x = f32[2] parameter(0)\n  a = f32[2] negate(x)\n  ROOT b = f32[2] negate(a)\n}";
const SPLITTABLE =
  "ENTRY e {\n x = f32[] parameter(0)\n y = f32[] parameter(1)\n d = f32[] subtract(x, y)\n ROOT r = f32[] exponential(d)\n}";
const plugin = (body) => `import { definePass } from "hlo-opt";
export default [definePass({ name: "mine", summary: "", run(module, _, context) {
${body}
} })];`;

describe("watching a pipeline", () => {
  test("-O optimizes", () => expect(onStdin(NEGATIONS, "-O").stdout).toContain("ROOT %x"));

  test("an unknown pass is pointed at, with the nearest", () => {
    const stderr = '--passes:1:5: error: INVALID_ARGUMENT: Pass dec not found. Did you mean "dce"?\ncse,dec\n    ^~~\n';
    expect(onStdin(NEGATIONS, "--passes=cse,dec")).toEqual({ status: 1, stdout: "", stderr });
  });

  test("--print-changed shows a diff of each pass that changes something, and --time-passes the rules", () => {
    const { stderr } = onStdin(NEGATIONS, ...WRONG_RULE, "--passes=cse,tidy", "--print-changed", "--time-passes");
    expect(stderr).toMatch(
      /^\/\/ \*\*\* after tidy \*\*\*\n@@[^]*\n- {2}%a = f32\[2\]\{0\} negate\(%x\)\n[^]*\n\+ {2}ROOT %x/,
    );
    expect(stderr).toMatch(/\ntidy +[\d.]+ +3 -> 1 +double-negate ×1\n/);
  });

  test("--print-after-all prints after every pass", () => {
    expect(onStdin(NEGATIONS, "--passes=cse,dce", "--print-after-all").stderr.match(/^\/\/.*|^HloModule/gm)).toEqual([
      "// *** after cse (no change) ***",
      "HloModule",
      "// *** after dce (no change) ***",
      "HloModule",
    ]);
  });
});

describe("plugins", () => {
  const runPlugin = (code, ...args) =>
    scratch({ "m.hlo": NEGATIONS, "p.mjs": code, "ranks.json": RANK_TABLE }).run(
      "m.hlo",
      "--plugin=p.mjs",
      "--passes=mine",
      ...args,
    );
  const server = (...ranks) => ({ device: ranks.map((rank_id) => ({ rank_id })) });
  const RANK_TABLE = `\ufeff${JSON.stringify({ server_list: [server("2"), server(1, 0)] })}\r\n`;

  test("the output is verified, and --verify-each names the pass", () => {
    const breaking = plugin(`module.entry.rebuild(module.entry.root, { operands: [] });`);
    expect(runPlugin(breaking)).toMatchObject({
      status: 1,
      stdout: "",
      stderr: expect.stringContaining("--verify-each"),
    });
    expect(runPlugin(breaking, "--verify-each").stderr).toMatch(/^m.hlo:4:\d+: error: after pass mine: negate %b/);
  });

  test("a crash is one line, with its place in the plugin", () => {
    expect(runPlugin(plugin("module.nothing.here;")).stderr).toMatch(
      /^error: pass mine crashed: TypeError: .*p\.mjs:3:\d+\)\n$/,
    );
    expect(runPlugin("export default 1;").stderr).toContain("the default export of p.mjs must be");
    expect(runPlugin("export default (").stderr).toMatch(/^p.mjs:1:17: error: Unexpected token/);
  });

  test("--topology reaches a pass, from sizes or from a rank table", () => {
    const showing = plugin("console.error(context.topology.sizes.join());");
    expect(runPlugin(showing, "--topology=2x3").stderr).toBe("3,3\n");
    expect(runPlugin(showing, "--topology=ranks.json").stderr).toBe("1,2\n");
  });
});

describe("--check", () => {
  test("blames the wrong rule, with the element and both values, and writes only a test that shows it", () => {
    const { run } = scratch({ "m.hlo": SPLITTABLE });
    const path = join("hlo-opt-failures", "tidy-split-exp.hlo");
    const error =
      "error: pass tidy, in rule split-exp, changed a result on the given arguments: result[] is 0, expected 1";
    const stderr = `${error}\nnote: wrote ${path}, a test that shows it\n`;
    expect(run("m.hlo", ...WRONG_RULE, "--check", "--arg=2", "--arg=2")).toEqual({ status: 1, stdout: "", stderr });
    expect(run("test", path, ...WRONG_RULE.slice(0, 2))).toMatchObject({
      status: 1,
      stderr: expect.stringContaining("split-exp"),
    });
  });

  test("on a module too large to run, writes a small test of the change", () => {
    const text =
      "x = f32[65536,65536] parameter(0)\nt = tanh(x)\nd = subtract(x, t)\ne = exponential(d)\nr = negate(e)";
    const { run, path } = scratch({ "m.hlo": text });
    expect(run("m.hlo", ...WRONG_RULE, "--check")).toMatchObject({
      status: 1,
      stderr: expect.stringContaining("%e, run alone"),
    });
    expect(readFileSync(path("hlo-opt-failures/tidy-split-exp.hlo"), "utf8")).toMatch(/ROOT %e = f32\[1,1\]/);
  });

  test("allows an inexact pass what --atol says", () => {
    const result = onStdin(SPLITTABLE, ...WRONG_RULE, "--check", "--arg=2", "--arg=2", "--atol=1.5");
    expect(result).toMatchObject({ status: 0, stderr: expect.stringContaining("check: passed") });
  });

  test("a change that cannot be compared fails, unless that is allowed", () => {
    const opaque =
      "low = f32[] constant(0)\nhigh = f32[] constant(1)\nr = f32[8] rng(low, high), distribution=rng_uniform";
    const refused = onStdin(opaque, "--passes=rng-expander", "--check");
    expect(refused).toMatchObject({ status: 1, stdout: "" });
    expect(refused.stderr).toMatch(/rng-expander is unchecked: .*random numbers.*\nerror: .*--allow-unchecked/);
    const allowed = onStdin(opaque, "--passes=rng-expander", "--check", "--allow-unchecked");
    expect(allowed).toMatchObject({ status: 0, stdout: expect.stringContaining("HloModule") });
    expect(allowed.stderr).toMatch(/check: (\d) of \1 changes? unchecked, 0 proved, 0 compared\n$/);
  });

  test("a wrong rule in a JAX program is blamed, and the program reduced to five instructions or fewer", () => {
    const { run, path } = scratch({ "gpt.hlo.gz": readFileSync("test/tools/fixtures/gpt-block-grad.hlo.gz") });
    const blamed = { status: 1, stderr: expect.stringContaining("pass tidy, in rule split-exp, changed a result") };
    expect(run("gpt.hlo.gz", ...WRONG_RULE, "--check")).toMatchObject(blamed);
    const { before, after, file } = JSON.parse(run("reduce", "gpt.hlo.gz", ...WRONG_RULE, "--json").stdout);
    expect([before, file]).toEqual([478, "gpt.reduced.hlo"]);
    expect(after).toBeLessThanOrEqual(5);
    expect(readFileSync(path(file), "utf8").match(/ = /g)).toHaveLength(after);
    expect(run(file, ...WRONG_RULE, "--check")).toMatchObject(blamed);
  });
});
