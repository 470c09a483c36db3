// Where the ids of a collective lie, for the passes that lower one for a topology.
import {
  allInstructions,
  deviceCount,
  ensure,
  groupMode,
  option,
  plural,
  Topology,
  type DeviceGrid,
  type GroupAttrs,
  type Instruction,
  type Module,
  type PassContext,
} from "../../toolkit/index.js";

export const topologyOptions = {
  hosts: option.list(option.count("the devices on each host, in place of --topology", 0), []),
  "per-host": option.count("the devices on every host, in place of --topology", 0),
};

export interface Placement {
  readonly grid: DeviceGrid;
  readonly hostOf: (device: number) => number;
}

/** The pass's options win over the pipeline's topology; with neither there is one host. */
export function placementOf(
  { header }: Module,
  { hosts, "per-host": perHost }: { readonly hosts: readonly number[]; readonly "per-host": number },
  context: PassContext,
): Placement {
  ensure(hosts.length === 0 || perHost === 0, () => "give hosts or per-host, not both");
  if (perHost > 0) return { grid: header, hostOf: (device) => Math.floor(device / perHost) };
  const topology = hosts.length > 0 ? Topology.ofSizes(hosts) : context.topology;
  if (!topology) return { grid: header, hostOf: () => 0 };
  const count = deviceCount(header);
  ensure(
    count <= topology.deviceCount,
    () => `the module runs on ${count} devices, but the topology has ${plural(topology.deviceCount, "device")}`,
    "unsupported",
  );
  return { grid: header, hostOf: (device) => topology.hostOf(device) };
}

/** The host of an id. Where each partition, or each replica, has the same groups, the first one's hosts decide. */
export function hostOfId(attrs: GroupAttrs, { grid, hostOf }: Placement): (id: number) => number {
  return groupMode(attrs) === "cross-replica" ? (replica) => hostOf(replica * grid.partitionCount) : hostOf;
}

/** Gives a function that returns, each time, a channel id that the module does not use yet. */
export function freshChannelIds(module: Module): () => number {
  let last: number | undefined;
  const channelOf = ({ attrs }: Instruction): number => ("channel_id" in attrs ? (attrs.channel_id ?? 0) : 0);
  const highestInUse = (): number =>
    allInstructions(module).reduce((highest, instr) => Math.max(highest, channelOf(instr)), 0);
  return () => {
    last = (last ?? highestInUse()) + 1;
    return last;
  };
}
