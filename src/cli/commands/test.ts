import { statSync } from "node:fs";
import { dirname } from "node:path";
import { Option, type Command } from "commander";
import { cloneModule } from "../../ir/copy.js";
import { ensure, plural } from "../../ir/error.js";
import type { Plugin } from "../../pipeline/plugins.js";
import type { RunWatcher } from "../../testing/pass-runner.js";
import { faultOfCase, holdsTests, snapshotCases } from "../../testing/snapshot.js";
import { pluginOption } from "../flags/passes.js";
import { positiveNumber, wholeNumber } from "../flags/values.js";
import { reportFailure, UsageError } from "../io/diagnostics.js";
import { print } from "../io/output.js";
import { paint, showProgress, warn } from "../io/terminal.js";
import type { Tested } from "../passes/fuzz.js";
import { containingCrashes, loadPlugins } from "../passes/plugins.js";

interface Options {
  readonly plugin?: readonly string[];
  readonly update?: boolean;
  readonly fuzz?: number;
  readonly passes?: string;
  readonly seed?: number;
}

const DEFAULT_SECONDS = "30";

async function runSuite(
  path: string,
  plugins: readonly Plugin[],
  { update }: Options,
  onRun?: RunWatcher,
): Promise<void> {
  const cases = snapshotCases(path, { plugins, update, warn, onRun, instruments: [containingCrashes(plugins)] });
  let failures = 0;
  for (const each of cases) {
    showProgress(each.name);
    const fault = await faultOfCase(each);
    if (!fault) continue;
    reportFailure(fault);
    failures++;
  }
  const summary =
    failures > 0 ? `${failures} of ${plural(cases.length, "check")} failed` : `${plural(cases.length, "check")} passed`;
  print(paint(failures > 0 ? "red" : "green", summary, process.stdout));
}

const recordingIn =
  ({ spellings, modules }: Tested): RunWatcher =>
  (passes, module) => {
    const copy = cloneModule(module);
    for (const { name, spelling = name } of passes) {
      spellings.add(spelling);
      modules.set(name, [...(modules.get(name) ?? []), copy]);
    }
  };

function isFolder(path: string): boolean {
  const stats = statSync(path, { throwIfNoEntry: false });
  const isTest = stats?.isFile() && /\.(hlo|mlir)$/.test(path);
  ensure(stats !== undefined && (stats.isDirectory() || isTest === true), () => `${path} is not a folder or a test`);
  return stats.isDirectory();
}

async function runTests(path: string | undefined, options: Options): Promise<void> {
  const { fuzz: seconds, passes, seed } = options;
  if (seconds === undefined && (passes ?? seed) !== undefined) throw new UsageError("--passes and --seed need --fuzz");
  if (seconds === undefined && path === undefined) throw new UsageError("name a folder of tests, or pass --fuzz");
  const folder = path === undefined || isFolder(path) ? path : dirname(path);
  const plugins = await loadPlugins(options.plugin);
  if (seconds === undefined) return runSuite(path!, plugins, options);
  const tested: Tested = { spellings: new Set(), modules: new Map() };
  if (path !== undefined && holdsTests(path)) await runSuite(path, plugins, options, recordingIn(tested));
  const { runFuzzer } = await import("../passes/fuzz.js");
  await runFuzzer({ seconds, seed, passes, plugins, tested, folder });
}

export function defineCommand(command: Command): void {
  const fuzz = new Option("--fuzz [seconds]", "after the tests, check the passes on modules made for them");
  command
    .argument(
      "[directory]",
      "holds .hlo or .mlir files, each with CHECK lines or with its .snap beside it; or one such",
    )
    .addOption(pluginOption())
    .option("--update", "write missing and outdated snapshots, and delete orphaned ones")
    .addOption(fuzz.preset(DEFAULT_SECONDS).argParser(positiveNumber))
    .option("--passes <passes>", "the passes to fuzz; by default those of the plugins and the tests, or else all")
    .option("--seed <n>", "seeds the fuzzer; the default is 0", wholeNumber)
    .action(runTests);
}
