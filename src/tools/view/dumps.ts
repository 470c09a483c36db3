import { HloError, resultOrFault } from "../../ir/error.js";
import { at } from "../../ir/lists.js";
import type { Module } from "../../ir/module.js";
import { verifyModule } from "../../ir/verify/index.js";
import type { DumpSeries } from "../xla/dump-names.js";
import { readDump, stagesOf, type DumpReader } from "../xla/stages.js";
import { viewModule, type ViewOptions } from "./index.js";

type Options = DumpReader & Pick<ViewOptions, "format" | "around" | "depth" | "onWarning">;

async function* soundStages(series: DumpSeries, options: Options): AsyncGenerator<{ title: string; module: Module }> {
  for await (const { title, file, module } of stagesOf(series, options)) {
    const fault = module instanceof HloError ? module : resultOrFault(() => verifyModule(module));
    if (fault) options.onWarning?.(`${file} is left out: ${fault.message}`);
    else if (!(module instanceof HloError)) yield { title, module };
  }
}

/** A page that steps through XLA's passes, or a drawing of the last dump. */
export async function viewDumps(series: DumpSeries, options: Options): Promise<string> {
  if ((options.format ?? "html") === "html") {
    return (await import("./html.js")).renderStages(soundStages(series, options), options);
  }
  const last = await readDump(at(series.dumps, series.dumps.length - 1).file, options);
  verifyModule(last);
  return viewModule(last, options);
}
