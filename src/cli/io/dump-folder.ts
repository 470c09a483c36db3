// A folder that XLA's `--xla_dump_to` has filled.
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { partsOf } from "../../formats/parts.js";
import { fail, plural, suggestion, type Note } from "../../ir/error.js";
import { at } from "../../ir/lists.js";
import { dumpSeriesIn, hasFilesOfXla, type DumpSeries } from "../../tools/xla/dump-names.js";
import type { DumpReader } from "../../tools/xla/stages.js";
import { systemReason } from "./diagnostics.js";
import { ensureHeapFor } from "./heap.js";
import { readBytes, SMALL_TEXT } from "./input.js";
import type { ModuleOptions } from "./modules.js";

export const DUMP_FLAGS = "--xla_dump_to=FOLDER --xla_dump_hlo_pass_re=.* --xla_dump_hlo_as_text";

function filesIn(folder: string): string[] {
  try {
    return readdirSync(folder);
  } catch (error) {
    return fail(`cannot read ${folder}: ${systemReason(error) ?? String(error)}`);
  }
}

function allSeriesIn(folder: string): DumpSeries[] {
  const files = filesIn(folder);
  const all = dumpSeriesIn(files);
  if (all.length > 0) return all;
  if (hasFilesOfXla(files)) {
    const remedy = "beside a flag such as --xla_dump_hlo_snapshots, XLA needs --xla_dump_hlo_as_text to write them";
    fail(`${folder} has files of XLA's, but no dumps of modules; ${remedy}`);
  }
  return fail(`${folder} is a folder with no dumps of XLA's; XLA_FLAGS="${DUMP_FLAGS}" makes them`);
}

const listing = (all: readonly DumpSeries[], folder: string): Note[] =>
  all.map(({ id, name, dumps }) => ({
    message: `module ${id} (${name}): ${plural(dumps.length, "dump")}, from ${join(folder, at(dumps, 0).file)}`,
  }));

/** For a command that takes a file. */
export function refuseFolder(folder: string): never {
  const all = allSeriesIn(folder);
  const message = `this folder has XLA's dumps of ${plural(all.length, "module")}; name one file, or give the folder to bisect or view`;
  return fail(message, { sourceName: folder, notes: listing(all, folder) });
}

/** The modules that `--module` picks, by XLA's number or by name; or else all. */
export function chosenSeries(folder: string, { module: wishes }: ModuleOptions): DumpSeries[] {
  const all = allSeriesIn(folder);
  const isMeant = (wish: number | string, { id, name, title }: DumpSeries): boolean =>
    [id, name, title, title.split(".")[0]].includes(wish);
  for (const wish of wishes ?? []) {
    if (all.some((series) => isMeant(wish, series))) continue;
    const names = typeof wish === "string" ? all.map(({ name }) => name) : [];
    fail(`there is no module ${wish}${suggestion(String(wish), names)}`, {
      sourceName: folder,
      notes: listing(all, folder),
    });
  }
  return all.filter((series) => wishes?.some((wish) => isMeant(wish, series)) ?? true);
}

/** For what takes one module. */
export function onlySeries(chosen: readonly DumpSeries[], folder: string): DumpSeries {
  if (chosen.length === 1) return at(chosen, 0);
  const notes = listing(chosen, folder);
  return fail(`there are ${chosen.length} modules`, { kind: "several-modules", sourceName: folder, notes });
}

export async function readerFor(folder: string, options: ModuleOptions): Promise<DumpReader> {
  const plugins = options.plugin && (await (await import("../passes/plugins.js")).loadPlugins(options.plugin));
  async function read(file: string): Promise<Uint8Array> {
    const sourceName = join(folder, file);
    const bytes = await readBytes(sourceName, options);
    if (bytes.length > SMALL_TEXT) ensureHeapFor(at(partsOf(bytes, { sourceName }), 0), sourceName);
    return bytes;
  }
  return { read, plugins, allowUnknown: options.allowUnknown };
}
