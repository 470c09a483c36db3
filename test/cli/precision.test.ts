import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { example } from "../support/modules.js";
import { scratch } from "./harness.js";

const FILES = { "loss.hlo": example("bf16-loss") };

describe("precision", () => {
  test("prints the lines to change, and the pipeline that writes the same module", () => {
    const { run, path } = scratch(FILES);
    const { status, stdout } = run("precision", "loss.hlo", "--max-error=0.02", "-o", "fixed.hlo");
    expect([status, stdout]).toEqual([0, expect.stringMatching(/bf16-loss.py:9 in norm[^]*of the FLOPs/)]);
    const [, pipeline] = /--passes '(.*)'/.exec(stdout);
    expect(run("loss.hlo", "--passes", pipeline).stdout.trim()).toBe(readFileSync(path("fixed.hlo"), "utf8").trim());
  });

  test("says that the arguments are seeded, and how to get source lines", () => {
    const { run } = scratch({ "m.hlo": example("cancellation") });
    expect(run("precision", "m.hlo", "--max-error=0.005")).toMatchObject({
      status: 0,
      stdout: expect.stringContaining("debug_info=True"),
      stderr: expect.stringContaining("the arguments are random"),
    });
  });

  test("gives JSON", () => {
    const facts = JSON.parse(scratch(FILES).run("precision", "loss.hlo", "--max-error=0.02", "--json").stdout);
    expect(facts).toMatchObject({ type: "f32", lines: [{ line: 8 }, { line: 9 }], runs: expect.any(Number) });
  });

  test.each([
    [["--max-error=1e-5"], 1, "result is bf16"],
    [["--max-error=0.1", "--outputs=0,1"], 1, "there is no output 1"],
    [["--max-error=0.1", "--lower=f32"], 1, "wider than f32"],
    [["--max-error=0"], 2, "above 0"],
    [[], 2, "--max-error"],
  ])("%j fails, and writes nothing", (flags, status, message) => {
    const { run, path } = scratch(FILES);
    expect(run("precision", "loss.hlo", "-o", "out.hlo", ...flags)).toMatchObject({
      status,
      stderr: expect.stringContaining(message),
    });
    expect(() => readFileSync(path("out.hlo"))).toThrow("ENOENT");
  });
});

test.each(["wasm", "interp"])("--precision-report on %s ranks the variance first", (engine) => {
  const { stdout } = scratch(FILES).run("run", "loss.hlo", "--precision-report", `--engine=${engine}`);
  expect(stdout).toMatch(/error alone +line\n +9\d% .*bf16-loss.py:9 in norm/);
});

describe("excess precision", () => {
  // 19 * 19 = 361 is 360 in bf16, and 360 - 19 = 341 is 340.
  const text = `x = bf16[] parameter(0)\n m = bf16[] multiply(x, x)\n s = bf16[] subtract(m, x)\n ROOT c = f32[] convert(s)`;
  const run = (want, ...flags) =>
    scratch({ "m.hlo": text, "want.txt": `f32[] ${want}` }).run(
      "run",
      "m.hlo",
      "--arg=19",
      "--expect=want.txt",
      "--atol=0",
      ...flags,
    );

  test("--xla_allow_excess_precision skips the rounding before a convert, as XLA:CPU does", () => {
    expect(run(340).status).toBe(0);
    expect(run(341, "--xla_allow_excess_precision").status).toBe(0);
    expect(run(340, "--xla_allow_excess_precision=false").status).toBe(0);
  });

  test.each([
    [341, "matches with --xla_allow_excess_precision"],
    [342, "matches with --passes 'element_type_converter{keep}'"],
    [343, "does not explain it"],
  ])("a miss of %d is told: %s", (want, message) => {
    expect(run(want)).toMatchObject({ status: 1, stderr: expect.stringContaining(message) });
  });
});
