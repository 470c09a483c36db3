// The arguments that two versions of a module are run on, and what a run shows.
import { hasManualRegions } from "../../custom-calls/manual-regions.js";
import { evaluateOnDevices, gridOf } from "../../devices/index.js";
import { elidedIn } from "../../interp/elided.js";
import { evaluate, randomArguments, type EvaluateOptions } from "../../interp/index.js";
import { lanesOf, literalFromLanes } from "../../interp/lanes.js";
import { isFloat } from "../../ir/element-type.js";
import { ensure, HloError, resultOrFault } from "../../ir/error.js";
import { deviceCount, type DeviceGrid } from "../../ir/groups.js";
import { at, range, sum } from "../../ir/lists.js";
import { arraysOf, holdsFloats, mapLiteral, type Literal } from "../../ir/literal.js";
import type { Module } from "../../ir/module.js";
import { byteSize, tupleShape } from "../../ir/shape.js";
import { Convention } from "../convention.js";
import type { ElidedValues } from "./elided.js";
import { partitionedFormOf, runOnWholes } from "./partitioned.js";
import { namedPrints, type Print } from "./prints.js";
import { nudged, withConstantsChanged, type Nudge } from "./tolerance.js";

/** The arguments and the tolerance of a comparison. */
export interface TrialOptions extends Pick<EvaluateOptions, "seed" | "customCalls" | "infeed"> {
  /** Whether constants elided as `{...}` get seeded values, as they do by default. */
  readonly fillElided?: boolean | undefined;
  /** Arguments to use, on every device, in place of seeded ones. They are for the module before any pass. */
  readonly args?: readonly Literal[] | undefined;
  /** @internal The same, with a list for each device. A pass may change how many there are. */
  readonly deviceArgs?: readonly (readonly Literal[])[] | undefined;
  /** @internal Runs a module on one device in the interpreter's place. */
  readonly run?: ((module: Module, args: readonly Literal[], options: EvaluateOptions) => Literal) | undefined;
  /** @internal Makes further trials of the seeded one. */
  readonly moreTrials?: ((usual: Trial) => Trial[]) | undefined;
  /** @internal Sees each instruction of each run. */
  readonly observe?: EvaluateOptions["observe"];
  /** @internal Whether an array of NaNs and infinities alone shows nothing, even for an exact pass. */
  readonly needsNumbers?: boolean | undefined;
  /** For inexact passes. The defaults follow the narrowest float type in the module and the typical size of each output. */
  readonly atol?: number | undefined;
  readonly rtol?: number | undefined;
  /** Seconds for each run; the default is 30. */
  readonly timeout?: number | undefined;
  /** Bytes for each run; the default is 2 GiB. */
  readonly maxMemory?: number | undefined;
}

export interface Trial {
  /** As in "on seeded arguments". */
  readonly label: string;
  /** That of the module before the pass, which may change what the header seems to ask for. */
  readonly grid: DeviceGrid;
  /** How the module was called before any pass. */
  readonly convention: Convention;
  /** For each device, in that convention. */
  readonly args: readonly (readonly Literal[])[];
  /** Where elided constants get their values, and what the trial then does to those. */
  readonly elided: ElidedValues | undefined;
  readonly changeElided: (value: Literal) => Literal;
  /** Whether it is run only if the others left something unproven. */
  readonly isLastResort?: boolean;
}

/** What stays the same through all the passes of a pipeline. */
export type Inputs = Pick<Trial, "convention" | "elided">;

/** All that a run shows to the outside, each under the name that a message gives it. */
export type Outcome = ReadonlyMap<string, Literal>;

const RESULT = "result";
export const DEFAULT_TIMEOUT = 30;
const DEFAULT_MEMORY = 2 ** 31;

const floatsIn = (value: Literal): Float64Array[] => arraysOf(value).filter(holdsFloats).map(lanesOf);

export const withoutSigns = (value: Literal): Literal =>
  mapLiteral(value, (array) =>
    holdsFloats(array) ? literalFromLanes(array.shape, lanesOf(array).map(Math.abs)) : array,
  );

/** Moves positive values off the edges: each count or index is 1, and a square matrix has a diagonal that dominates. */
const tamed = (value: Literal): Literal =>
  mapLiteral(value, (array) => {
    const { type, dims } = array.shape;
    if (type === "s32" || type === "u32") return literalFromLanes(array.shape, lanesOf(array).fill(1));
    const side = dims.at(-1) ?? 0;
    if (!isFloat(type) || dims.at(-2) !== side) return array;
    const isDiagonal = (i: number): boolean => i % side === Math.floor(i / side) % side;
    return literalFromLanes(
      array.shape,
      lanesOf(array).map((x, i) => (isDiagonal(i) ? 1 + x : x / side)),
    );
  });

/** A parameter that is marked as replicated promises that every replica gets what the first does. */
function shareReplicated({ entry }: Module, { partitionCount }: DeviceGrid, args: Trial["args"]): Trial["args"] {
  const isShared = entry.parameters.map(({ attrs }) => attrs.parameter_replication?.includes(true));
  return args.map((own, device) => own.map((arg, k) => (isShared[k] ? at(at(args, device % partitionCount), k) : arg)));
}

/** An exact pass also meets awkward values. An inexact one also meets positive ones, which make fewer NaNs. */
export function trialsFor(
  module: Module,
  isExact: boolean,
  { convention, elided }: Inputs,
  options: TrialOptions,
): Trial[] {
  const { seed = 0, maxMemory = DEFAULT_MEMORY } = options;
  const args = options.args ? [options.args] : options.deviceArgs;
  const { stub } = convention;
  const grid = gridOf(module);
  const devices = range(deviceCount(grid));
  const constants = elided ? elidedIn(module) : [];
  const argumentBytes = byteSize(tupleShape(convention.signature.parameters)) * devices.length;
  const bytes = argumentBytes + sum(constants.map(({ shape }) => byteSize(shape)));
  const inputs = constants.length > 0 ? "arguments and elided constants" : "arguments";
  ensure(
    bytes <= maxMemory,
    () => `the ${inputs} take ${bytes} bytes, over the memory limit of ${maxMemory}`,
    "memory-limit",
  );
  const takesWholeArrays = hasManualRegions(module);
  const trial = (label: string, draw: (device: number) => readonly Literal[]): Trial => ({
    label,
    grid,
    convention,
    args: shareReplicated(
      stub,
      grid,
      devices.map((device) => draw(takesWholeArrays ? 0 : device)),
    ),
    elided,
    changeElided: (value) => value,
  });
  const awkward = (round: number): Trial =>
    trial("awkward", (device) => randomArguments(stub, seed + round * devices.length + device, { awkward: true }));

  const usual = trial(
    args ? "the given" : "seeded",
    (device) => args?.[device % args.length] ?? randomArguments(stub, seed + device),
  );
  const hasParameters = convention.signature.parameters.length > 0;
  const more = hasParameters ? (options.moreTrials?.(usual) ?? []) : [];
  if (isExact) return hasParameters ? [usual, awkward(0), awkward(1), ...more] : [usual];
  if (hasParameters && !args) {
    const positive = { ...changed(usual, withoutSigns), label: "positive seeded" };
    return [
      usual,
      positive,
      ...more,
      { ...changed(positive, tamed), label: "well-conditioned seeded", isLastResort: true },
    ];
  }
  return constants.length > 0 ? [usual, { ...usual, changeElided: withoutSigns }] : [usual];
}

const changed = (trial: Trial, change: (value: Literal) => Literal): Trial => ({
  ...trial,
  args: trial.args.map((own) => own.map(change)),
  changeElided: (value) => change(trial.changeElided(value)),
});

export function nudgedOutcomeOf(
  module: Module,
  trial: Trial,
  precision: number,
  nudge: Nudge,
  options: TrialOptions,
): Outcome | HloError {
  const change = (value: Literal): Literal => nudged(value, precision, nudge);
  return outcomeOf(withConstantsChanged(module, change), changed(trial, change), options);
}

/** An error is returned, as either version may have reason to fail. */
export function outcomeOf(
  version: Module,
  { grid, convention, args, elided, changeElided }: Trial,
  options: TrialOptions & EvaluateOptions,
): Outcome | HloError {
  const { timeout = DEFAULT_TIMEOUT, maxMemory = DEFAULT_MEMORY, infeed = [] } = options;
  const module = elided?.fill(version, changeElided) ?? version;
  const prints = args.map((): Print[] => []);
  const onCallback: EvaluateOptions["onCallback"] = (values, instr, device) =>
    at(prints, device).push({ instr, values });
  const limited = { ...options, timeout, maxMemory, onCallback };
  const outfeed = args.map((): Literal[] => []);
  const onDevices = {
    replicas: grid.replicaCount,
    partitions: grid.partitionCount,
    infeed: args.map(() => infeed),
    outfeed,
  };
  const results = resultOrFault(() => {
    const partitioned = partitionedFormOf(module, grid, convention);
    if (partitioned) return runOnWholes(partitioned, convention, args, { ...limited, infeed, outfeed });
    const mapped = args.map((own) => convention.argumentsFor(module, own));
    return args.length > 1
      ? evaluateOnDevices(module, mapped, { ...limited, ...onDevices })
      : [(options.run ?? evaluate)(module, at(mapped, 0), { ...limited, outfeed: at(outfeed, 0) })];
  });
  if (results instanceof HloError) return results;
  const outcome = new Map<string, Literal>();
  for (const [device, result] of results.entries()) {
    const whose = results.length > 1 ? `device ${device}'s ` : "";
    outcome.set(whose + RESULT, result);
    at(outfeed, device).forEach((value, i) => outcome.set(`${whose}outfeed ${i}`, value));
    for (const [name, value] of namedPrints(at(prints, device))) outcome.set(whose + name, value);
  }
  return outcome;
}

/** The same outcome, with `change` made to each device's result. */
export const withResults = (outcome: Outcome, change: (result: Literal) => Literal): Outcome =>
  new Map(Array.from(outcome, ([name, value]) => [name, name.endsWith(RESULT) ? change(value) : value]));

/** Whether some instruction makes a NaN or an infinity. Inexact algebra may assume that none does. */
export function leavesTheFiniteRange(module: Module, trial: Trial, options: TrialOptions): boolean {
  const severity = (value: Literal): number =>
    floatsIn(value).reduce(
      (worst, lanes) => Math.max(worst, lanes.some(Number.isNaN) ? 2 : Number(!lanes.every(Number.isFinite))),
      0,
    );
  let found = false;
  outcomeOf(module, trial, {
    ...options,
    observe(instr, operands, result) {
      if (found || operands.length === 0 || instr.opcode === "tuple") return;
      const made = severity(result);
      found = made > 0 && operands.every((operand) => severity(operand) < made);
    },
  });
  return found;
}
