// How whole arrays get to the devices of one version of a program.
import { needsPartitioning } from "../../custom-calls/manual-regions.js";
import { checkArguments } from "../../interp/index.js";
import type { Module } from "../../ir/module.js";
import type { Shape } from "../../ir/shape.js";
import { Convention } from "../../tools/convention.js";
import { convertedArguments } from "../../tools/debug/compare.js";
import type { DeviceArguments } from "../../tools/engines/contest.js";
import { WholeArrays } from "../../tools/sharded/whole-arrays.js";
import type { EngineOptions } from "./execute.js";
import { argumentsOfVersion, type Program } from "./program.js";

export interface Spread {
  /** What each device runs, and how it is called. */
  readonly local: Program;
  /** For its results. */
  readonly whole: WholeArrays;
  /** The whole result of the module as it was read, if that is known. */
  readonly resultAsRead: Shape | undefined;
  /** The arguments of each device, from those of each replica. */
  cut(lists: DeviceArguments): DeviceArguments;
}

/** They may have been read for another version, with other float types. */
function fitted(stub: Module, lists: DeviceArguments): DeviceArguments {
  const converted = lists.map((own) => convertedArguments(stub, own));
  for (const own of converted) checkArguments(stub, own);
  return converted;
}

/** Nothing if the version runs on whole arrays as it is, or does not say how to cut them. */
export async function spreadOf(version: Program, options: EngineOptions): Promise<Spread | undefined> {
  const { module: given, asRead, wholeAsRead } = version;
  if (wholeAsRead) {
    const changed = asRead.changesIn(given).length > 0 ? WholeArrays.of(given) : wholeAsRead;
    return (
      changed && {
        local: version,
        whole: changed,
        resultAsRead: wholeAsRead.result,
        cut: (lists) => wholeAsRead.cut(fitted(wholeAsRead.stub, lists)).map((own) => argumentsOfVersion(version, own)),
      }
    );
  }
  const isOursToPartition = options.engine !== "xla" && needsPartitioning(given, options);
  const { module, whole } = isOursToPartition
    ? (await import("../../tools/sharded/partition.js")).partitionedCopy(given, options)
    : { module: given, whole: WholeArrays.of(given) };
  return (
    whole && {
      local: { module, asRead: new Convention(module) },
      whole,
      resultAsRead: asRead.signature.result,
      cut: (lists) => whole.cut(fitted(asRead.stub, lists).map((own) => asRead.argumentsFor(whole.stub, own))),
    }
  );
}
