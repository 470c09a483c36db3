// The run that one of XLA's snapshots recorded, as arguments and a result for a module.
import { joinShards, placementsOf } from "../../devices/shards.js";
import type { Snapshot } from "../../formats/format.js";
import { fits } from "../../interp/arguments.js";
import { ensure, fail, plural } from "../../ir/error.js";
import { at, range } from "../../ir/lists.js";
import { arraysOf, type ArrayLiteral, type Literal } from "../../ir/literal.js";
import type { Module } from "../../ir/module.js";
import { arraysIn, tupleShape } from "../../ir/shape.js";
import type { RunOptions } from "../flags/run.js";
import { note } from "../io/terminal.js";
import { assemble } from "./value-files.js";

/** What the module's own file holds for a run of it. */
export interface Recorded {
  readonly arguments: readonly (readonly Literal[])[];
  readonly result: Literal | undefined;
}

export interface RecordedOptions {
  readonly recorded?: Recorded | undefined;
}

/** XLA also dumps before it runs, with an empty tuple for the result. */
export const hasResult = ({ result }: Snapshot): boolean => result !== undefined && arraysOf(result).length > 0;

/** Nothing if a flag asks for other arguments, since the stored result belongs to the stored ones. */
export function recordedRun(snapshot: Snapshot, options: RunOptions & { resume?: string }): Recorded | undefined {
  const { module, arguments: lists = [], result } = snapshot;
  const hasParameters = module.entry.parameters.length > 0;
  const isOverridden = [options.arg, options.args, options.resume].some((flag) => flag !== undefined);
  if (isOverridden || (hasParameters && (options.seed !== undefined || !lists.some((list) => list.length > 0)))) return;
  if (hasParameters) note("The arguments are those in the snapshot.");
  if (hasParameters && !hasResult(snapshot)) note("It holds no result to compare with.");
  return { arguments: hasParameters ? lists : [], result: hasResult(snapshot) ? result : undefined };
}

/** A module that is not partitioned yet takes whole arrays, and its snapshot has each device's shard. */
function withShardsJoined(module: Module, lists: readonly (readonly ArrayLiteral[])[]): (readonly ArrayLiteral[])[] {
  const { partitionCount } = module.header;
  if (partitionCount === 1 || lists.length % partitionCount !== 0) return [...lists];
  const slots = module.entry.parameters.flatMap((parameter) => {
    const placements = placementsOf(module, parameter);
    return arraysIn(parameter.shape).map((shape, i) => ({ shape, placement: placements[i] }));
  });
  return range(lists.length / partitionCount).flatMap((replica) => {
    const partitions = lists.slice(replica * partitionCount, (replica + 1) * partitionCount);
    const wholes = slots.map(({ shape, placement }, i) => {
      const shards = partitions.map((arrays) => at(arrays, i));
      return placement && !fits(at(shards, 0), shape) ? joinShards(shards, shape, placement) : undefined;
    });
    return partitions.map((arrays) => arrays.map((array, i) => wholes[i] ?? array));
  });
}

function forDevices<T>(lists: readonly T[], count: number, { header }: Module, file: string): readonly T[] {
  const { replicaCount, partitionCount } = header;
  if (lists.length === count) return lists;
  if (lists.length === 1) return range(count).map(() => at(lists, 0));
  const runsAsOnePartition = count === replicaCount && lists.length === replicaCount * partitionCount;
  if (runsAsOnePartition) return range(count).map((replica) => at(lists, replica * partitionCount));
  return fail(`${file} holds the arguments of ${lists.length} devices, but the module runs on ${count}`);
}

/** A list for each of `count` devices. A runtime stores the arrays one by one, however the parameters nest them. */
export function recordedArguments(
  module: Module,
  count: number,
  stored: Recorded["arguments"],
  file: string,
): (readonly Literal[])[] {
  const all = tupleShape(module.entry.signature.parameters);
  const wanted = arraysIn(all).length;
  const lists = (stored.length > 0 ? stored : [[]]).map((list) => list.flatMap(arraysOf));
  for (const { length } of lists) {
    ensure(length === wanted, () => `the module takes ${plural(wanted, "array")}, but ${file} holds ${length}`);
  }
  return forDevices(withShardsJoined(module, lists), count, module, file).map((arrays) => {
    const value = assemble(all, arrays);
    return value.kind === "tuple" ? value.elements : [];
  });
}
