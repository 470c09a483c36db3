import { expect, test } from "vitest";
import { joinShards, placementsOf } from "../../src/devices/shards.js";
import { literalOf, parseModule, valuesOf } from "../../src/index.js";

function joined(annotation, shape, shardDims, shards) {
  const header = `HloModule m, num_partitions=4, frontend_attributes={xla.sdy.meshes={mesh = #sdy.mesh<["a"=2, "b"=2]>}}`;
  const module = parseModule(`${header}\nENTRY e { x = ${shape} parameter(0), ${annotation} }`);
  const { root } = module.entry;
  const literals = shards.map((values) => literalOf("s32", shardDims, values));
  const whole = joinShards(literals, root.shape, placementsOf(module, root)[0]);
  return whole && valuesOf(whole);
}

test.each([
  "sharding={devices=[2,2]<=[2,2]T(1,0)}",
  "sharding={mesh['a'=2,'b'=2], [{'b'}, {'a'}]}",
  String.raw`frontend_attributes={xla.sdy.sharding="#sdy.sharding<@mesh, [{\"b\"}, {\"a\"}]>"}`,
])("each shard goes where %s puts it", (annotation) => {
  expect(joined(annotation, "s32[2,2]", [1, 1], [[0], [1], [2], [3]])).toEqual([0, 2, 1, 3]);
});

test("copies and padding are left out", () => {
  const shards = [
    [1, 2],
    [1, 2],
    [3, 9],
    [3, 9],
  ];
  expect(joined("sharding={devices=[2,2]<=[4] last_tile_dim_replicate}", "s32[3]", [2], shards)).toEqual([1, 2, 3]);
});

test("arrays of another size are no shards", () => {
  expect(joined("sharding={devices=[4]<=[4]}", "s32[8]", [1], [[0], [1], [2], [3]])).toBeUndefined();
});
