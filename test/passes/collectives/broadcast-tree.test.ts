import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { DeviceRun, evaluateOnDevices, literalOf, Topology } from "../../../src/index.js";
import { range, sum } from "../../../src/ir/lists.js";
import { arrayLiteral, bytesOf } from "../../../src/ir/literal.js";
import { broadcastTrees, childRanks } from "../../../src/passes/collectives/broadcast-plan.js";
import { allInstructions } from "../../../src/ir/module.js";
import { opcodesOf } from "../../support/modules.js";
import { transformed } from "../expand/harness.js";
import { expectSameOnDevices } from "./harness.js";

const spec = JSON.parse(readFileSync(new URL("tree-broadcast.json", import.meta.url), "utf8"));

const sourceFirst = (source, count) => [source, ...range(count).filter((id) => id !== source)];
const broadcastText = (count, source, shape = "f32[3]") => `HloModule m, replica_count=${count}
  ENTRY e {
    x = ${shape} parameter(0)
    ROOT shared = ${shape} collective-broadcast(x), replica_groups={{${sourceFirst(source, count).join()}}}
  }`;
const pairsOf = (module) => allInstructions(module).flatMap(({ attrs }) => attrs.source_target_pairs ?? []);

test.each(spec.links)("of $devices devices with source $source, rank $rank sends to $sendsTo", (link) => {
  const { devices, source, rank, receivesFrom, sendsTo } = link;
  expect(childRanks(rank, source, devices)).toEqual(sendsTo);
  const pairs = pairsOf(transformed(broadcastText(devices, source), "collective-broadcast-tree"));
  expect(pairs.filter(([from]) => from === rank).map(([, to]) => to)).toEqual(sendsTo);
  expect(pairs.filter(([, to]) => to === rank).map(([from]) => from)).toEqual(receivesFrom < 0 ? [] : [receivesFrom]);
});

test.each(spec.groups)("hosts of $devicesPerHost with source $source have the expected trees", (expected) => {
  const topology = Topology.ofSizes(expected.devicesPerHost);
  const trees = broadcastTrees(sourceFirst(expected.source, topology.deviceCount), (id) => topology.hostOf(id));
  expect(trees.map(({ members }) => members)).toEqual(expected.groups);
  expect(trees.map(({ members }) => members.indexOf(expected.device))).toEqual(expected.rankInGroup);
  expect(trees.map(({ sourceRank }) => sourceRank)).toEqual(expected.sourceInGroup);
});

test.each(["1x1", "1x2", "2x1", "2x4", "2x8", "4x4", "4,4,6,8", "1,3,2"])(
  "on %s, every source reaches each device once and enters each other host once",
  (spelling) => {
    const topology = Topology.parse(spelling);
    for (const source of range(topology.deviceCount)) {
      const text = broadcastText(topology.deviceCount, source);
      const after = expectSameOnDevices(text, "collective-broadcast-tree", { topology, awkward: true });
      const pairs = pairsOf(after);
      expect(opcodesOf(after)).not.toContain("collective-broadcast");
      expect(pairs).toHaveLength(topology.deviceCount - 1);
      expect(pairs.filter(([from, to]) => topology.link(from, to) === "across-hosts")).toHaveLength(
        topology.hosts.length - 1,
      );
    }
  },
);

test.each([
  ["f32", "1x2", 1],
  ["f32", "2x1", 1001],
  ["f32", "2x8", 4096],
  ["f32", "2x4", 1_045_991],
  ["f64", "4x4", 4095],
  ["s32", "2x8", 128],
  ["s64", "4,4,6,8", 1001],
  ["s64", "2x1", 1_045_991],
])("carries %s on %s at length %i", (type, spelling, length) => {
  const { sizes, deviceCount } = Topology.parse(spelling);
  const source = deviceCount - 1;
  const module = transformed(
    broadcastText(deviceCount, source, `${type}[${length}]`),
    `collective-broadcast-tree{hosts=${sizes.join("+")}}`,
  );
  const [sent, blank] = [literalOf(type, [length], range(1, length + 1)), arrayLiteral({ type, dims: [length] })];
  const results = evaluateOnDevices(
    module,
    range(deviceCount).map((device) => [device === source ? sent : blank]),
  );
  expect(results.map((result) => Buffer.compare(bytesOf(result), bytesOf(sent)))).toEqual(Array(deviceCount).fill(0));
});

test("hosts whose ranks interleave are each entered once", () => {
  const topology = new Topology([
    [0, 2, 4],
    [1, 3, 5],
  ]);
  const pairs = pairsOf(expectSameOnDevices(broadcastText(6, 3), "collective-broadcast-tree", { topology }));
  expect(pairs.filter(([from, to]) => topology.link(from, to) === "across-hosts")).toEqual([[3, 0]]);
});

test("on 4x8, three messages cross hosts", () => {
  const topology = Topology.parse("4x8");
  const module = transformed(broadcastText(32, 9), "collective-broadcast-tree{per-host=8}");
  const run = DeviceRun.start(
    module,
    range(32).map((id) => [literalOf("f32", [3], [id, id, id])]),
    { topology },
  );
  run.resume();
  expect(sum(run.traffic.map(({ acrossHosts }) => acrossHosts.messages))).toBe(3);
  expect(sum(run.traffic.map(({ withinHosts }) => withinHosts.messages))).toBe(28);
});

test("the rounds grow with the logarithm of the devices", () => {
  const opcodes = opcodesOf(transformed(broadcastText(1024, 0), "collective-broadcast-tree{per-host=8}"));
  expect(opcodes.filter((opcode) => opcode === "collective-permute").length).toBeLessThanOrEqual(2 * Math.log2(1024));
});

test("its own options win over the pipeline's topology", () => {
  const pairs = (passes, hosts) =>
    pairsOf(transformed(broadcastText(4, 0), passes, { topology: hosts && Topology.ofSizes(hosts) })).join(" ");
  expect(pairs("collective-broadcast-tree", undefined)).toBe("0,1 0,2 1,3");
  expect(pairs("collective-broadcast-tree", [2, 2])).toBe("0,2 0,1 2,3");
  expect(pairs("collective-broadcast-tree{hosts=4}", [2, 2])).toBe("0,1 0,2 1,3");
});

test.each([
  ["{hosts=2+1}", "the module runs on 4 devices, but the topology has 3 devices"],
  ["{hosts=4+0}", "host 1 has no device"],
  ["{hosts=2+2,per-host=2}", "give hosts or per-host, not both"],
])("refuses %s", (options, message) => {
  expect(() => transformed(broadcastText(4, 0), `collective-broadcast-tree${options}`)).toThrow(message);
});
