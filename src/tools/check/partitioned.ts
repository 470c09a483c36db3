// A trial's arguments are whole arrays, also for a version that runs on shards.
import { recordsWholes } from "../../analysis/partitioned.js";
import { needsPartitioning } from "../../custom-calls/manual-regions.js";
import { evaluateOnDevices } from "../../devices/index.js";
import type { EvaluateOptions } from "../../interp/index.js";
import { deviceCount, type DeviceGrid } from "../../ir/groups.js";
import { at, range } from "../../ir/lists.js";
import type { Literal } from "../../ir/literal.js";
import type { Module } from "../../ir/module.js";
import type { Convention } from "../convention.js";
import type { DeviceArguments } from "../engines/contest.js";
import { partitionedCopy, type Partitioned } from "../sharded/partition.js";
import { WholeArrays } from "../sharded/whole-arrays.js";

interface Options extends Omit<EvaluateOptions, "outfeed"> {
  /** One for each list of arguments. */
  readonly outfeed: readonly Literal[][];
}

/** Nothing if the module runs as it is. */
export function partitionedFormOf(module: Module, grid: DeviceGrid, convention: Convention): Partitioned | undefined {
  if (needsPartitioning(module, { partitions: grid.partitionCount }))
    return partitionedCopy(module, { replicate: true });
  const whole = recordsWholes(module) && !convention.takesShards ? WholeArrays.of(module) : undefined;
  return whole && { module, whole };
}

/** Gives a whole result for each list of `args`, of which a replica has one, or one for each partition. */
export function runOnWholes(
  { module, whole }: Partitioned,
  convention: Convention,
  args: DeviceArguments,
  { infeed = [], outfeed, onCallback, ...options }: Options,
): Literal[] {
  const { replicaCount } = module.header;
  const listsEach = args.length / replicaCount;
  const wholes = range(replicaCount).map((replica) =>
    convention.argumentsFor(whole.stub, at(args, replica * listsEach)),
  );
  const devices = range(deviceCount(module.header));
  const listOf = (device: number): number => Math.floor((device * args.length) / devices.length);
  const results = evaluateOnDevices(module, whole.cut(wholes), {
    ...options,
    infeed: devices.map(() => infeed),
    outfeed: devices.map((device) => at(outfeed, listOf(device))),
    onCallback: (values, instr, device) => onCallback?.(values, instr, listOf(device)),
  });
  return whole.join(results).flatMap((result) => range(listsEach).map(() => result));
}
