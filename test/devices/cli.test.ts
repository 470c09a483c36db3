import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { literalFromJSON, printModule, valuesOf } from "../../src/index.js";
import { BIN, scratch } from "../cli/harness.js";
import { deviceModule } from "./harness.js";

const TRAINING = readFileSync("examples/data-parallel.hlo", "utf8");
const withModule = (...rest) => scratch({ "m.hlo": printModule(deviceModule(...rest)) });
const adding = () => withModule("ROOT r = s32[2] all-reduce(x), to_apply=sum", { replicas: 2 });

test("arguments are shared, or listed device by device", () => {
  const { run } = adding();
  expect(run("run", "m.hlo", "--arg", "{1, 2}").stdout).toBe("device 0: s32[2] {2, 4}\ndevice 1: s32[2] {2, 4}\n");
  const listed = run(
    "run",
    "m.hlo",
    "--replicas",
    "3",
    "--json",
    ...["{1, 2}", "{3, 4}", "{5, 6}"].flatMap((arg) => ["--arg", arg]),
  );
  expect(JSON.parse(listed.stdout).map((value) => valuesOf(literalFromJSON(value)))).toEqual([
    [9, 12],
    [9, 12],
    [9, 12],
  ]);
  expect(run("run", "m.hlo", "--arg", "{1, 2}", "--arg", "{1}")).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("on device 1"),
  });
});

test("files are named per device", () => {
  const { run } = withModule("ROOT r = s32[2] collective-permute(x), source_target_pairs={{0,1},{1,0}}", {
    replicas: 2,
  });
  expect(run("run", "m.hlo", "--arg", "{1, 2}", "--arg", "{3, 4}", "-o", "out{device}.npy").status).toBe(0);
  expect(run("run", "m.hlo", "--arg", "out{device}.npy").stdout).toBe(
    "device 0: s32[2] {1, 2}\ndevice 1: s32[2] {3, 4}\n",
  );
  expect(run("run", "m.hlo", "--arg", "out{device}.npy", "--expect", "out{device}.npy")).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("result{0}[0] is 1, expected 3"),
  });
});

test("a lowered broadcast on 4x8 crosses hosts three times", () => {
  const { run } = withModule("ROOT r = s32[2] collective-broadcast(x), replica_groups=[1,32]<=[32]", { replicas: 32 });
  const crossings = (...flags) =>
    run("run", "m.hlo", "--topology", "4x8", "--traffic", ...flags)
      .stdout.trim()
      .split(/\s+/)
      .at(-2);
  expect([crossings(), crossings("--passes", "collective-broadcast-tree")]).toEqual(["24", "3"]);
});

test("--fail-after prints the results that survive", () => {
  const { run } = withModule("ROOT r = s32[2] all-reduce(x), replica_groups={{0,1},{2,3}}, to_apply=sum");
  expect(run("run", "m.hlo", "--arg", "{1, 2}", "--fail-after", "1")).toMatchObject({
    status: 1,
    stdout: "device 2: s32[2] {2, 4}\ndevice 3: s32[2] {2, 4}\n",
    stderr: expect.stringContaining("transfer 1, among devices 0-1, was made to fail"),
  });
});

test("--find-nan names the device", () => {
  const { run } = scratch({
    "m.hlo": "HloModule m, replica_count=2\nENTRY e {\nx = f32[] parameter(0)\nROOT r = f32[] log(x)\n}",
  });
  expect(run("run", "m.hlo", "--find-nan", "--arg", "1", "--arg", "-1")).toMatchObject({
    status: 1,
    stdout: expect.stringMatching(/^device 1: .*%r/),
  });
});

test("a new process resumes to the same bits, and refuses another module's checkpoint", () => {
  const { run } = scratch({ "m.hlo": TRAINING, "other.hlo": TRAINING.replace("0.01", "0.02") });
  expect(run("run", "m.hlo", "--seed", "3", "--checkpoint", "saved", "--suspend-after", "7")).toMatchObject({
    status: 0,
    stdout: "",
  });
  expect(run("run", "m.hlo", "--resume", "saved", "--json").stdout).toBe(
    run("run", "m.hlo", "--seed", "3", "--json").stdout,
  );
  expect(run("run", "other.hlo", "--resume", "saved")).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("saved: error: the checkpoint belongs to"),
  });
  expect(run("run", "m.hlo", "--suspend-after", "7").status).toBe(2);
  expect(run("run", "m.hlo", "--checkpoint", "nowhere/saved").stderr).toContain("cannot write nowhere/saved");
});

test.skipIf(process.platform === "win32")("Ctrl-C saves a checkpoint", async () => {
  const { folder, path, run } = scratch({ "m.hlo": TRAINING.replace("constant(20)", "constant(2000000000)") });
  const child = spawn(process.execPath, [BIN, "run", "m.hlo", "--checkpoint", "saved", "--trace", "gradient"], {
    cwd: folder,
    timeout: 60_000,
    killSignal: "SIGKILL",
  });
  await once(child.stdout, "data");
  child.stdout.resume();
  child.kill("SIGINT");
  expect(await once(child, "exit")).toEqual([130, null]);
  expect(run("run", "m.hlo", "--resume", "saved", "--checkpoint", "later", "--suspend-after", "1").status).toBe(0);
  expect(existsSync(path("later"))).toBe(true);
});
