import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { expect, test, vi } from "vitest";
import { parseModule } from "../../src/index.js";
import { BIN, hloOpt, scratch } from "./harness.js";
import { example } from "../support/modules.js";

const AXPY = example("scale-and-add");
const HAS_MULTIPLY = "! grep -q multiply";

test("the file reaches the command as one word, whatever its name and its folder's", () => {
  const odd = `it's "$(touch pwned)" $&`;
  const { folder, path } = scratch({ [`${odd}.hlo`]: AXPY, [`${odd}/keep`]: "" });
  const options = { cwd: folder, env: { ...process.env, TMPDIR: path(odd) } };
  const { status, stdout } = hloOpt(["reduce", `${odd}.hlo`, "--test", `${HAS_MULTIPLY} {} "{}"`], options);
  expect([status, parseModule(stdout).instructionCount]).toEqual([0, 3]);
  expect(readFileSync(path(`${odd}.reduced.hlo`), "utf8")).toBe(stdout);
  expect([existsSync(path("pwned")), readdirSync(path(odd))]).toEqual([false, ["keep"]]);
});

test.each([
  [["--test=true"], 1, "the test does not fail"],
  [["--test=no-such-command {}"], 1, "the shell could not run the test"],
  [["--test=sleep 60 #", "--timeout=0.1"], 1, "did not end within 0.1 s"],
  [["--passes=dce"], 1, "the test does not fail"],
  [[], 2, "needs one of --test"],
])("%j is refused at the start", (args, status, message) => {
  const { run, folder } = scratch({ "m.hlo": AXPY });
  expect(run("reduce", "m.hlo", ...args)).toEqual({ status, stdout: "", stderr: expect.stringContaining(message) });
  expect(readdirSync(folder)).toEqual(["m.hlo"]);
});

test("a candidate on which the command hangs, or fails in another way, is not taken", () => {
  const command =
    "grep -q multiply {} || exit 4; grep -q ' add(' {} && exit 3; [ -e slept ] && exit 0; touch slept; sleep 60";
  const { stdout } = scratch({ "m.hlo": AXPY }).run("reduce", "m.hlo", "--test", command, "--timeout=1");
  expect(stdout).toMatch(/multiply\([^]* add\(/);
  expect(stdout).not.toContain("broadcast");
});

test("Ctrl-C keeps the best result so far", async () => {
  const { folder, path } = scratch({ "m.hlo": AXPY });
  const command = `grep -q ' add(' out.hlo || ! [ -e out.hlo ] || { touch waiting; sleep 60; }; ${HAS_MULTIPLY} {}`;
  const child = spawn(process.execPath, [BIN, "reduce", "m.hlo", "--test", command, "-o", "out.hlo"], { cwd: folder });
  await vi.waitUntil(() => existsSync(path("waiting")), { timeout: 60_000 });
  child.kill("SIGINT");
  expect(await once(child, "exit")).toEqual([130, null]);
  const best = readFileSync(path("out.hlo"), "utf8");
  expect(parseModule(best).instructionCount).toBeLessThan(6);
  expect(best).toContain("multiply");
});
