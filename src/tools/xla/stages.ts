// Reads the dumps of one module in order, and tells which passes lie between each and the one before.
import { readModule } from "../../formats/read.js";
import { awaitedOrFault, fail, HloError } from "../../ir/error.js";
import { at } from "../../ir/lists.js";
import type { Module } from "../../ir/module.js";
import { targetsIn, type Plugin } from "../../pipeline/plugins.js";
import { clashIn, type Dump, type DumpSeries } from "./dump-names.js";

/** How to get at the files of a folder of dumps. */
export interface DumpReader {
  /** The content of one of the files, unpacked. */
  read(file: string): Uint8Array | Promise<Uint8Array>;
  readonly allowUnknown?: boolean | undefined;
  /** Their custom-call targets are declared in each module. */
  readonly plugins?: readonly Plugin[] | undefined;
}

/** Where in the compilation a dump stands. */
export interface StagePlace {
  readonly file: string;
  /** The pass that made it, if that is known. */
  readonly pass: string | undefined;
  /** The pass, or else words for what made it. */
  readonly title: string;
  /** Whether passes that left no dump may have had a part in it. */
  readonly followsGap: boolean;
}

/** A dump that differs from the one before it. The module is not verified. */
export interface Stage extends StagePlace {
  readonly module: Module | HloError;
}

/** With any other pattern, a pass may change the module and leave no dump. */
async function dumpsEveryChange({ flags, dumps }: DumpSeries, reader: DumpReader): Promise<boolean> {
  if (!dumps.some(({ kind }) => kind === "pass")) return false;
  const text = flags === undefined ? "" : new TextDecoder().decode(await reader.read(flags));
  return (/^xla_dump_hlo_pass_re: "(.*)"/m.exec(text)?.[1] ?? ".*") === ".*";
}

/** A pass that runs a pipeline of its own, as the partitioner does, shows its work at the start of that one. */
function enclosingPass(dumps: readonly Dump[], index: number): string | undefined {
  const { pipeline, next } = at(dumps, index - 1);
  if (next === at(dumps, index).pipeline) return undefined;
  const resumed = dumps.find((dump, i) => i >= index && dump.pipeline === pipeline);
  return resumed?.pass === next ? next : undefined;
}

function placeOf(dumps: readonly Dump[], index: number, isComplete: boolean): StagePlace {
  const dump = at(dumps, index);
  const { file, kind, step, pipeline } = dump;
  const previous = dumps[index - 1];
  if (!previous) {
    return { file, pass: dump.pass, title: dump.pass ?? "input", followsGap: kind !== "input" && step !== 0 };
  }
  const pass = kind === "pass" ? (dump.pass ?? enclosingPass(dumps, index)) : undefined;
  if (pass === undefined) {
    const last = previous.kind === "input" ? "(all passes)" : "(after the last pipeline)";
    return { file, pass, title: kind === "pass" ? `(before ${pipeline})` : last, followsGap: true };
  }
  const isConsecutive = step === (previous.step ?? -1) + 1;
  return { file, pass, title: pass, followsGap: !isConsecutive || !(isComplete || previous.next === pass) };
}

async function parse(bytes: Uint8Array, file: string, { allowUnknown = false, plugins }: DumpReader): Promise<Module> {
  const module = await readModule(bytes, { sourceName: file, allowUnknown });
  module.declare(...targetsIn(plugins));
  return module;
}

export const readDump = async (file: string, reader: DumpReader): Promise<Module> =>
  parse(await reader.read(file), file, reader);

const sameBytes = (a: Uint8Array, b: Uint8Array): boolean =>
  a.length === b.length && a.every((byte, i) => byte === b[i]);

function ensureOneCompilation(series: DumpSeries): void {
  const clash = clashIn(series);
  if (!clash) return;
  const notes = clash.map(({ file }) => ({ message: file }));
  fail(`${series.title} has dumps of more than one compilation; dump again into an empty folder`, { notes });
}

/** One at a time, since together they may not fit in memory. */
export async function* stagesOf(series: DumpSeries, reader: DumpReader): AsyncGenerator<Stage> {
  ensureOneCompilation(series);
  const isComplete = await dumpsEveryChange(series, reader);
  let previous: Uint8Array | undefined;
  for (const [index, { file }] of series.dumps.entries()) {
    const bytes = await reader.read(file);
    if (previous && sameBytes(bytes, previous)) continue;
    previous = bytes;
    yield { ...placeOf(series.dumps, index, isComplete), module: await awaitedOrFault(parse(bytes, file, reader)) };
  }
}
