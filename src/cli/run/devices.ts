// `hlo-opt run` on simulated devices.
import { setImmediate } from "node:timers/promises";
import { listDevices } from "../../devices/faults.js";
import { hasManualRegions } from "../../custom-calls/manual-regions.js";
import { DeviceRun, evaluateOnDevices, gridOf, type DeviceOptions } from "../../devices/index.js";
import type { Observer } from "../../interp/index.js";
import { HloError, inSource, plural } from "../../ir/error.js";
import { deviceCount } from "../../ir/groups.js";
import { literalToJSON } from "../../ir/literal-json.js";
import { range } from "../../ir/lists.js";
import { tupleLiteral, type Literal, type TupleLiteral } from "../../ir/literal.js";
import type { Rerun } from "../../tools/check/judge.js";
import type { DeviceFlags } from "../flags/devices.js";
import { readBytes } from "../io/input.js";
import { ensureCanWrite, print, printJSON, writeOutput } from "../io/output.js";
import { note } from "../io/terminal.js";
import { readTopology } from "../io/topology.js";
import { argumentsFor, type ArgumentOptions } from "./arguments.js";
import { formatTraffic } from "./findings.js";
import { argumentsPerDevice, ensureAllWritable, formatDeviceValue, readExpected, writeResults } from "./per-device.js";
import { argumentsOfVersion, storedResult, type Program, type VersionRunner } from "./program.js";
import type { Report } from "./report.js";
import type { ResultOptions } from "./results.js";
import { isWatched, Watch, type WatchOptions } from "./watch.js";
import { printCallback, runSettingsOf } from "./settings.js";

interface Options extends DeviceFlags, ArgumentOptions, ResultOptions, WatchOptions {
  readonly topology?: string;
  readonly expect?: string;
}

/** How long a run goes on before it looks for Ctrl-C. */
const SECONDS_PER_SLICE = 0.1;
const INTERRUPTED = 130;

async function deviceSettingsOf(options: Options): Promise<DeviceOptions> {
  const { replicas, partitions, failAfter } = options;
  const topology = await readTopology(options);
  return { ...runSettingsOf(options), onCallback: printCallback, replicas, partitions, failAfter, topology };
}

/** For the module as it was read. */
async function argumentsOfAll({ module, asRead }: Program, options: Options): Promise<(readonly Literal[])[]> {
  const count = deviceCount(gridOf(module, options));
  const areRandom = options.arg === undefined && options.args === undefined && !options.recorded?.arguments.length;
  if (!areRandom || !hasManualRegions(module)) return argumentsPerDevice(asRead.stub, count, options);
  const whole = await argumentsFor(asRead.stub, options);
  return range(count).map(() => whole);
}

export async function versionRunner(program: Program, options: Options): Promise<VersionRunner> {
  const settings = await deviceSettingsOf(options);
  const args = await argumentsOfAll(program, options);
  return async (version) => {
    const mapped = args.map((own) => argumentsOfVersion(version, own));
    return evaluateOnDevices(version.module, mapped, settings);
  };
}

/** A run that is resumed no longer has its arguments, and so cannot be run again. */
async function startOrRestore(
  program: Program,
  observe: Observer | undefined,
  options: Options,
): Promise<{ run: DeviceRun; rerun?: Rerun }> {
  const { module, asRead } = program;
  const { resume } = options;
  const settings = await deviceSettingsOf(options);
  if (resume !== undefined) {
    const saved = await readBytes(resume, options);
    return { run: inSource(resume, () => DeviceRun.restore(module, saved, { ...settings, observe })) };
  }
  const args = (await argumentsOfAll(program, options)).map((own) => asRead.argumentsFor(module, own));
  const rerun: Rerun = (version, change) => {
    const changed = args.map((own) => own.map(change));
    return tupleLiteral(evaluateOnDevices(version, changed, settings));
  };
  return { run: DeviceRun.start(module, args, { ...settings, observe }), rerun };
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
function reportSurvivors({ outcomes }: DeviceRun, { json }: Options): void {
  const failed: number[] = [];
  for (const [device, outcome] of outcomes.entries()) {
    if (outcome instanceof HloError) failed.push(device);
    else if (!json) print(formatDeviceValue(outcome, device));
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

export async function runOnDevices(program: Program, report: Report, options: Options): Promise<void> {
  const { module, asRead } = program;
  const { expect } = options;
  const { shape } = module.entry.root;
  const watch = new Watch(module, report, { ...options, namesDevices: true });
  const { run, rerun } = await startOrRestore(program, isWatched(options) ? watch.observe : undefined, options);
  ensureAllWritable(shape, run.deviceCount, options);
  const stored = run.deviceCount === 1 ? storedResult(program, options) : undefined;
  const given =
    expect === undefined
      ? stored && [stored]
      : await readExpected(expect, asRead.signature.result, run.deviceCount, options);
  const expected = given && tupleLiteral(given.map((result) => asRead.resultFor(module, result)));

  const results = await watch.during(() => resultsOf(run, options));
  const isReplacedByTraffic = options.traffic && options.json && options.output === undefined;
  if (results && report.leavesRoomForResult(expected) && !isReplacedByTraffic) writeResults(results, options);
  if (options.traffic) report.add({ traffic: run.traffic }, formatTraffic(run.traffic));
  if (results && expected) await report.expect(results, expected, module, rerun);
}
