// Whether a run is watched. The code that watches loads only then.
import type { Module } from "../../ir/module.js";
import { UsageError } from "../io/diagnostics.js";
import type { Report } from "./report.js";
import type { Watch, WatchSettings } from "./watch.js";

export interface WatchOptions {
  readonly trace?: RegExp;
  readonly findNan?: boolean;
  readonly findInf?: boolean;
  readonly "findNan=first"?: boolean;
  readonly "findInf=first"?: boolean;
  readonly json?: boolean;
}

export const isWatched = ({ trace, findNan, findInf }: WatchOptions): boolean => Boolean(trace || findNan || findInf);

export function ensureWatchUsage(options: WatchOptions): void {
  if (options.findNan && options.findInf && options["findNan=first"] !== options["findInf=first"]) {
    throw new UsageError("--find-nan and --find-inf make one search; give =first to both or to neither");
  }
}

export const watchFor = async (module: Module, report: Report, options: WatchSettings): Promise<Watch | undefined> =>
  isWatched(options) ? new (await import("./watch.js")).Watch(module, report, options) : undefined;
