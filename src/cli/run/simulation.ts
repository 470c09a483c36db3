// The simulated devices, from the flags.
import { evaluateOnDevices, gridOf, type DeviceOptions } from "../../devices/index.js";
import { deviceCount } from "../../ir/groups.js";
import { at, range } from "../../ir/lists.js";
import type { Literal } from "../../ir/literal.js";
import type { Module } from "../../ir/module.js";
import type { DeviceArguments } from "../../tools/engines/contest.js";
import type { DeviceFlags } from "../flags/devices.js";
import type { RunOptions } from "../flags/run.js";
import { readTopology } from "../io/topology.js";
import { printCallback, runSettingsOf } from "./settings.js";

type Options = DeviceFlags & RunOptions & { readonly topology?: string; readonly isRerun?: boolean };

export async function deviceSettingsOf(options: Options): Promise<DeviceOptions> {
  const { replicas, partitions, failAfter } = options;
  const topology = await readTopology(options);
  const onCallback = options.isRerun ? undefined : printCallback;
  return { ...runSettingsOf(options), onCallback, replicas, partitions, failAfter, topology };
}

/** Where there are fewer lists of arguments than devices, as for a `shard_map`, the partitions of a replica share one. */
export async function simulator(module: Module, options: Options): Promise<(args: DeviceArguments) => Literal[]> {
  const settings = await deviceSettingsOf(options);
  const count = deviceCount(gridOf(module, options));
  return (args) => {
    const sharers = count / args.length;
    const all = range(count).map((device) => at(args, Math.floor(device / sharers)));
    return evaluateOnDevices(module, all, settings).filter((_, device) => device % sharers === 0);
  };
}
