import { needsPartitioning } from "../../custom-calls/manual-regions.js";
import { isPartitioned } from "../../analysis/partitioned.js";
import { gridOf, type GridOptions } from "../../devices/grid.js";
import { evaluateOnDevices, type DeviceOptions } from "../../devices/index.js";
import { compileStretches } from "../../engine/stretches/compile.js";
import { checkArguments } from "../../interp/index.js";
import { ensure, fail } from "../../ir/error.js";
import { at } from "../../ir/lists.js";
import type { Literal } from "../../ir/literal.js";
import type { Module } from "../../ir/module.js";
import { verifyModule } from "../../ir/verify/index.js";
import type { DeviceArguments } from "../engines/contest.js";
import { partitionedCopy, type Partitioned } from "./partition.js";
import { UNKNOWN_RESULT_SHARDING, WholeArrays } from "./whole-arrays.js";

/** How to run a sharded module. */
export interface ShardedOptions extends Omit<DeviceOptions, "replicas" | "partitions" | "topology" | "failAfter"> {
  /** What runs between collectives. The default is `wasm`. */
  readonly engine?: "wasm" | "interp" | undefined;
  /** As for `compile`. */
  readonly threads?: number | undefined;
  /** As for `compile`. */
  readonly native?: boolean | undefined;
}

function partitionedFormOf(module: Module): Partitioned | undefined {
  if (needsPartitioning(module)) return partitionedCopy(module);
  if (!isPartitioned(module) && gridOf(module).partitionCount === 1) return undefined;
  return { module, whole: WholeArrays.of(module) ?? fail("the module does not say how its parameters are sharded") };
}

/** As `evaluateOnDevices`, on the engine that the options choose. */
export async function runOnEach(
  module: Module,
  args: DeviceArguments,
  options: ShardedOptions & GridOptions,
): Promise<Literal[]> {
  const settings = { ...options, infeed: undefined, outfeed: undefined };
  const compiled = options.engine === "interp" ? undefined : await compileStretches(module, args.length, settings);
  try {
    return evaluateOnDevices(module, args, { ...options, plans: compiled?.plans });
  } finally {
    compiled?.dispose();
  }
}

/**
 * Runs a sharded module of one replica, partitioned or not, on whole arrays, and gives whole arrays. It leaves the
 * module as it was, and throws if devices differ on a part of the result that they should share.
 */
export async function runSharded(
  original: Module,
  args: readonly Literal[],
  options: ShardedOptions = {},
): Promise<Literal> {
  const { replicaCount } = original.header;
  ensure(replicaCount === 1, () => `the module has ${replicaCount} replicas, so it needs evaluateOnDevices`);
  verifyModule(original);
  const partitioned = partitionedFormOf(original);
  if (!partitioned) return at(await runOnEach(original, [args], options), 0);
  const { module, whole } = partitioned;
  ensure(whole.result !== undefined, () => UNKNOWN_RESULT_SHARDING);
  checkArguments(whole.stub, args);
  return at(whole.join(await runOnEach(module, whole.cut([args]), options)), 0);
}
