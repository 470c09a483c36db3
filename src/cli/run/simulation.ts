// The simulated devices, from the flags.
import { needsPartitioning } from "../../custom-calls/manual-regions.js";
import { evaluateOnDevices, gridOf, type DeviceOptions } from "../../devices/index.js";
import { compileStretches, type CompiledStretches } from "../../engine/stretches/compile.js";
import { deviceCount } from "../../ir/groups.js";
import { at, range } from "../../ir/lists.js";
import type { Literal } from "../../ir/literal.js";
import type { Module } from "../../ir/module.js";
import type { DeviceArguments } from "../../tools/engines/contest.js";
import { allowFusedMultiplyAdd } from "../io/jit.js";
import { readTopology } from "../io/topology.js";
import type { EngineOptions } from "./execute.js";
import { printCallback, runSettingsOf } from "./settings.js";

type Options = EngineOptions & { readonly topology?: string };

export async function deviceSettingsOf(options: Options): Promise<DeviceOptions> {
  const { replicas, partitions, failAfter } = options;
  const topology = await readTopology(options);
  const onCallback = options.isRerun ? undefined : printCallback;
  return { ...runSettingsOf(options), onCallback, replicas, partitions, failAfter, topology };
}

/** Nothing under `--engine=interp`. */
export async function compileForDevices(module: Module, options: Options): Promise<CompiledStretches | undefined> {
  const { engine, threads, compilesAll } = options;
  if (engine === "interp") return undefined;
  allowFusedMultiplyAdd();
  const devices = deviceCount(gridOf(module, options));
  return compileStretches(module, devices, { ...runSettingsOf(options), threads, compilesAll });
}

interface Simulator {
  readonly compileSeconds: number | undefined;
  /** Where there are fewer lists of arguments than devices, as for a `shard_map`, the partitions of a replica share one. */
  readonly run: (args: DeviceArguments) => Literal[];
  readonly dispose: () => void;
}

async function partitioningSimulator(original: Module, options: Options): Promise<Simulator> {
  const { module, whole } = (await import("../../tools/sharded/partition.js")).partitionedCopy(original, options);
  const parts = await simulator(module, { ...options, partitions: whole.partitions });
  return { ...parts, run: (args) => whole.join(parts.run(whole.cut(args))) };
}

export async function simulator(module: Module, options: Options): Promise<Simulator> {
  if (needsPartitioning(module, options)) return partitioningSimulator(module, options);
  const settings = await deviceSettingsOf(options);
  const count = deviceCount(gridOf(module, options));
  const start = performance.now();
  const compiled = await compileForDevices(module, options);
  return {
    compileSeconds: compiled && (performance.now() - start) / 1000,
    run(args) {
      const sharers = count / args.length;
      const all = range(count).map((device) => at(args, Math.floor(device / sharers)));
      const results = evaluateOnDevices(module, all, { ...settings, plans: compiled?.plans });
      return results.filter((_, device) => device % sharers === 0);
    },
    dispose: () => compiled?.dispose(),
  };
}
