// What the dumps of a module are run on: the flags' arguments, or those of one of its snapshots.
import type { Snapshot } from "../../formats/format.js";
import { readSnapshot } from "../../formats/read.js";
import { awaitedOrFault, ensure, HloError } from "../../ir/error.js";
import { at } from "../../ir/lists.js";
import type { Module } from "../../ir/module.js";
import { isSameProgram } from "../../tools/bisect/constants.js";
import type { BisectOptions } from "../../tools/bisect/index.js";
import type { DumpSeries } from "../../tools/xla/dump-names.js";
import { readDump, type DumpReader } from "../../tools/xla/stages.js";
import { warn } from "../io/terminal.js";
import { givenArguments, type ArgumentOptions } from "../run/arguments.js";
import { hasResult } from "../run/recorded.js";
import { recordedResult } from "../run/value-files.js";

export interface Inputs extends Pick<BisectOptions, "args" | "snapshot"> {
  /** As in "on seeded arguments". */
  readonly label: string;
}

type Found = Snapshot & { readonly file: string };

/** The first of the last dump's program that has a result, or else the first that can be read. */
async function bestSnapshot({ snapshots, dumps }: DumpSeries, reader: DumpReader): Promise<Found | undefined> {
  if (snapshots.length === 0) return undefined;
  const last = await awaitedOrFault(readDump(at(dumps, dumps.length - 1).file, reader));
  const read = async (file: string): Promise<Found> => ({
    ...(await readSnapshot(await reader.read(file), { sourceName: file, allowUnknown: true })),
    file,
  });
  let first: Found | undefined;
  for (const file of snapshots) {
    const found = await awaitedOrFault(read(file));
    if (found instanceof HloError) warn(`${file} is passed over: ${found.message}`);
    else if (last instanceof HloError || (hasResult(found) && isSameProgram(found.module, last))) return found;
    else first ??= found;
  }
  return first;
}

async function inputsFrom(found: Found, module: Module, options: ArgumentOptions): Promise<Inputs> {
  const { file, arguments: lists = [] } = found;
  const { replicaCount, partitionCount } = module.header;
  const devices = replicaCount * partitionCount;
  ensure(devices === 1 || lists.length === devices, () => `it does not hold the arguments of all ${devices} devices`);
  const recorded = { arguments: lists.length > 0 ? lists : [[]], result: undefined };
  const args = await givenArguments(module, replicaCount, { ...options, recorded });
  const stored = devices === 1 && hasResult(found) ? found.result : undefined;
  const result = stored && recordedResult(stored, module.entry.root.shape, "the result", file);
  return { args, snapshot: { module: found.module, result }, label: `the arguments in ${file}` };
}

export async function inputsFor(series: DumpSeries, reader: DumpReader, options: ArgumentOptions): Promise<Inputs> {
  const found = await bestSnapshot(series, reader);
  const snapshot = found && { module: found.module };
  const firstModule = (): Promise<Module> => readDump(at(series.dumps, 0).file, reader);
  if (options.arg !== undefined || options.args !== undefined) {
    const module = await firstModule();
    const args = await givenArguments(module, module.header.replicaCount, options);
    return { args, snapshot, label: "the given arguments" };
  }
  if (found && options.seed === undefined) {
    const inputs = await awaitedOrFault(firstModule().then((module) => inputsFrom(found, module, options)));
    if (!(inputs instanceof HloError)) return inputs;
    warn(`${found.file} is passed over: ${inputs.message}`);
  }
  return { snapshot, label: `random arguments from --seed ${options.seed ?? 0}` };
}
