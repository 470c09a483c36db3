// `hlo-opt run` on simulated devices.
import { setImmediate } from "node:timers/promises";
import { listDevices } from "../../devices/faults.js";
import { hasManualRegions } from "../../custom-calls/manual-regions.js";
import { DeviceRun, type DeviceOptions } from "../../devices/index.js";
import { HloError, inSource, plural } from "../../ir/error.js";
import { literalToJSON } from "../../ir/literal-json.js";
import { range } from "../../ir/lists.js";
import { tupleLiteral, type Literal, type TupleLiteral } from "../../ir/literal.js";
import type { Module } from "../../ir/module.js";
import type { Padding } from "../../tools/debug/nan/verdict.js";
import { rerunOn, type DeviceArguments } from "../../tools/engines/contest.js";
import { argumentListCount } from "../flags/devices.js";
import { readBytes } from "../io/input.js";
import { ensureCanWrite, print, printJSON, writeOutput } from "../io/output.js";
import { note } from "../io/terminal.js";
import { argumentsFor, type ArgumentOptions } from "./arguments.js";
import { engineOf, executeOnDevices, type EngineOptions } from "./execute.js";
import { formatTraffic } from "./findings.js";
import { argumentsPerDevice, ensureAllWritable, formatDeviceValue, readExpected, writeResults } from "./per-device.js";
import { argumentsOfVersion, storedResult, type Program, type VersionRunner } from "./program.js";
import type { Report } from "./report.js";
import type { ResultOptions } from "./results.js";
import { compileForDevices, deviceSettingsOf } from "./simulation.js";
import { watchFor, type WatchOptions } from "./watch-flags.js";

export interface Options extends EngineOptions, ArgumentOptions, ResultOptions, WatchOptions {
  readonly topology?: string;
  readonly expect?: string;
}

/** How long a run goes on before it looks for Ctrl-C. */
const SECONDS_PER_SLICE = 0.1;
const INTERRUPTED = 130;

/** For the module as it was read. */
export async function argumentsOfAll({ module, asRead }: Program, options: Options): Promise<(readonly Literal[])[]> {
  const count = argumentListCount(module, options);
  const { arg, args, recorded } = options;
  const isOneList = arg === undefined && args === undefined && (recorded?.arguments.length ?? 0) <= 1;
  if (!isOneList || !hasManualRegions(module)) return argumentsPerDevice(asRead.stub, count, options);
  const whole = await argumentsFor(asRead.stub, options);
  return range(count).map(() => whole);
}

export async function versionRunner(program: Program, options: Options): Promise<VersionRunner> {
  const args = await argumentsOfAll(program, options);
  return (version) => {
    const mapped = args.map((own) => argumentsOfVersion(version, own));
    return executeOnDevices(version.module, mapped, options);
  };
}

/** A run that is ready to go. One that is resumed no longer has its arguments, and so cannot be run again. */
interface Start {
  readonly count: number;
  readonly args?: DeviceArguments;
  /** Only the simulation can be watched, suspended and metered. */
  readonly simulation?: DeviceRun;
}

async function startOrRestore(
  module: Module,
  values: Values,
  hooks: DeviceOptions | undefined,
  options: Options,
): Promise<Start> {
  const { resume } = options;
  const settings = { ...(await deviceSettingsOf(options)), ...hooks };
  if (resume !== undefined) {
    const saved = await readBytes(resume, options);
    const simulation = inSource(resume, () => DeviceRun.restore(module, saved, settings));
    return { count: simulation.deviceCount, simulation };
  }
  const args = await values.arguments();
  if (options.engine === "xla" || options.runs !== undefined) return { count: args.length, args };
  // Compiled code shows no value, and cannot stop between two instructions.
  const compiled = hooks || options.checkpoint !== undefined ? undefined : await compileForDevices(module, options);
  const simulation = DeviceRun.start(module, args, { ...settings, plans: compiled?.plans });
  return { count: args.length, args, simulation };
}

/** Runs to the end, or saves a checkpoint and gives nothing. */
async function finishOrSave(
  run: DeviceRun,
  checkpoint: string,
  suspendAfter = Infinity,
): Promise<Literal[] | undefined> {
  ensureCanWrite(checkpoint);
  let isInterrupted = false;
  function interrupt(): void {
    isInterrupted = true;
  }
  // It stays until the checkpoint is written, so that a second Ctrl-C does not lose that.
  process.on("SIGINT", interrupt);
  try {
    do {
      const results = run.resume({
        suspendAfter: suspendAfter - run.collectives,
        suspendAfterSeconds: SECONDS_PER_SLICE,
      });
      if (results) {
        note("The run finished, so no checkpoint was written.");
        return results;
      }
      await setImmediate();
    } while (!isInterrupted && run.collectives < suspendAfter);
    writeOutput(checkpoint, run.checkpoint());
  } finally {
    process.off("SIGINT", interrupt);
  }
  note(`Suspended after ${plural(run.collectives, "collective")}; --resume ${checkpoint} goes on.`);
  if (isInterrupted) process.exitCode = INTERRUPTED;
  return undefined;
}

/** After a fault, shows the results of the devices that it did not reach. */
function reportSurvivors({ outcomes }: DeviceRun, options: Options): void {
  const { json } = options;
  const failed: number[] = [];
  for (const [device, outcome] of outcomes.entries()) {
    if (outcome instanceof HloError) failed.push(device);
    else if (!json) print(formatDeviceValue(outcome, device, options));
  }
  if (json) {
    printJSON(outcomes.map((each) => (each instanceof HloError ? { error: each.message } : literalToJSON(each))));
  }
  if (failed.length > 0) note(`The error ended ${listDevices(failed)}.`);
}

/** A tuple of the devices' results, or nothing if the run was suspended. */
async function resultsOf(run: DeviceRun, options: Options): Promise<TupleLiteral | undefined> {
  const { checkpoint, suspendAfter, failAfter } = options;
  try {
    const results = checkpoint === undefined ? run.resume() : await finishOrSave(run, checkpoint, suspendAfter);
    return results && tupleLiteral(results);
  } catch (error) {
    if (failAfter !== undefined && run.state === "failed" && error instanceof HloError) reportSurvivors(run, options);
    throw error;
  }
}

/** What the results should be. */
export interface Expectation {
  readonly value: Literal;
  /** How many results `value` is a tuple of, unless it is a single one. */
  readonly count: number | undefined;
  /** What to compare it with, from the result of each device. */
  readonly gather: (results: readonly Literal[]) => Literal;
}

/** How the user's values get to `count` devices, and back. */
export interface Values {
  readonly padding?: Padding | undefined;
  arguments(): Promise<DeviceArguments>;
  expectation(count: number): Promise<Expectation | undefined>;
  ensureWritable(count: number): void;
  write(results: TupleLiteral): void;
}

export function valuesPerDevice(program: Program, options: Options): Values {
  const { module, asRead } = program;
  const { expect } = options;
  return {
    arguments: async () => (await argumentsOfAll(program, options)).map((own) => asRead.argumentsFor(module, own)),
    async expectation(count) {
      const stored = count === 1 ? storedResult(program, options) : undefined;
      const given =
        expect === undefined ? stored && [stored] : await readExpected(expect, asRead.signature.result, count, options);
      const value = given && tupleLiteral(given.map((result) => asRead.resultFor(module, result)));
      return value && { value, count, gather: tupleLiteral };
    },
    ensureWritable: (count) => ensureAllWritable(module.entry.root.shape, count, options),
    write: (results) => writeResults(results, options),
  };
}

export async function runWithValues(module: Module, values: Values, report: Report, options: Options): Promise<void> {
  const watch = await watchFor(module, report, { ...options, namesDevices: true, padding: values.padding });
  const { count, args, simulation } = await startOrRestore(module, values, watch?.hooks, options);
  values.ensureWritable(count);
  const expected = await values.expectation(count);

  const results = simulation
    ? await (watch?.onDevices(() => resultsOf(simulation, options)) ?? resultsOf(simulation, options))
    : tupleLiteral(await executeOnDevices(module, args ?? [], options));
  const isReplacedByTraffic = options.traffic && options.json && options.output === undefined;
  if (results && report.leavesRoomForResult(expected?.value) && !isReplacedByTraffic) values.write(results);
  if (simulation && options.traffic) report.add({ traffic: simulation.traffic }, formatTraffic(simulation.traffic));
  if (!results || !expected) return;
  const rerun = args && rerunOn(engineOf({ ...options, isRerun: true }), args, expected.gather);
  await report.expect(expected.gather(results.elements), expected.value, module, rerun, expected.count);
}

export const runOnDevices = (program: Program, report: Report, options: Options): Promise<void> =>
  runWithValues(program.module, valuesPerDevice(program, options), report, options);
