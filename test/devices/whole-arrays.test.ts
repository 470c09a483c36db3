// Sharded modules that take and give whole arrays.
import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { literalOf, parseModule, printModule, readNpz, runSharded, valuesOf } from "../../src/index.js";
import { hloOpt, scratch } from "../cli/harness.js";
import { example } from "../support/modules.js";

const ADD = "add { a = f32[] parameter(0)  b = f32[] parameter(1)  ROOT s = add(a, b) }";
const SPLIT = "sharding={devices=[2]<=[2]}";
const PARTITION = "sharding-propagation,spmd-partitioning";

const partitioned = (body, header = "") => `HloModule m, num_partitions=2${header}
  ${ADD}  ENTRY e_spmd { x = f32[2] parameter(0), ${SPLIT}  ${body} }`;
const SWAP = "ROOT r = f32[2] collective-permute(x), channel_id=1, source_target_pairs={{0,1},{1,0}}";
const SWAPPED = partitioned(`${SWAP}, ${SPLIT}`);
const uneven = (body) => partitioned(body, ', frontend_attributes={hlo_opt.whole_signature="(f32[3])->f32[3]"}');

const FILES = {
  "want.txt": "f32[4] {3, 4, 1, 2}",
  "wrong.txt": "f32[4] {3, 4, 1, 9}",
  "want0.txt": "f32[2] {3, 4}",
  "want1.txt": "f32[2] {1, 2}",
  "all.txt": "(f32[2] {3, 4}, f32[2] {1, 2})",
};
const WHOLE = "--arg={1, 2, 3, 4}";

function runner(text) {
  const { run, path, folder } = scratch({ "m.hlo": text, ...FILES });
  return { run: (...flags) => run("run", "m.hlo", ...flags), command: run, path, folder };
}

describe("a partitioned module", () => {
  test.each([
    [[WHOLE], "f32[4] {3, 4, 1, 2}\n"],
    [[WHOLE, "--partitions=2", "--passes=dce"], "f32[4] {3, 4, 1, 2}\n"],
    [["--arg={1, 2}"], "device 0: f32[2] {1, 2}\ndevice 1: f32[2] {1, 2}\n"],
    [["--arg={1, 2}", "--arg={3, 4}"], "device 0: f32[2] {3, 4}\ndevice 1: f32[2] {1, 2}\n"],
    [["--arg=want{device}.txt"], "device 0: f32[2] {1, 2}\ndevice 1: f32[2] {3, 4}\n"],
    [["--replicas=2", WHOLE, "--arg={5, 6, 7, 8}"], "replica 0: f32[4] {3, 4, 1, 2}\nreplica 1: f32[4] {7, 8, 5, 6}\n"],
  ])("given %j answers in kind", (flags, printed) => {
    expect(runner(SWAPPED).run(...flags).stdout).toBe(printed);
  });

  test("draws whole arguments, unless --partitions asks for each device's", () => {
    const { run } = runner(SWAPPED);
    expect(run().stdout).toMatch(/^f32\[4\]/);
    expect(run("--partitions=2").stdout).toMatch(/^device 0: f32\[2\]/);
  });

  test("names both forms if an argument has neither", () => {
    expect(runner(SWAPPED).run("--arg=f32[3] {1, 2, 3}").stderr).toContain(
      "whole arrays, (f32[4]), or shards, (f32[2])",
    );
  });

  test("reads a pipe only once, though it tries both forms", () => {
    const { folder } = runner(SWAPPED);
    const { stdout } = hloOpt(["run", "m.hlo", "--expect=-", WHOLE], { cwd: folder, input: FILES["want.txt"] });
    expect(stdout).toContain("0 of 4");
  });

  test("expects and writes whole results, or shards", () => {
    const { run, path } = runner(SWAPPED);
    for (const file of ["want.txt", "want{device}.txt", "all.txt"]) expect(run(WHOLE, "--expect", file).status).toBe(0);
    expect(run(WHOLE, "--expect=wrong.txt").stderr).toContain("result[3] is 2, expected 9");
    const written = (name) => [...readNpz(readFileSync(path(name))).values()].map(valuesOf);
    run(WHOLE, "-o", "out.npz");
    run(WHOLE, "-o", "out{device}.npz");
    expect(["out.npz", "out1.npz"].map(written)).toEqual([[[3, 4, 1, 2]], [[1, 2]]]);
  });

  test("resumes to a whole result", () => {
    const { run } = runner(SWAPPED);
    run(WHOLE, "--checkpoint=c", "--suspend-after=0");
    expect(run("--resume=c").stdout).toBe("f32[4] {3, 4, 1, 2}\n");
  });

  test("is compared with the program that it came from", () => {
    const original = (first) => `x = f32[4] parameter(0)  a = f32[2] slice(x), slice={[0:2]}
      b = f32[2] slice(x), slice={[2:4]}  ROOT r = f32[4] concatenate(${first}, a), dimensions={0}`;
    const { run } = scratch({ "m.hlo": SWAPPED, "right.hlo": original("b"), "wrong.hlo": original("a") });
    const statusOf = (...files) => run("run", ...files, "--atol=0").status;
    expect([statusOf("right.hlo", "m.hlo"), statusOf("m.hlo", "right.hlo"), statusOf("wrong.hlo", "m.hlo")]).toEqual([
      0, 0, 1,
    ]);
  });

  test("says where replicas of its result disagree", async () => {
    const text = partitioned("ROOT r = negate(x), sharding={replicated}");
    const { run } = runner(text);
    const message = "replicas of the result disagree: result[1] is -2 on device 0, but -4 on device 1";
    expect(run("--arg={1, 2, 1, 4}")).toMatchObject({
      status: 1,
      stdout: "",
      stderr: expect.stringContaining(message),
    });
    expect(run("--arg={nan, 2, -nan, 2}").stdout).toBe("f32[2] {nan, -2}\n");
    await expect(runSharded(parseModule(text), [literalOf("f32", [4], [1, 2, 1, 4])])).rejects.toMatchObject({
      kind: "replicas-disagree",
    });
  });

  test("with no sharding on its root gives each device's result", () => {
    const { run } = runner(partitioned(SWAP));
    expect(run(WHOLE).stdout).toBe("device 0: f32[2] {3, 4}\ndevice 1: f32[2] {1, 2}\n");
    expect(run(WHOLE, "--expect=want.txt").stderr).toContain("does not say how its result is sharded");
    expect(run(WHOLE, "--expect=want0.txt").stderr).toContain("result{1}[0] is 1, expected 3");
    expect(run("--arg={3, 4, 3, 4}", "--expect=want0.txt").status).toBe(0);
  });

  test("drops the padding of uneven shards, and a NaN in it", () => {
    const { run } = runner(uneven(`ROOT r = divide(x, x), ${SPLIT}`));
    expect(run("--arg={1, 2, 3}", "--find-nan")).toMatchObject({ status: 0, stdout: "f32[3] {1, 1, 1}\n" });
    expect(run("--arg={1, 2, 0}", "--find-nan")).toMatchObject({
      status: 1,
      stdout: expect.stringContaining("device 1"),
    });
  });
});

describe("a module that is not yet partitioned", () => {
  const SHARD_MAP = example("shard-map");
  const x = literalOf("f32", [2, 8], [1, 2, 3, 4, 5, 6, 7, 8, 0, 0, 0, 0, 0, 0, 0, 1]);
  const w = literalOf(
    "f32",
    [8, 3],
    Array.from({ length: 24 }, (_, i) => [1, i < 3 ? 1 : 0, -1][i % 3]),
  );
  const PRODUCT = [36, 1, -36, 1, 0, -1];

  test.each(["wasm", "interp"])("runs its shard_map on %s, and stays as it was", async (engine) => {
    const module = parseModule(SHARD_MAP);
    const text = printModule(module);
    expect(valuesOf(await runSharded(module, [x, w], { engine }))).toEqual(PRODUCT);
    expect(printModule(module)).toBe(text);
  });

  test("gives the same before and after its shard_map is partitioned", () => {
    const { run, command } = runner(SHARD_MAP);
    const { stdout } = run();
    expect(stdout).toMatch(/^f32\[2,3\]/);
    expect(run("--passes", PARTITION).stdout).toBe(stdout);
    command("m.hlo", "--passes", PARTITION, "-o", "cut.hlo");
    expect(command("run", "cut.hlo").stdout).toBe(stdout);
    expect(run("--traffic").stdout).toMatch(/all-reduce +24 +144/);
    expect(run("--against=interp").status).toBe(0);
    expect(run("--partitions=2").stderr).toContain("a mesh of 4");
    expect(run("--profile").stderr).toContain("runs on one device");
  });

  test("is compared with its partitions, on uneven shards too", () => {
    const { run } =
      runner(`${ADD}  ENTRY e { x = f32[5] parameter(0), ${SPLIT}  z = f32[] constant(0)  y = exponential(x)
      s = f32[] reduce(y, z), dimensions={0}, to_apply=add  b = f32[5] broadcast(s), dimensions={}
      ROOT r = divide(y, b), ${SPLIT} }`);
    expect(run("--compare-passes", PARTITION, "--rtol=1e-6")).toMatchObject({
      status: 0,
      stdout: expect.stringMatching(/f32\[5\] .* 0 of 5/),
    });
  });
});
