import { existsSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join, sep } from "node:path";
import { fileURLToPath } from "node:url";
import { ensure, fail, HloError, resultOrFault } from "../ir/error.js";
import { passesIn, type Plugin } from "../pipeline/plugins.js";
import type { Instrument } from "../rewrite/pipeline.js";
import { readTextFile } from "./lit/files.js";
import { diff } from "./pass-runner.js";
import { runTestFile, type TestOutput } from "./test-file.js";

/** How to run a folder of snapshot tests. */
export interface SnapshotOptions {
  /** The passes under test, and custom-call targets. Each of the passes' `rules` must fire in some file. */
  readonly plugins?: readonly Plugin[];
  /** Write missing and outdated snapshots, and delete orphaned ones. Every other check still holds. */
  readonly update?: boolean;
  /** Gets what a pass has to say that is no error, after the name of the file. */
  readonly warn?: (message: string) => void;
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

interface Outcome {
  readonly output: TestOutput | HloError;
  readonly fired: ReadonlySet<string>;
}

const UPDATE_HINT = "update with `hlo-opt test --update`, or UPDATE_SNAPSHOTS=1 under vitest";
const snapshotOf = (file: string): string => file.replace(/\.hlo$/, ".snap");

/** A case for each `.hlo` file under `folder`, and two for the suite as a whole. */
export function snapshotCases(folder: string | URL, options: SnapshotOptions = {}): SnapshotCase[] {
  const directory = typeof folder === "string" ? folder : fileURLToPath(folder);
  const names = readdirSync(directory, { recursive: true, encoding: "utf8" }).map((name) => name.replaceAll(sep, "/"));
  const tests = names.filter((name) => name.endsWith(".hlo")).sort();
  ensure(tests.length > 0, () => `${directory} holds no .hlo file`);
  const outcomes = new Map<string, Outcome>();
  const outcomeOf = (name: string): Outcome => {
    const outcome = outcomes.get(name) ?? runFile(join(directory, name), options);
    outcomes.set(name, outcome);
    return outcome;
  };

  const fileCase = (name: string): SnapshotCase => ({
    name,
    file: join(directory, name),
    run() {
      const { output } = outcomeOf(name);
      if (output instanceof HloError) throw output;
      compareSnapshot(output, join(directory, snapshotOf(name)), options);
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
      const fired = new Set(tests.flatMap((name) => [...outcomeOf(name).fired]));
      const rules = passesIn(options.plugins).flatMap(({ definition }) => definition.rules ?? []);
      const idle = new Set(rules.map(({ name }) => name).filter((name) => !fired.has(name)));
      ensure(idle.size === 0, () => `no test fires ${[...idle].join(", ")}`);
    },
  };
  return [...tests.map(fileCase), orphanCase, coverageCase];
}

function runFile(path: string, options: SnapshotOptions): Outcome {
  const fired = new Set<string>();
  const warn = (message: string): void => options.warn?.(`${path}: ${message}`);
  return { output: resultOrFault(() => runTestFile(path, readTextFile(path), { ...options, warn }, fired)), fired };
}

/** A file with checks needs no snapshot, but is held to one that it has. */
function compareSnapshot({ text, hasChecks }: TestOutput, path: string, { update }: SnapshotOptions): void {
  const stored = existsSync(path) ? readTextFile(path).replaceAll("\r\n", "\n").trimEnd() + "\n" : undefined;
  const wanted = text === undefined ? undefined : `${text.trimEnd()}\n`;
  if (stored === wanted || (hasChecks && stored === undefined)) return;
  if (update) return wanted === undefined ? rmSync(path) : writeFileSync(path, wanted);
  ensure(stored !== undefined, () => `there is no snapshot; ${UPDATE_HINT}`);
  ensure(wanted !== undefined, () => `${hasChecks ? "this" : "an unchanged"} test needs no snapshot; ${UPDATE_HINT}`);
  fail(`the output differs from its snapshot; if it is right, ${UPDATE_HINT}\n${diff(stored, wanted)}`);
}
