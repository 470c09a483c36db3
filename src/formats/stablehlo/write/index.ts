import type { Module } from "../../../ir/module.js";
import { printShardyMesh } from "../../../ir/sharding/shardy.js";
import { frontendAttributes, frontendOf } from "./annotations.js";
import { entryAttributes } from "./entry.js";
import { writeFunction } from "./function.js";
import { Program, type StablehloOptions } from "./program.js";
import { dictionary, i32, symbol } from "./syntax.js";

function moduleLine({ module, placements }: Program): string {
  const { header } = module;
  const frontend = frontendOf(header.frontendAttributes);
  const attributes = dictionary({
    ...entryAttributes(module),
    ...frontendAttributes(placements.meshes.size > 0 ? { ...frontend, "xla.sdy.meshes": undefined } : frontend),
    "mhlo.num_partitions": i32(header.partitionCount),
    "mhlo.num_replicas": i32(header.replicaCount),
  });
  return `module ${symbol(module.name)} attributes ${attributes} {`;
}

/** The module as StableHLO text. It is left as it is; what StableHLO cannot hold is an error at the instruction. */
export function writeStablehlo(module: Module, options: StablehloOptions = {}): string {
  const program = new Program(module, options);
  const parts = [moduleLine(program)];
  for (const [name, mesh] of program.placements.meshes) {
    parts.push(`  sdy.mesh ${symbol(name)} = ${printShardyMesh(mesh).slice("mesh".length)}`);
  }
  // The list grows as functions are called.
  for (const callable of program.functions) parts.push(writeFunction(program, callable));
  return [...parts, "}", ...program.locations.definitions(), ""].join("\n");
}
