import { readFileSync } from "node:fs";
import { unzipSync, zipSync } from "fflate";
import { expect, test } from "vitest";
import { writeNpy } from "../../src/formats/npy.js";
import { literalOf, readNpz } from "../../src/index.js";
import { hasJax } from "../support/jax.js";
import { scratch } from "./harness.js";

const SAVED = readFileSync("test/formats/fixtures/saved-call-1.npz");
const withMember = (name, array) => zipSync({ ...unzipSync(SAVED), [`${name}.npy`]: writeNpy(array) }, { level: 0 });

test("a saved call runs on its arguments, and its outputs have their names", () => {
  const { run, path } = scratch({ "call.npz": SAVED });
  const { status, stdout } = run("run", "call.npz", "-o", "-");
  expect(status).toBe(0);
  expect(stdout).toMatch(/^result\['key'\] = u32\[2\] \{0, 7\}\nresult\['twice'\] = bf16\[2\] \{2, 4\}\n/);
  expect(stdout).toMatch(/^result\['twice'\] .* 0 of 2$/m);
  run("run", "call.npz", "-o", "out.npz");
  expect([...readNpz(readFileSync(path("out.npz"))).keys()]).toEqual(["result['key']", "result['twice']"]);
});

test("the outputs of several devices have their names too", () => {
  const { run } = scratch({ "call.npz": SAVED });
  const onTwo = (...flags) => run("run", "call.npz", "--replicas=2", "--seed=1", ...flags).stdout;
  expect(onTwo()).toMatch(/^device 1: result\['twice'\] = bf16\[2\]/m);
  onTwo("-o", "out{device}.npz");
  for (const flag of ["--compare-passes=dce", "--expect=out{device}.npz", ...(hasJax ? ["--against=xla"] : [])]) {
    expect(onTwo(flag)).toMatch(/^device 1's result\['twice'\] .* 0 of 2$/m);
  }
});

test("a result that differs is named", () => {
  const { run } = scratch({ "call.npz": withMember("results/result['key']", literalOf("u32", [2], [0, 8])) });
  const { status, stderr } = run("run", "call.npz");
  expect([status, stderr]).toEqual([1, expect.stringContaining("error: result['key'][1] is 7, expected 8")]);
});

test("it gives another module its arguments and its result, and is not written over", () => {
  const { run } = scratch({ "call.npz": SAVED });
  run("call.npz", "-O", "-o", "small.hlo");
  expect(run("run", "small.hlo", "--args=call.npz", "--expect=call.npz").status).toBe(0);
  expect(run("run", "call.npz", "-o", "call.npz").stderr).toContain("would lose");
});

test.each([
  ["a later version", withMember("hlo_opt_version", literalOf("s32", [], [2])), "needs a later hlo-opt"],
  ["a file that is cut short", SAVED.subarray(0, 500), "not a whole .npz file"],
])("%s is refused", (_, bytes, message) => {
  const { status, stderr } = scratch({ "call.npz": bytes }).run("run", "call.npz");
  expect([status, stderr]).toEqual([1, expect.stringContaining(message)]);
});
