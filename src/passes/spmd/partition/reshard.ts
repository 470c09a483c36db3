// Moves an array from one split to another.
import {
  at,
  byteSize,
  sameList,
  sum,
  type ArrayShape,
  type Combiner,
  type DeviceAxes,
  type Instruction,
  type Split,
} from "../../../toolkit/index.js";
import { sameSplit, shardDims } from "../splits.js";
import type { Device } from "./device.js";
import { Route, type Move, type Trip } from "./routes.js";

const paddedDims = (system: DeviceAxes, dims: readonly number[], split: Split): number[] =>
  shardDims(system, dims, split).map((size, d) => size * system.sizeOf(at(split, d)));

/** Two splits that pad a dimension differently have no shard in common, so it is whole in between. */
function legsOf(system: DeviceAxes, dims: readonly number[], trip: Trip): Trip[] {
  const { from, to } = trip;
  if (sameSplit(from, to)) return trip.partial.length > 0 ? [trip] : [];
  const [before, after] = [paddedDims(system, dims, from), paddedDims(system, dims, to)];
  const between = to.map((axes, d) => (at(from, d).length > 0 && before[d] !== after[d] ? [] : axes));
  return sameSplit(between, to)
    ? [trip]
    : [
        { ...trip, to: between },
        { ...trip, from: between, partial: [] },
      ];
}

/** The bytes that a device sends on the way. */
export const bytesSent = (system: DeviceAxes, whole: ArrayShape, trip: Trip): number =>
  byteSize(whole) * sum(legsOf(system, whole.dims, trip).map((leg) => Route.cheapest(system, leg).sent));

export function reshard(
  device: Device,
  x: Instruction,
  { dims }: ArrayShape,
  trip: Trip,
  combiner: Combiner = "add",
): Instruction {
  const { b, system } = device;
  let shard = x;
  for (const leg of legsOf(system, dims, trip)) {
    const padding = paddedDims(system, dims, leg.to).map((size, d) => ({
      high: at(leg.from, d).length > 0 ? 0 : size - at(dims, d),
    }));
    if (padding.some(({ high }) => high > 0)) shard = b.pad(shard, 0, padding);
    const { moves } = Route.cheapest(system, leg);
    shard = device.during(trip, () => moves.reduce((moved, move) => make(device, moved, move, combiner), shard));
    const wanted = shardDims(system, dims, leg.to);
    if (!sameList(shard.dims, wanted))
      shard = b.slice(
        shard,
        dims.map(() => 0),
        wanted,
      );
  }
  return shard;
}

function make(device: Device, x: Instruction, move: Move, combiner: Combiner): Instruction {
  switch (move.kind) {
    case "slice":
      return device.slice(
        x,
        x.dims.map((_, d) => (d === move.d ? move.axes : [])),
      );
    case "all-gather":
      return device.allGather(x, move.d, move.axes);
    case "reduce-scatter":
      return device.reduceScatter(x, move.d, move.axes, combiner);
    case "all-reduce":
      return device.allReduce(x, move.axes, combiner);
    case "all-to-all":
      return device.allToAll(x, move.from, move.to, move.axes);
    case "permute":
      return device.permute(x, move.from, move.to);
  }
}
