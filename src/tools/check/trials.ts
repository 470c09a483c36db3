// Runs two versions of a module on the same arguments, and says whether they agree.
import { deviceCount, type DeviceGrid } from "../../analysis/replica-groups.js";
import { evaluateOnDevices, gridOf } from "../../devices/index.js";
import {
  compareLiterals,
  evaluate,
  randomArguments,
  type EvaluateOptions,
  type Tolerance,
} from "../../interp/index.js";
import { lanesOf, literalFromLanes } from "../../interp/lanes.js";
import { isFloat, typeInfo } from "../../ir/element-type.js";
import { ensure, HloError, resultOrFault } from "../../ir/error.js";
import { at, range } from "../../ir/lists.js";
import { arraysOf, holdsFloats, mapLiteral, type Literal } from "../../ir/literal.js";
import { allInstructions, type Module } from "../../ir/module.js";
import { byteSize, printPath, sameShape, tupleShape } from "../../ir/shape.js";

/** The arguments and the tolerance of a comparison. */
export interface TrialOptions extends Pick<EvaluateOptions, "seed" | "customCalls" | "infeed" | "fillElided"> {
  /** Arguments to use, on every device, in place of seeded ones. */
  readonly args?: readonly Literal[] | undefined;
  /** For inexact passes. The defaults follow the narrowest float type in the module and the size of each output. */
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
  /** For each device. */
  readonly args: readonly (readonly Literal[])[];
}

/** All that a run shows to the outside, each under the name that a message gives it. */
type Outcome = ReadonlyMap<string, Literal>;

const DEFAULT_TIMEOUT = 30;
const DEFAULT_MEMORY = 2 ** 31;

const floatsIn = (value: Literal): Float64Array[] => arraysOf(value).filter(holdsFloats).map(lanesOf);

const withoutSigns = (value: Literal): Literal =>
  mapLiteral(value, (array) =>
    holdsFloats(array) ? literalFromLanes(array.shape, lanesOf(array).map(Math.abs)) : array,
  );

/** A parameter that is marked as replicated promises that every replica gets what the first does. */
function shareReplicated({ entry }: Module, { partitionCount }: DeviceGrid, args: Trial["args"]): Trial["args"] {
  const isShared = entry.parameters.map(({ attrs }) => attrs.parameter_replication?.includes(true));
  return args.map((own, device) => own.map((arg, k) => (isShared[k] ? at(at(args, device % partitionCount), k) : arg)));
}

/** An exact pass also meets awkward values. An inexact one also meets positive ones, which make fewer NaNs. */
export function trialsFor(module: Module, isExact: boolean, options: TrialOptions): Trial[] {
  const { args, seed = 0, maxMemory = DEFAULT_MEMORY } = options;
  const grid = gridOf(module);
  const devices = range(deviceCount(grid));
  const bytes = byteSize(tupleShape(module.entry.signature.parameters)) * devices.length;
  ensure(bytes <= maxMemory, () => `the arguments take ${bytes} bytes, over the memory limit of ${maxMemory}`);
  const trial = (label: string, draw: (device: number) => readonly Literal[]): Trial => ({
    label,
    grid,
    args: shareReplicated(module, grid, devices.map(draw)),
  });
  const awkward = (round: number): Trial =>
    trial("awkward", (device) => randomArguments(module, seed + round * devices.length + device, { awkward: true }));

  const usual = trial(args ? "the given" : "seeded", (device) => args ?? randomArguments(module, seed + device));
  if (module.entry.parameters.length === 0) return [usual];
  if (isExact) return [usual, awkward(0), awkward(1)];
  return args ? [usual] : [usual, trial("positive seeded", (device) => at(usual.args, device).map(withoutSigns))];
}

/** An error is returned, as either version may have reason to fail. */
export function outcomeOf(
  module: Module,
  { grid, args }: Trial,
  options: TrialOptions & EvaluateOptions,
): Outcome | HloError {
  const { timeout = DEFAULT_TIMEOUT, maxMemory = DEFAULT_MEMORY, infeed = [] } = options;
  const limited = { ...options, timeout, maxMemory };
  const outfeed = args.map((): Literal[] => []);
  const onDevices = {
    replicas: grid.replicaCount,
    partitions: grid.partitionCount,
    infeed: args.map(() => infeed),
    outfeed,
  };
  const results = resultOrFault(() =>
    args.length > 1
      ? evaluateOnDevices(module, args, { ...limited, ...onDevices })
      : [evaluate(module, at(args, 0), { ...limited, outfeed: at(outfeed, 0) })],
  );
  if (results instanceof HloError) return results;
  const outcome = new Map<string, Literal>();
  for (const [device, result] of results.entries()) {
    const whose = results.length > 1 ? `device ${device}'s ` : "";
    outcome.set(`${whose}result`, result);
    at(outfeed, device).forEach((value, i) => outcome.set(`${whose}outfeed ${i}`, value));
  }
  return outcome;
}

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

/** Whether an inexact comparison with this outcome would look at any number at all. */
export function hasFiniteValues(outcome: Outcome): boolean {
  const arrays = [...outcome.values()].flatMap(arraysOf).filter(({ data }) => data.length > 0);
  return arrays.length === 0 || arrays.some((array) => !holdsFloats(array) || lanesOf(array).some(Number.isFinite));
}

/** Gives the tolerance for each array that a version of `module` should produce. */
export function toleranceFor(module: Module, isExact: boolean, options: TrialOptions): (want: Literal) => Tolerance {
  if (isExact) return () => ({ signedZeros: true });
  let mantissaBits = 52;
  for (const instr of allInstructions(module)) {
    if (isFloat(instr.shape.type)) mantissaBits = Math.min(mantissaBits, typeInfo[instr.type].mantissaBits);
  }
  const { rtol = Math.min(Math.max(1e-3, 2 ** (3 - mantissaBits)), 0.25) } = options;
  // A sum that cancels keeps the error of its terms, which the array's other elements hint at.
  const scale = (want: Literal): number =>
    floatsIn(want)[0]?.reduce((largest, x) => (Number.isFinite(x) ? Math.max(largest, Math.abs(x)) : largest), 0.01) ??
    0;
  return (want) => ({ rtol, atol: options.atol ?? rtol * scale(want), finiteOnly: true });
}

/** The first difference, in words. */
export function differenceBetween(
  got: Outcome,
  want: Outcome,
  tolerance: (want: Literal) => Tolerance,
): string | undefined {
  function compare(name: string, x: Literal | undefined, y: Literal, path: readonly number[]): string | undefined {
    if (!x) return `${name} is missing`;
    if (x.kind === "tuple" && y.kind === "tuple" && sameShape(x.shape, y.shape)) {
      return y.elements.reduce<string | undefined>(
        (found, element, i) => found ?? compare(name, at(x.elements, i), element, [...path, i]),
        undefined,
      );
    }
    const message = compareLiterals(x, y, tolerance(y)).difference?.message;
    return message && `${name}${printPath(path)}${message.replace(/^the value/, "")}`;
  }
  for (const [name, value] of want) {
    const difference = compare(name, got.get(name), value, []);
    if (difference) return difference;
  }
  return got.size > want.size ? `${[...got.keys()].find((name) => !want.has(name))} is new` : undefined;
}
