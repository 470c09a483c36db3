// What one device of a sharded module holds, computes and sends.
import { isPartitioned } from "../../analysis/partitioned.js";
import type { Topology } from "../../analysis/topology.js";
import { Workload } from "../../analysis/workload.js";
import { isCollective } from "../../devices/groups.js";
import { describeSource } from "../../ir/annotations/metadata.js";
import { freshResultOf, synchronousOpcodeOf } from "../../ir/async.js";
import { cloneModule } from "../../ir/copy.js";
import { ensure, plural } from "../../ir/error.js";
import { deviceCount } from "../../ir/groups.js";
import { at, sum } from "../../ir/lists.js";
import { allInstructions, type Module } from "../../ir/module.js";
import { printShape } from "../../ir/shape.js";
import { isSharded, namedMeshesOf } from "../../ir/sharding/shardy.js";
import { FROM_KEY, TO_KEY } from "../../passes/spmd/partition/device.js";
import { runPasses } from "../../pipeline/run-passes.js";
import { moduleStats, type Stats, type StatsOptions } from "../stats.js";
import { ExchangeMeter } from "./exchanges.js";
import { resizeMeshes, type AxisSizes } from "./remesh.js";

/** On what devices to partition, and how to break the totals down. */
export interface PartitionStatsOptions extends StatsOptions {
  /** Other sizes for some of the mesh's named axes. */
  readonly mesh?: AxisSizes | undefined;
  /** Without one, all devices share a host. */
  readonly topology?: Topology | undefined;
  /** Hears of each large array that an op makes the devices gather. */
  readonly warn?: ((message: string) => void) | undefined;
}

/** The bytes that a device sends in one run of the module: the mean over all devices. */
export interface Sent {
  readonly bytes: number;
  readonly acrossHosts: number;
}

/** One collective of a partitioned module. */
export interface Exchange extends Sent {
  readonly instruction: string;
  readonly opcode: string;
  readonly shape: string;
  readonly runs: number;
  /** How many devices meet, and the mesh axes along which they lie. */
  readonly devices: number;
  readonly axes: readonly string[];
  readonly source: string | undefined;
  readonly opName: string | undefined;
  /** How the array lay, and how it was needed. Nothing for a collective that the module had already. */
  readonly from: string | undefined;
  readonly to: string | undefined;
}

/** The `Stats` of one device's program, and what it sends. */
export interface PartitionStats extends Stats {
  readonly devices: number;
  readonly mesh: AxisSizes;
  readonly sent: Sent;
  /** The most bytes first. */
  readonly exchanges: readonly Exchange[];
}

/** Partitions and optimizes a copy of the module, unless it is partitioned already, and counts from shapes alone. */
export function partitionStats(original: Module, options: PartitionStatsOptions = {}): PartitionStats {
  const { topology, warn } = options;
  const module = cloneModule(original);
  const isDone = isPartitioned(module);
  ensure(isDone || allInstructions(module).some(isSharded), () => "the module has no shardings to partition it by");
  ensure(!isDone || !options.mesh, () => "the module is partitioned already, so its mesh cannot change");
  if (options.mesh) resizeMeshes(module, options.mesh);
  const meshes = namedMeshesOf(module);
  if (!isDone)
    runPasses(module, "spmd-partitioning{explain},optimize,all-reduce-reassociate,reduce-scatter-reassociate", {
      warn,
    });
  const mesh = meshes.find(({ order }) => order.count === module.header.partitionCount);
  const devices = deviceCount(module.header);
  ensure(
    !topology || topology.deviceCount === devices,
    () => `the topology has ${plural(topology?.deviceCount ?? 0, "device")}, but the module runs on ${devices}`,
  );

  const stats = moduleStats(module, options);
  const workload = new Workload(module);
  const meter = new ExchangeMeter(module, mesh, topology);
  const exchanges = allInstructions(workload)
    .filter(isCollective)
    .filter(({ parent }) => workload.runsOf(parent) > 0)
    .map((instr): Exchange => {
      const runs = workload.runsOf(instr.parent);
      return {
        instruction: instr.name,
        opcode: synchronousOpcodeOf(instr),
        shape: printShape(freshResultOf(instr)),
        runs,
        ...meter.measure(instr, runs),
        source: describeSource(instr),
        opName: instr.metadata?.opName,
        from: instr.frontendAttributes?.get(FROM_KEY),
        to: instr.frontendAttributes?.get(TO_KEY),
      };
    });
  return {
    ...stats,
    devices,
    mesh: Object.fromEntries(mesh?.names.map((name, i) => [name, at(mesh.sizes, i)]) ?? []),
    sent: {
      bytes: sum(exchanges.map(({ bytes }) => bytes)),
      acrossHosts: sum(exchanges.map(({ acrossHosts }) => acrossHosts)),
    },
    exchanges: exchanges.sort((a, b) => b.bytes - a.bytes),
  };
}
