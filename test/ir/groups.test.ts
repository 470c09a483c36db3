import { expect, test } from "vitest";
import { deviceGroups, groupMode } from "../../src/ir/groups.js";

const grid = { replicaCount: 3, partitionCount: 2 };

test.each([
  ["cross-replica", {}, "[[2,0],[1]]", "[[4,0],[2],[5,1],[3]]", "[[0,2,4],[1,3,5]]"],
  ["cross-partition", { channel_id: 1 }, "[[1,0]]", "[[1,0],[3,2],[5,4]]", "[[0,1],[2,3],[4,5]]"],
  [
    "cross-replica-and-partition",
    { channel_id: 1, use_global_device_ids: false },
    "[[2,0],[1]]",
    "[[4,5,0,1],[2,3]]",
    "[[0,1,2,3,4,5]]",
  ],
  [
    "flattened-id",
    { channel_id: 1, use_global_device_ids: true },
    "[[5,0,1],[2,3,4]]",
    "[[5,0,1],[2,3,4]]",
    "[[0,1,2,3,4,5]]",
  ],
])("the devices of %s groups", (mode, attrs, ids, devices, whenEmpty) => {
  const devicesOf = (groups) => JSON.stringify(deviceGroups({ ...attrs, replica_groups: { groups } }, grid));
  expect(groupMode(attrs)).toBe(mode);
  expect(devicesOf(JSON.parse(ids))).toBe(devices);
  expect(devicesOf([])).toBe(whenEmpty);
});
