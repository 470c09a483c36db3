import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { literalFromJSON, printModule, valuesOf } from "../../src/index.js";
import { BIN, scratch } from "../cli/harness.js";
import { deviceModule } from "./harness.js";
import { example } from "../support/modules.js";

const TRAINING = example("data-parallel");
const withModule = (...rest) => scratch({ "m.hlo": printModule(deviceModule(...rest)) });
const LOG = "HloModule m, replica_count=2\nENTRY e {\nx = f32[] parameter(0)\nROOT r = f32[] log(x)\n}";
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
  const { run } = scratch({ "m.hlo": LOG });
  expect(run("run", "m.hlo", "--find-nan", "--arg", "1", "--arg", "-1")).toMatchObject({
    status: 1,
    stdout: expect.stringMatching(/^device 1: .*%r/),
  });
});

test("--find-nan tells of a NaN that an argument brought", () => {
  const { status, stderr } = scratch({ "m.hlo": LOG }).run("run", "m.hlo", "--find-nan", "--arg", "nan");
  expect([status, stderr]).toEqual([0, expect.stringContaining("%x in %e lets in a NaN")]);
});

test("--json gives one object, whatever reports are asked for", () => {
  const { run } = scratch({ "m.hlo": LOG, "zero.txt": "(f32[] 0, f32[] 0)" });
  const report = (...flags) =>
    JSON.parse(run("run", "m.hlo", "--json", "--find-nan", "--trace=log", "--traffic", ...flags).stdout);
  expect(report("--arg=1", "--arg=-1")).toMatchObject({
    device: 1,
    finding: { name: "r" },
    trace: [{ device: 0 }, { device: 1, nans: 1 }],
    traffic: [],
  });
  expect(report("--arg=1", "--expect=zero.txt")).toMatchObject({
    finding: null,
    outputs: [{ mismatches: 0 }, { mismatches: 0 }],
  });
});

test("a second file may take other float types, and a fault is reported in the file that has it", () => {
  const { run } = scratch({
    "m.hlo": LOG,
    "narrow.hlo": LOG.replaceAll("f32", "bf16"),
    "stuck.hlo": LOG.replace("log(x)", 'custom-call(x), custom_call_target="mine"'),
  });
  expect(run("run", "m.hlo", "narrow.hlo", "--arg=1").stdout).toMatch(/result\{1\} +bf16\[\] .* 0 of 1/);
  expect(run("run", "stuck.hlo", "m.hlo", "--arg=1").stderr).toMatch(/^stuck.hlo:4:/);
});

test("a second file is not run on fewer devices than it is for", () => {
  const { run } = scratch({ "one.hlo": LOG.replace(", replica_count=2", ""), "two.hlo": LOG });
  expect(run("run", "one.hlo", "two.hlo", "--arg=1")).toMatchObject({
    status: 1,
    stderr: "error: the second module runs on 2 devices, but the first on 1\n",
  });
});

test.each([["--traffic"], ["--checkpoint=saved"], ["--resume=saved"]])(
  "%s is refused where two versions run",
  (flag) => {
    const { run } = scratch({ "m.hlo": LOG });
    expect(run("run", "m.hlo", "m.hlo", flag).status).toBe(2);
    expect(run("run", "m.hlo", "--compare-passes=dce", flag).status).toBe(2);
  },
);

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
