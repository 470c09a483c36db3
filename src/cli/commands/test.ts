import { statSync } from "node:fs";
import type { Command } from "commander";
import { ensure, inSource, plural } from "../../ir/error.js";
import { snapshotCases, type SnapshotCase } from "../../testing/snapshot.js";
import { pluginOption } from "../flags/passes.js";
import { reportFailure } from "../io/diagnostics.js";
import { print } from "../io/output.js";
import { paint, showProgress, warn } from "../io/terminal.js";
import { containingCrashes, loadPlugins } from "../passes/plugins.js";

interface Options {
  readonly plugin?: readonly string[];
  readonly update?: boolean;
}

function passes(each: SnapshotCase): boolean {
  showProgress(each.name);
  try {
    inSource(each.file ?? each.name, () => each.run());
    return true;
  } catch (error) {
    reportFailure(error);
    return false;
  }
}

async function runTests(directory: string, { plugin, update }: Options): Promise<void> {
  ensure(statSync(directory, { throwIfNoEntry: false })?.isDirectory() === true, () => `${directory} is not a folder`);
  const plugins = await loadPlugins(plugin);
  const cases = snapshotCases(directory, { plugins, update, warn, instruments: [containingCrashes(plugins)] });
  const failures = cases.filter((each) => !passes(each)).length;
  const summary =
    failures > 0 ? `${failures} of ${plural(cases.length, "check")} failed` : `${plural(cases.length, "check")} passed`;
  print(paint(failures > 0 ? "red" : "green", summary, process.stdout));
}

export function defineCommand(command: Command): void {
  command
    .argument("<directory>", "holds .hlo files, each with CHECK lines or with its .snap beside it")
    .addOption(pluginOption())
    .option("--update", "write missing and outdated snapshots, and delete orphaned ones")
    .action(runTests);
}
