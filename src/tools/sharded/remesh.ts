// Gives the named axes of a module's meshes other sizes.
import { hasManualRegions } from "../../custom-calls/manual-regions.js";
import { ensure, suggestion } from "../../ir/error.js";
import { LIMITS } from "../../ir/limits.js";
import { at, product, sameList } from "../../ir/lists.js";
import { allInstructions, type Module } from "../../ir/module.js";
import { iotaOrder } from "../../ir/sharding/device-order.js";
import type { Mesh } from "../../ir/sharding/mesh.js";
import { arraySharding, leafShardings, tupleSharding, type ArraySharding } from "../../ir/sharding/sharding.js";
import { namedMeshesOf, shardyMeshesOf, withShardyMeshes } from "../../ir/sharding/shardy.js";

/** By the name of an axis. */
export type AxisSizes = Readonly<Record<string, number>>;

function resized(mesh: Mesh, sizeOf: ReadonlyMap<string, number>): Mesh {
  const sizes = mesh.names.map((name, i) => sizeOf.get(name) ?? at(mesh.sizes, i));
  const count = product(sizes);
  ensure(count <= LIMITS.devices, () => `a mesh of ${count} devices is over the limit of ${LIMITS.devices}`);
  return sameList(sizes, mesh.sizes) ? mesh : { names: mesh.names, sizes, order: iotaOrder([count], [0]) };
}

export function resizeMeshes(module: Module, sizes: AxisSizes): void {
  const sizeOf = new Map(Object.entries(sizes));
  const meshes = namedMeshesOf(module);
  const names = meshes.flatMap((mesh) => mesh.names);
  ensure(names.length > 0, () => "the module names no mesh axes; JAX names them unless Shardy is turned off");
  for (const [name, size] of sizeOf) {
    ensure(names.includes(name), () => `there is no mesh axis "${name}"${suggestion(name, names)}`);
    ensure(Number.isInteger(size) && size > 0, () => `the axis "${name}" needs a whole size of at least 1`);
  }
  if (meshes.every((mesh) => resized(mesh, sizeOf) === mesh)) return;
  ensure(
    !hasManualRegions(module),
    () => "a shard_map holds the shapes of the mesh that it was traced on; trace it again, on an AbstractMesh",
    "unsupported",
  );

  // JAX writes each of Shardy's shardings as tiles too, and those count the old devices.
  function restated(leaf: ArraySharding): ArraySharding {
    if (leaf.kind === "mesh") return arraySharding({ ...leaf, mesh: resized(leaf.mesh, sizeOf) }, leaf);
    return leaf.kind === "tiled" ? arraySharding({ kind: "unknown" }) : leaf;
  }
  for (const instr of allInstructions(module)) {
    if (!instr.sharding) continue;
    const leaves = leafShardings(instr.sharding).map(restated);
    instr.parent.annotate(instr, { sharding: instr.sharding.kind === "tuple" ? tupleSharding(leaves) : leaves[0] });
  }
  const declared = Array.from(shardyMeshesOf(module), ([name, mesh]) => [name, resized(mesh, sizeOf)] as const);
  const frontendAttributes = withShardyMeshes(module.header.frontendAttributes, new Map(declared));
  module.setHeader({ frontendAttributes, partitionCount: 1 });
}
