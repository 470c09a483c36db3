// `hlo-opt run` on simulated devices.
import { access, constants } from "node:fs/promises";
import { dirname } from "node:path";
import { setImmediate } from "node:timers/promises";
import { deviceCount } from "../analysis/replica-groups.js";
import { listDevices } from "../devices/faults.js";
import { DeviceRun, evaluateOnDevices, gridOf, type DeviceOptions, type Traffic } from "../devices/index.js";
import { randomArguments, type Observer } from "../interp/index.js";
import { ensure, fail, HloError, plural } from "../ir/error.js";
import { at, range, sum } from "../ir/lists.js";
import { literalToJSON } from "../ir/literal-json.js";
import { tupleLiteral, type Literal } from "../ir/literal.js";
import type { Module } from "../ir/module.js";
import { byteSize, tupleShape } from "../ir/shape.js";
import { findNonFinite } from "../tools/find-nan.js";
import { tracer, type TraceRow } from "../tools/trace.js";
import { givenArguments, readValueFile } from "./arguments.js";
import type { DeviceFlags } from "./device-flags.js";
import { inSource, note, systemReason, UsageError } from "./diagnostics.js";
import { readBytes, type InputOptions } from "./input.js";
import { formatTable, print, printJSON, writeOutput } from "./output.js";
import { ensureWritable, formatValue, writeResult, type ResultOptions } from "./results.js";
import { memoryLimit, runSettingsOf, type RunOptions } from "./run-flags.js";
import { formatFinding, formatTraceRow } from "./run-reports.js";
import { readTopology } from "./topology.js";

interface Options extends DeviceFlags, RunOptions, InputOptions, ResultOptions {
  readonly topology?: string;
  readonly expect?: string;
  readonly trace?: RegExp;
  readonly findNan?: boolean;
  readonly findInf?: boolean;
}

/** Two tuples to compare, each with an element for each device. */
export interface Pair {
  readonly got: Literal;
  readonly want: Literal;
}

const PLACEHOLDER = "{device}";
/** How long a run goes on before it looks for Ctrl-C. */
const SECONDS_PER_SLICE = 0.1;
const INTERRUPTED = 130;

const forDevice = (name: string, device: number): string => name.replaceAll(PLACEHOLDER, String(device));

async function forEachDevice<T>(count: number, action: (device: number) => Promise<T>): Promise<T[]> {
  const results = [];
  for (const device of range(count)) results.push(await action(device));
  return results;
}

async function argumentsPerDevice(module: Module, count: number, options: Options): Promise<(readonly Literal[])[]> {
  const { arg, args, seed = 0 } = options;
  const { parameters } = module.entry;
  if (arg === undefined && args === undefined) {
    const [needed, limit] = [count * sum(parameters.map(({ shape }) => byteSize(shape))), memoryLimit(options)];
    ensure(
      needed <= limit,
      () =>
        `the arguments of ${plural(count, "device")} need ${needed} bytes, which is over the memory limit of ${limit}`,
    );
    if (parameters.length > 0)
      note(`No --arg was given, so the arguments are random, from --seed ${seed} plus the device's number.`);
    return range(count).map((device) => randomArguments(module, seed + device));
  }
  const isListed = count > 1 && arg?.length === count * parameters.length;
  ensure(
    !arg || isListed || count === 1 || arg.length <= parameters.length,
    () =>
      `give --arg ${plural(parameters.length, "time")} for all devices alike, or ${count * parameters.length} times, device by device; not ${arg?.length} times`,
  );
  if (!isListed && ![...(arg ?? []), args].some((text) => text?.includes(PLACEHOLDER))) {
    const shared = (await givenArguments(module, options)) ?? [];
    return range(count).map(() => shared);
  }
  return forEachDevice(count, async (device) => {
    const own = isListed ? arg.slice(device * parameters.length, (device + 1) * parameters.length) : arg;
    const given = own ? { arg: own.map((text) => forDevice(text, device)) } : { args: forDevice(args ?? "", device) };
    const values = await givenArguments(module, { ...options, ...given }).catch((error: unknown) => {
      if (error instanceof HloError) error.message += ` (on device ${device})`;
      throw error;
    });
    return values ?? [];
  });
}

async function expectedResults(module: Module, count: number, path: string, options: Options): Promise<Literal> {
  const { shape } = module.entry.root;
  if (!path.includes(PLACEHOLDER))
    return readValueFile(path, tupleShape(range(count).map(() => shape)), "the result of all devices", options);
  return tupleLiteral(
    await forEachDevice(count, (device) => readValueFile(forDevice(path, device), shape, "the result", options)),
  );
}

function formatTraffic(traffic: readonly Traffic[]): string {
  const counts = traffic.map(({ withinHosts, acrossHosts }) => [
    withinHosts.messages,
    withinHosts.bytes,
    acrossHosts.messages,
    acrossHosts.bytes,
  ]);
  const totals = range(4).map((column) => sum(counts.map((row) => at(row, column))));
  const rows = traffic.map(({ name, opcode }, i) => [`%${name}`, opcode, ...at(counts, i).map(String)]);
  const heading = ["instruction", "opcode", "messages within hosts", "bytes", "messages across hosts", "bytes"];
  return formatTable([heading, ...rows, ["total", "", ...totals.map(String)]], "llrrrr");
}

function writeResults(results: readonly Literal[], options: Options): void {
  const { output = "-" } = options;
  if (output.includes(PLACEHOLDER)) {
    results.forEach((result, device) => writeResult(result, { ...options, output: forDevice(output, device) }));
  } else if (output === "-" && !options.json)
    print(results.map((result, device) => `device ${device}: ${formatValue(result)}`).join("\n"));
  else if (options.json ? !/\.np[yz]$/i.test(output) : /\.json$/i.test(output))
    writeOutput(output, `${JSON.stringify(results.map(literalToJSON))}\n`);
  else writeResult(tupleLiteral(results), options);
}

/** Runs to the end, or saves a checkpoint and gives nothing. */
async function finishOrSave(
  run: DeviceRun,
  { checkpoint, suspendAfter = Infinity }: Options,
): Promise<Literal[] | undefined> {
  if (checkpoint === undefined) return run.resume();
  // Found out only on Ctrl-C, this would lose the whole run.
  await access(dirname(checkpoint), constants.W_OK).catch((error: unknown) =>
    fail(`cannot write ${checkpoint}: ${systemReason(error)}`),
  );
  let isInterrupted = false;
  const interrupt = (): void => void (isInterrupted = true);
  process.once("SIGINT", interrupt);
  try {
    do {
      const results = run.resume({
        suspendAfter: suspendAfter - run.collectives,
        suspendAfterSeconds: SECONDS_PER_SLICE,
      });
      if (results) return results;
      await setImmediate();
    } while (!isInterrupted && run.collectives < suspendAfter);
  } finally {
    process.off("SIGINT", interrupt);
  }
  writeOutput(checkpoint, run.checkpoint());
  note(`Suspended after ${plural(run.collectives, "collective")}; --resume ${checkpoint} goes on.`);
  if (isInterrupted) process.exitCode = INTERRUPTED;
  return undefined;
}

/** After a fault, shows the results of the devices that it did not reach. */
function reportSurvivors({ outcomes }: DeviceRun, { json }: Options): void {
  const failed = outcomes.flatMap((outcome, device) => (outcome instanceof HloError ? [device] : []));
  if (json) {
    printJSON(outcomes.map((each) => (each instanceof HloError ? { error: each.message } : literalToJSON(each))));
  }
  for (const [device, outcome] of outcomes.entries()) {
    if (!json && !(outcome instanceof HloError)) print(`device ${device}: ${formatValue(outcome)}`);
  }
  if (failed.length > 0) note(`The error ended ${listDevices(failed)}.`);
}

/** Reports the first NaN or infinity that any device makes; failing that, gives the results. */
function searchDevices(
  module: Module,
  makeRun: (observe: Observer | undefined) => DeviceRun,
  trace: Observer | undefined,
  options: Options,
): Literal[] | undefined {
  let device = 0;
  let results: Literal[] | undefined;
  const { finding } = findNonFinite(module, [], {
    kinds: options.findInf ? (options.findNan ? ["nan", "inf"] : ["inf"]) : ["nan"],
    observe: trace,
    evaluate({ observe }) {
      results = makeRun((instr, operands, result, stack, index) =>
        observe?.(instr, operands, result, stack, (device = index)),
      ).resume();
      return tupleLiteral(results ?? []);
    },
  });
  if (!finding) note("No instruction on any device makes one.");
  else {
    if (options.json) printJSON({ device, finding });
    else print(`device ${device}: ${formatFinding(finding, "makes")}`);
    process.exitCode = 1;
  }
  return results;
}

/** Gives what to compare, if there is a `second` module or `--expect`. */
export async function runOnDevices(
  module: Module,
  second: Module | undefined,
  options: Options,
): Promise<Pair | undefined> {
  const { replicas, partitions, failAfter, resume, output, expect } = options;
  if (options.suspendAfter !== undefined && options.checkpoint === undefined) {
    throw new UsageError("--suspend-after needs --checkpoint, the file to save the run in");
  }
  const topology = options.topology === undefined ? undefined : await readTopology(options.topology, options);
  const settings: DeviceOptions = { ...runSettingsOf(options), replicas, partitions, topology, failAfter };
  const saved = resume === undefined ? undefined : await readBytes(resume, options);
  const args = saved ? [] : await argumentsPerDevice(module, deviceCount(gridOf(module, options)), options);
  if (second) {
    const want = tupleLiteral(evaluateOnDevices(module, args, settings));
    return { want, got: tupleLiteral(evaluateOnDevices(second, args, settings)) };
  }

  const traced: (TraceRow & { readonly device: number })[] = [];
  const trace =
    options.trace &&
    traceDevices(module, options.trace, (row) =>
      options.json ? traced.push(row) : print(`device ${row.device}: ${formatTraceRow(row)}`),
    );
  const makeRun = (observe: Observer | undefined): DeviceRun =>
    saved
      ? inSource(resume ?? "", () => DeviceRun.restore(module, saved, { ...settings, observe }))
      : DeviceRun.start(module, args, { ...settings, observe });
  let run = makeRun(trace);
  const { shape } = module.entry.root;
  ensureWritable(output?.includes(PLACEHOLDER) ? shape : tupleShape(range(run.deviceCount).map(() => shape)), options);
  const want = expect === undefined ? undefined : await expectedResults(module, run.deviceCount, expect, options);

  let results;
  try {
    const isSearch = options.findNan || options.findInf;
    results = isSearch
      ? searchDevices(module, (observe) => (run = makeRun(observe)), trace, options)
      : await finishOrSave(run, options);
  } catch (error) {
    if (failAfter !== undefined && run.state === "failed" && error instanceof HloError) reportSurvivors(run, options);
    throw error;
  }
  const hasReport = options.json && (options.traffic || trace);
  if (results && options.checkpoint !== undefined) note("The run finished, so no checkpoint was written.");
  if (results && (output !== undefined || !(want || hasReport))) writeResults(results, options);
  if (hasReport) printJSON({ traffic: options.traffic && run.traffic, trace: trace && traced });
  else if (options.traffic) print(formatTraffic(run.traffic));
  return results && want && { got: tupleLiteral(results), want };
}

function traceDevices(
  module: Module,
  pattern: RegExp,
  report: (row: TraceRow & { readonly device: number }) => void,
): Observer {
  let device = 0;
  const observe = tracer(module, pattern, (row) => report({ device, ...row }));
  return (instr, operands, result, stack, index) => observe(instr, operands, result, stack, (device = index));
}
