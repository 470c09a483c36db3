import { statSync } from "node:fs";
import type { Command } from "commander";
import { ensure, plural } from "../../ir/error.js";
import { faultOfCase, snapshotCases } from "../../testing/snapshot.js";
import { pluginOption } from "../flags/passes.js";
import { reportFailure } from "../io/diagnostics.js";
import { print } from "../io/output.js";
import { paint, showProgress, warn } from "../io/terminal.js";
import { containingCrashes, loadPlugins } from "../passes/plugins.js";

interface Options {
  readonly plugin?: readonly string[];
  readonly update?: boolean;
}

async function runTests(directory: string, { plugin, update }: Options): Promise<void> {
  ensure(statSync(directory, { throwIfNoEntry: false })?.isDirectory() === true, () => `${directory} is not a folder`);
  const plugins = await loadPlugins(plugin);
  const cases = snapshotCases(directory, { plugins, update, warn, instruments: [containingCrashes(plugins)] });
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

export function defineCommand(command: Command): void {
  command
    .argument("<directory>", "holds .hlo or .mlir files, each with CHECK lines or with its .snap beside it")
    .addOption(pluginOption())
    .option("--update", "write missing and outdated snapshots, and delete orphaned ones")
    .action(runTests);
}
