import { existsSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { basename, dirname, join, sep } from "node:path";
import { fileURLToPath } from "node:url";
import { awaitedOrFault, ensure, fail, HloError, restated } from "../ir/error.js";
import { passesIn, type Plugin } from "../pipeline/plugins.js";
import type { Instrument } from "../rewrite/pipeline.js";
import { readTextFile } from "./lit/files.js";
import { diff, type RunWatcher } from "./pass-runner.js";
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
  /** @internal */
  readonly onRun?: RunWatcher | undefined;
}

/** One test; `run` throws if it fails. */
export interface SnapshotCase {
  readonly name: string;
  /** The file that the line of an error refers to. */
  readonly file?: string;
  run(): Promise<void>;
}

interface Outcome {
  readonly output: TestOutput | HloError;
  readonly fired: ReadonlySet<string>;
}

const UPDATE_HINT = "update with `hlo-opt test --update`, or UPDATE_SNAPSHOTS=1 under vitest";
const snapshotOf = (file: string): string => `${file.replace(/\.hlo$/, "")}.snap`;

/** A `.mlir` file may also be the input of a test, or a test of another tool. */
const isTest = (path: string): boolean =>
  path.endsWith(".hlo") ||
  (path.endsWith(".mlir") && /\/\/\s*(?:passes:|RUN:.*\bhlo-opt\b)/.test(readFileSync(path, "latin1")));

interface Listing {
  readonly directory: string;
  readonly names: readonly string[];
  readonly tests: readonly string[];
}

/** What is under a folder, or just one file. */
function listingOf(path: string): Listing {
  const isFile = statSync(path).isFile();
  const directory = isFile ? dirname(path) : path;
  const found = isFile ? [basename(path)] : readdirSync(path, { recursive: true, encoding: "utf8" });
  const names = found.map((name) => name.replaceAll(sep, "/"));
  return { directory, names, tests: names.filter((name) => isTest(join(directory, name))).sort() };
}

export const holdsTests = (path: string): boolean => listingOf(path).tests.length > 0;

const isReproducer = (path: string): boolean => /^\s*\/\/\s*reproducer\s*$/m.test(readTextFile(path));

/** A case for each test under `folder`, and two for the suite as a whole. One file is no suite. */
export function snapshotCases(folder: string | URL, options: SnapshotOptions = {}): SnapshotCase[] {
  const path = typeof folder === "string" ? folder : fileURLToPath(folder);
  const { directory, names, tests } = listingOf(path);
  ensure(tests.length > 0, () => `${path} holds no .hlo file, and no .mlir file with "// passes:" or a RUN line`);
  const outcomes = new Map<string, Promise<Outcome>>();
  const outcomeOf = (name: string): Promise<Outcome> => {
    const outcome = outcomes.get(name) ?? runFile(join(directory, name), options);
    outcomes.set(name, outcome);
    return outcome;
  };

  const fileCase = (name: string): SnapshotCase => ({
    name,
    file: join(directory, name),
    async run() {
      const { output } = await outcomeOf(name);
      if (output instanceof HloError) throw output;
      compareSnapshot(output, join(directory, snapshotOf(name)), options);
    },
  });
  const orphanCase: SnapshotCase = {
    name: "no snapshot is orphaned",
    async run() {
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
    async run() {
      // A folder of what the fuzzer wrote makes no claim to cover a pass.
      if (tests.every((name) => isReproducer(join(directory, name)))) return;
      const fired = new Set<string>();
      for (const name of tests) for (const rule of (await outcomeOf(name)).fired) fired.add(rule);
      const rules = passesIn(options.plugins).flatMap(({ definition }) => definition.rules ?? []);
      const idle = new Set(rules.map(({ name }) => name).filter((name) => !fired.has(name)));
      ensure(idle.size === 0, () => `no test fires ${[...idle].join(", ")}`);
    },
  };
  return [...tests.map(fileCase), ...(directory === path ? [orphanCase, coverageCase] : [])];
}

/** Why a case fails, with the name of its file; nothing if it passes. */
export async function faultOfCase(each: SnapshotCase): Promise<HloError | undefined> {
  const fault = await awaitedOrFault(each.run());
  return fault ? restated(fault, { sourceName: each.file ?? each.name }) : undefined;
}

async function runFile(path: string, options: SnapshotOptions): Promise<Outcome> {
  const fired = new Set<string>();
  const warn = (message: string): void => options.warn?.(`${path}: ${message}`);
  const run = async (): Promise<TestOutput> => runTestFile(path, readTextFile(path), { ...options, warn }, fired);
  return { output: await awaitedOrFault(run()), fired };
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
