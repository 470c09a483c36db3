import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join, sep } from "node:path";
import { fileURLToPath } from "node:url";
import { createTwoFilesPatch, FILE_HEADERS_ONLY } from "diff";
import { ensure, fail, HloError, resultOrFault } from "../ir/error.js";
import { printModule } from "../ir/print/module.js";
import { verifyModule } from "../ir/verify/index.js";
import { parseModule } from "../parser/index.js";
import { runPasses } from "../passes/registry.js";
import { withRuleMonitor } from "../rewrite/monitor.js";
import type { AnyPassFactory } from "../rewrite/pass.js";
import type { Instrument } from "../rewrite/pipeline.js";
import { checkPasses } from "../tools/check/index.js";
import { readDirectives, type Directives } from "./directives.js";

/** How to run a folder of snapshot tests. */
export interface SnapshotOptions {
  /** The passes under test. The files may name them, and each of their `rules` must fire in some file. */
  readonly plugins?: readonly AnyPassFactory[];
  /** Write missing and outdated snapshots, and delete orphaned ones. Every other check still holds. */
  readonly update?: boolean;
  /** @internal */
  readonly instruments?: readonly Instrument[];
}

/** One test; `run` throws if it fails. */
export interface SnapshotCase {
  readonly name: string;
  /** The `.hlo` file that the line of an error refers to. */
  readonly file?: string;
  run(): void;
}

interface Transformed {
  readonly input: string;
  readonly directives: Directives;
  readonly output: string;
  readonly changed: boolean;
  readonly fired: ReadonlySet<string>;
}

const UPDATE_HINT = "update with `hlo-opt test --update`, or UPDATE_SNAPSHOTS=1 under vitest";
const snapshotOf = (file: string): string => file.replace(/\.hlo$/, ".snap");
const diff = (expected: string, actual: string): string =>
  createTwoFilesPatch("expected", "actual", expected, actual, "", "", { headerOptions: FILE_HEADERS_ONLY });

/** A case for each `.hlo` file under `folder`, and two for the suite as a whole. */
export function snapshotCases(folder: string | URL, options: SnapshotOptions = {}): SnapshotCase[] {
  const directory = typeof folder === "string" ? folder : fileURLToPath(folder);
  const names = readdirSync(directory, { recursive: true, encoding: "utf8" }).map((name) => name.replaceAll(sep, "/"));
  const tests = names.filter((name) => name.endsWith(".hlo")).sort();
  ensure(tests.length > 0, () => `${directory} holds no .hlo file`);
  const results = new Map<string, Transformed>();
  const resultOf = (name: string): Transformed => {
    const result = results.get(name) ?? transform(readFileSync(join(directory, name), "utf8"), options);
    results.set(name, result);
    return result;
  };

  const fileCase = (name: string): SnapshotCase => ({
    name,
    file: join(directory, name),
    run() {
      const result = resultOf(name);
      checkPromises(result, options);
      compareSnapshot(result, join(directory, snapshotOf(name)), options);
    },
  });
  const orphanCase: SnapshotCase = {
    name: "no snapshot is orphaned",
    run() {
      const owned = new Set(tests.map(snapshotOf));
      const orphans = names.filter(
        (name) => name.endsWith(".snap") && !name.includes("__snapshots__/") && !owned.has(name),
      );
      if (options.update) for (const orphan of orphans) rmSync(join(directory, orphan));
      else ensure(orphans.length === 0, () => `no test owns ${orphans.join(", ")}; ${UPDATE_HINT}`);
    },
  };
  const coverageCase: SnapshotCase = {
    name: "every rule fires in some test",
    run() {
      // A file that fails is reported by its own case.
      const outcomes = tests.map((name) => resultOrFault(() => resultOf(name)));
      const fired = new Set(outcomes.flatMap((outcome) => (outcome instanceof HloError ? [] : [...outcome.fired])));
      const rules = (options.plugins ?? []).flatMap(({ definition }) => definition.rules ?? []);
      const idle = new Set(rules.map(({ name }) => name).filter((name) => !fired.has(name)));
      ensure(idle.size === 0, () => `no test fires ${[...idle].join(", ")}`);
    },
  };
  return [...tests.map(fileCase), orphanCase, coverageCase];
}

function transform(input: string, { plugins, instruments }: SnapshotOptions): Transformed {
  const directives = readDirectives(input);
  const module = parseModule(input);
  const fired = new Set<string>();
  const changed = withRuleMonitor({ allows: () => true, fired: (rule) => fired.add(rule) }, () =>
    runPasses(module, directives.passes, { plugins, instruments }),
  );
  return { input, directives, output: printModule(module), changed, fired };
}

/** What must hold whatever the snapshot says. */
function checkPromises({ input, directives, output, changed, fired }: Transformed, { plugins }: SnapshotOptions): void {
  const { passes, fires, unchanged, unchecked, atol, rtol } = directives;
  ensure(changed || unchanged, () => `${passes} changed nothing; if that is right, mark the test "// unchanged"`);
  ensure(
    !changed || !unchanged,
    () => `${passes} changed the module:\n${diff(printModule(parseModule(input)), output)}`,
  );
  const silent = fires.filter((rule) => !fired.has(rule));
  ensure(silent.length === 0, () => `${silent.join(", ")} did not fire; these did: ${[...fired].join(", ") || "none"}`);

  const module = parseModule(input);
  verifyModule(module);
  for (const verdict of checkPasses(module, passes, { plugins, atol, rtol })) {
    if (verdict.status === "failed") fail(verdict.message);
    if (verdict.status === "unchecked" && !unchecked)
      fail(`${verdict.message}; if that is expected, mark the test "// unchecked"`);
  }
  const reparsed = parseModule(output);
  verifyModule(reparsed);
  const reprinted = printModule(reparsed);
  // XLA orders computations by where their calls are defined, which printing may change.
  const blocks = (text: string): string => text.split(/\n\n+/).sort().join("\n\n");
  ensure(
    blocks(reprinted) === blocks(output),
    () => `the output does not survive printing and parsing:\n${diff(output, reprinted)}`,
  );
}

function compareSnapshot({ output, changed }: Transformed, path: string, { update }: SnapshotOptions): void {
  const stored = existsSync(path) ? readFileSync(path, "utf8").replaceAll("\r\n", "\n").trimEnd() + "\n" : undefined;
  const wanted = changed ? `${output.trimEnd()}\n` : undefined;
  if (stored === wanted) return;
  if (update) return wanted === undefined ? rmSync(path) : writeFileSync(path, wanted);
  ensure(stored !== undefined, () => `there is no snapshot; ${UPDATE_HINT}`);
  ensure(wanted !== undefined, () => `an unchanged test needs no snapshot; ${UPDATE_HINT}`);
  fail(`the output differs from its snapshot; if it is right, ${UPDATE_HINT}\n${diff(stored, wanted)}`);
}
