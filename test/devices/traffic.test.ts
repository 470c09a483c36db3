import { expect, test } from "vitest";
import { DeviceRun, Topology, valuesOf } from "../../src/index.js";
import { argumentsOf, deviceModule } from "./harness.js";

/** On a host of three devices and a host of one. */
function broadcast(body) {
  const module = deviceModule(body);
  const run = DeviceRun.start(module, argumentsOf(module), { topology: Topology.parse("3,1") });
  return { results: run.resume(), traffic: run.traffic[0] };
}

test.each([
  [0, { messages: 2, bytes: 16 }, { messages: 1, bytes: 8 }],
  [3, { messages: 0, bytes: 0 }, { messages: 3, bytes: 24 }],
])("a broadcast from the dynamic root %i is counted from there", (root, withinHosts, acrossHosts) => {
  const { results, traffic } = broadcast(`roots = s32[1] constant({${root}})
    ROOT r = s32[2] collective-broadcast(x, roots), replica_groups={{0,1,2,3}}, has_dynamic_root=true`);
  expect(results.map((result) => valuesOf(result)[0])).toEqual(Array(4).fill(root + 1));
  expect(traffic).toMatchObject({ withinHosts, acrossHosts });
});

test("each array has its own root, which is a place in the group", () => {
  const { results, traffic } = broadcast(`roots = s32[2] constant({0, 1})
    y = s32[4] concatenate(x, x), dimensions={0}
    ROOT r = (s32[2], s32[4]) collective-broadcast(x, y, roots), replica_groups={{3,2,1,0}}, has_dynamic_root=true`);
  expect(results[0].elements.map((array) => valuesOf(array)[0])).toEqual([4, 3]);
  expect(traffic).toMatchObject({ withinHosts: { messages: 2, bytes: 32 }, acrossHosts: { messages: 4, bytes: 40 } });
});
