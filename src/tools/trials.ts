// Runs two versions of a module on the same arguments, and says whether they agree.
import { compareLiterals, evaluate, randomArguments, type EvaluateOptions, type Tolerance } from "../interp/index.js";
import { lanesOf, literalFromLanes } from "../interp/lanes.js";
import { componentType, isFloat, typeInfo } from "../ir/element-type.js";
import { HloError } from "../ir/error.js";
import { arraysOf, tupleLiteral, type ArrayLiteral, type Literal } from "../ir/literal.js";
import { at } from "../ir/lists.js";
import type { Module } from "../ir/module.js";
import { byteSize, printShape, sameShape } from "../ir/shape.js";

/** The arguments and the tolerance of a comparison. */
export interface TrialOptions extends Pick<EvaluateOptions, "seed" | "customCalls" | "infeed" | "fillElided"> {
  /** Arguments to use in place of seeded ones. */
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
  readonly args: readonly Literal[];
}

/** All that a run shows to the outside, each under the name that a message gives it. */
export type Outcome = ReadonlyMap<string, Literal>;

const DEFAULT_TIMEOUT = 30;
const DEFAULT_MEMORY = 2 ** 31;

const holdsFloats = ({ shape }: ArrayLiteral): boolean => isFloat(componentType(shape.type));
const floatsIn = (value: Literal): Float64Array[] => arraysOf(value).filter(holdsFloats).map(lanesOf);

function withoutSigns(value: Literal): Literal {
  if (value.kind === "tuple") return tupleLiteral(value.elements.map(withoutSigns));
  return value.kind === "array" && holdsFloats(value)
    ? literalFromLanes(value.shape, lanesOf(value).map(Math.abs))
    : value;
}

/** An exact pass also meets awkward values. An inexact one also meets positive ones, which make fewer NaNs. */
export function trialsFor(module: Module, isExact: boolean, options: TrialOptions): Trial[] {
  const { args, seed = 0, maxMemory = DEFAULT_MEMORY } = options;
  const tooLarge = module.entry.parameters.find(({ shape }) => byteSize(shape) > maxMemory);
  if (tooLarge) throw module.errorAt(tooLarge, `${printShape(tooLarge.shape)} is over the limit of ${maxMemory} bytes`);
  const usual = args ? { label: "the given", args } : { label: "seeded", args: randomArguments(module, seed) };
  if (usual.args.length === 0) return [usual];
  if (isExact)
    return [
      usual,
      ...[0, 1].map((n) => ({ label: "awkward", args: randomArguments(module, seed + n, { awkward: true }) })),
    ];
  return args ? [usual] : [usual, { label: "positive seeded", args: usual.args.map(withoutSigns) }];
}

/** An error is returned, as either version may have reason to fail. */
export function outcomeOf(
  module: Module,
  { args }: Trial,
  options: TrialOptions & EvaluateOptions,
): Outcome | HloError {
  const { timeout = DEFAULT_TIMEOUT, maxMemory = DEFAULT_MEMORY } = options;
  const outfeed: Literal[] = [];
  try {
    const result = evaluate(module, args, { ...options, timeout, maxMemory, outfeed });
    return new Map([["result", result], ...outfeed.map((value, i) => [`outfeed ${i}`, value] as const)]);
  } catch (error) {
    if (error instanceof HloError) return error;
    throw error;
  }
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
  for (const computation of module.computations) {
    for (const instr of computation.instructions()) {
      if (isFloat(instr.shape.type)) mantissaBits = Math.min(mantissaBits, typeInfo[instr.type].mantissaBits);
    }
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
    return message && `${name}${path.length > 0 ? `{${path.join()}}` : ""}${message.replace(/^the value/, "")}`;
  }
  for (const [name, value] of want) {
    const difference = compare(name, got.get(name), value, []);
    if (difference) return difference;
  }
  return got.size > want.size ? `${[...got.keys()].find((name) => !want.has(name))} is new` : undefined;
}
