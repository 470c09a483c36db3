// `hlo-opt run` on whole arrays, which it cuts and joins by the module's shardings.
import { gridOf } from "../../devices/grid.js";
import { awaitedOrFault, ensure, HloError, plural, restated } from "../../ir/error.js";
import { at } from "../../ir/lists.js";
import { tupleLiteral, type Literal } from "../../ir/literal.js";
import type { Module } from "../../ir/module.js";
import { printShape, sameShape, tupleShape, type Shape } from "../../ir/shape.js";
import type { DeviceArguments } from "../../tools/engines/contest.js";
import { UNKNOWN_RESULT_SHARDING, type WholeArrays } from "../../tools/sharded/whole-arrays.js";
import { argumentListCount } from "../flags/devices.js";
import { givenArguments, hasGivenArguments } from "./arguments.js";
import { runWithValues, type Options } from "./devices.js";
import { executeOnDevices } from "./execute.js";
import { areGivenPerDevice, argumentsPerDevice, namesDevice, PLACEHOLDER } from "./per-device.js";
import { argumentsOfVersion, runBoth, type Program } from "./program.js";
import type { Report } from "./report.js";
import { spreadOf, type Spread } from "./spread.js";
import { wholeValues } from "./whole-values.js";

export type WholeRun = (report: Report) => Promise<void>;

const parametersOf = ({ entry }: Module): Shape => tupleShape(entry.signature.parameters);

const onAll = ({ whole }: Spread, options: Options): Options => ({ ...options, partitions: whole.partitions });

/** For a module that was partitioned when it was read. Nothing if the arguments are those of each device. */
async function argumentsIfWhole(
  local: Module,
  { stub, partitions }: WholeArrays,
  replicas: number,
  options: Options,
): Promise<DeviceArguments | undefined> {
  if (areGivenPerDevice(stub, replicas, options)) return undefined;
  const couldBeEither = !hasGivenArguments(options) || sameShape(parametersOf(stub), parametersOf(local));
  if (options.partitions !== undefined && (couldBeEither || options.partitions !== partitions)) return undefined;
  const lists = await awaitedOrFault(argumentsPerDevice(stub, replicas, options));
  if (!(lists instanceof HloError)) return lists;
  const shards = await awaitedOrFault(givenArguments(local, replicas * partitions, options));
  if (shards && !(shards instanceof HloError)) return undefined;
  const choices = `; give whole arrays, ${printShape(parametersOf(stub))}, or shards, ${printShape(parametersOf(local))}`;
  const isAboutShapes = shards !== undefined && shards.message !== lists.message;
  throw isAboutShapes ? restated(lists, { reword: (message) => message + choices }) : lists;
}

/** For each replica. */
async function wholeArguments(
  { asRead, wholeAsRead }: Program,
  replicas: number,
  options: Options,
): Promise<DeviceArguments | undefined> {
  if (options.resume !== undefined) return [];
  if (wholeAsRead) return argumentsIfWhole(asRead.stub, wholeAsRead, replicas, options);
  ensure(
    !namesDevice(options),
    () => `the module takes whole arrays until it is partitioned, so its arguments have no ${PLACEHOLDER}`,
  );
  return argumentsPerDevice(asRead.stub, replicas, options);
}

async function compare(
  [first, second]: readonly [Program, Program],
  spreads: ReadonlyMap<Program, Spread>,
  lists: DeviceArguments,
  report: Report,
  options: Options,
): Promise<void> {
  const isJoined = [...spreads.values()].every(({ whole }) => whole.result);
  ensure(isJoined || spreads.size === 2, () => `${UNKNOWN_RESULT_SHARDING}, so it cannot be compared with a whole one`);
  async function runVersion(version: Program): Promise<readonly Literal[]> {
    const spread = spreads.get(version);
    if (!spread) {
      const args = lists.map((own) => argumentsOfVersion(version, own));
      return executeOnDevices(version.module, args, options);
    }
    const results = await executeOnDevices(spread.local.module, spread.cut(lists), onAll(spread, options));
    return isJoined ? spread.whole.join(results) : results;
  }
  const { got, want } = await runBoth(first, second, runVersion);
  if (got.length > 1) report.compare(tupleLiteral(got), tupleLiteral(want), got.length);
  else report.compare(at(got, 0), at(want, 0));
}

/** Nothing if the values are those of each device. */
export async function wholeRunOf(
  first: Program,
  second: Program | undefined,
  options: Options,
): Promise<WholeRun | undefined> {
  const { replicaCount } = gridOf(first.module, options);
  const spreads = new Map<Program, Spread>();
  for (const version of second ? [first, second] : [first]) {
    const spread = await spreadOf(version, options);
    if (spread) spreads.set(version, spread);
    else if (argumentListCount(version.module, options) !== replicaCount) return undefined;
  }
  const lists = spreads.size > 0 ? await wholeArguments(first, replicaCount, options) : undefined;
  if (!lists) return undefined;
  for (const { whole } of spreads.values()) {
    const { partitions = whole.partitions } = options;
    ensure(
      partitions === whole.partitions,
      () => `the module is cut for ${plural(whole.partitions, "partition")}, but the run has ${partitions}`,
    );
  }
  if (second) return (report) => compare([first, second], spreads, lists, report, options);

  const spread = spreads.get(first)!;
  const { module } = spread.local;
  const { against } = options;
  const settings = onAll(spread, options);
  if (!against) return (report) => runWithValues(module, wholeValues(first, spread, lists, settings), report, settings);
  return async (report) =>
    (await import("./against.js")).runAgainst(module, spread.cut(lists), report, settings, against);
}
