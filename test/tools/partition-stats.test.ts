import { expect, test } from "vitest";
import { parseModule, partitionStats, printModule, runPasses, Topology, viewModule } from "../../src/index.js";
import { scratch } from "../cli/harness.js";
import { example } from "../support/modules.js";

const MLP = example("sharded-mlp");
const KIB = 1024;

test("gives one device's figures, and each collective with its cause, largest first", () => {
  const module = parseModule(MLP);
  const before = printModule(module);
  const stats = partitionStats(module);
  expect(stats).toMatchObject({ devices: 4, mesh: { data: 2, model: 2 }, parameterBytes: 48 * KIB });
  expect(stats.sent).toEqual({ bytes: 48 * KIB, acrossHosts: 0 });
  expect(stats.exchanges).toMatchObject([
    {
      opcode: "all-reduce",
      bytes: 32 * KIB,
      axes: ["model"],
      from: "[{data}, {}] unreduced={model}",
      to: "[{data}, {}]",
    },
    { opcode: "all-gather", bytes: 8 * KIB, axes: ["data"], source: "sharded-mlp.py:15", from: "[{data}, {model}]" },
    { opcode: "all-gather", bytes: 8 * KIB, axes: ["data"], source: "sharded-mlp.py:16", to: "[{model}, {}]" },
  ]);
  expect(printModule(module)).toBe(before);
});

test("tries other sizes of the axes, and tells what crosses hosts", () => {
  const stats = partitionStats(parseModule(MLP), { mesh: { data: 8, model: 4 }, topology: Topology.parse("8x4") });
  expect(stats).toMatchObject({ devices: 32, parameterBytes: 10 * KIB });
  // A ring all-reduce of 8 KiB among four, and two gathers of seven shards of 1 KiB.
  expect(stats.sent).toEqual({ bytes: 26 * KIB, acrossHosts: 14 * KIB });
});

test("an axis of size 1 sends nothing", () => {
  const { exchanges } = partitionStats(parseModule(MLP), { mesh: { data: 1 } });
  expect(exchanges).toMatchObject([{ opcode: "all-reduce", axes: ["model"] }]);
});

test("takes a module that is partitioned already as it is", () => {
  const module = parseModule(MLP);
  runPasses(module, "spmd-partitioning");
  expect(partitionStats(module)).toMatchObject({ devices: 4, sent: { bytes: 48 * KIB } });
  expect(() => partitionStats(module, { mesh: { data: 4 } })).toThrow(/partitioned already/);
});

test.each([
  [MLP, { mesh: { dat: 4 } }, /no mesh axis "dat"; did you mean "data"/],
  [MLP, { mesh: { data: 2 ** 30 } }, /over the limit/],
  [MLP, { topology: Topology.parse("3x3") }, /topology has 9 devices, but the module runs on 4/],
  [example("shard-map"), { mesh: { x: 2 } }, /names no mesh axes/],
  [example("scale-and-add"), {}, /no shardings/],
])("refuses what it cannot answer: %#", (text, options, message) => {
  expect(() => partitionStats(parseModule(text), options)).toThrow(message);
});

test("the command prints the same", () => {
  const { run } = scratch({ "m.hlo": MLP });
  const { stdout } = run("stats", "m.hlo", "--mesh", "data=8,model=4", "--topology", "8x4");
  expect(stdout).toMatch(/bytes sent +26\.0 KiB: 12\.0 KiB within hosts, 14\.0 KiB across/);
  expect(stdout).toMatch(
    /all-gather +7\.00 KiB +7\.00 KiB +1 +data +f32\[64,32\] +sharded-mlp\.py:15 +\[\{data\}, \{model\}\] →/,
  );
  expect(run("stats", "m.hlo", "--mesh", "data").status).toBe(2);
});

test("a drawing shows shardings by the mesh's names", async () => {
  const dot = await viewModule(parseModule(MLP), { format: "dot", passes: "sharding-propagation" });
  expect(dot).toMatch(/%dot_general\.2.*\[\{data\}, \{model\}\]/);
});
