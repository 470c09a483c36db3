import { spawnSync } from "node:child_process";
import { resolve } from "node:path";
import { expect, test } from "vitest";
import { BIN, scratch } from "../cli/harness.js";
import { hasJax, PYTHON } from "../support/jax.js";

test.skipIf(!hasJax)("the Python package passes its tests, and what it saves runs", () => {
  const { folder, run } = scratch();
  const env = { ...process.env, HLO_OPT: BIN, PYTHONPATH: resolve("python") };
  const script = resolve("test/xla/python_package.py");
  const { stderr } = spawnSync(PYTHON, ["-B", script], { cwd: folder, env, encoding: "utf8" });
  expect(stderr).toMatch(/Ran [1-9].*\n\nOK/);
  expect(run("run", "step.npz")).toMatchObject({ status: 0, stdout: expect.stringContaining("result['params']['w']") });
  expect(run("run", "static.npz")).toMatchObject({ status: 0, stdout: expect.stringContaining("0 of 2") });
});
