// Each array of a run gets a shadow: what the module's f64 twin computes in its place. The twin follows the module's
// own loops and branches, so that the two stay in step.
import { isControl } from "../../interp/dispatch.js";
import { evaluate, evaluateInstruction, type EvaluateOptions, type Observer } from "../../interp/index.js";
import type { Storage } from "../../ir/element-type.js";
import type { Instruction } from "../../ir/instruction.js";
import { at } from "../../ir/lists.js";
import { arrayLiteral, arraysOf, holdsFloats, mapLiteral, type ArrayLiteral, type Literal } from "../../ir/literal.js";
import type { Module } from "../../ir/module.js";
import { printShape, withType } from "../../ir/shape.js";
import { siteOf, type Site } from "./call-stack.js";
import { compareResults, widened, wideType, type OutputError } from "./compare.js";
import { isPlainView } from "./nan/kinds.js";
import { entriesOf } from "./summary.js";
import { twinsOf } from "./twins.js";

/** An error here is the norm of the difference from the twin, over the larger of the two values' norms. */
export interface InstructionError extends Site {
  readonly shape: string;
  /** The error of its result less that of its worst operand, on the turn when that was largest. */
  readonly added: number;
  /** The error of its result on that turn. */
  readonly error: number;
  /** How many times it ran. */
  readonly runs: number;
}

/** How a module fares beside its f64 twin. */
export interface PrecisionReport {
  readonly outputs: readonly OutputError[];
  /** Those that add error, worst first. */
  readonly instructions: readonly InstructionError[];
}

function relativeError(array: ArrayLiteral, shadow: ArrayLiteral): number {
  if (!holdsFloats(array)) return 0;
  const [xs, ys] = [entriesOf(array), entriesOf(shadow)];
  let [gap, xSize, ySize] = [0, 0, 0];
  for (let i = 0; i < xs.length; i++) {
    const [x, y] = [xs[i]!, ys[i]!];
    if (Number.isFinite(x) && Number.isFinite(y)) {
      gap += (x - y) ** 2;
      xSize += x ** 2;
      ySize += y ** 2;
    } else if (!Object.is(x, y)) return Infinity;
  }
  return gap === 0 ? 0 : Math.sqrt(gap / Math.max(xSize, ySize));
}

/** Runs a module beside its f64 twin, and ranks its instructions by the error that they add. */
export function precisionReport(
  module: Module,
  args: readonly Literal[],
  options: EvaluateOptions = {},
): PrecisionReport {
  module.settleNames();
  const { twins, context: twinContext } = twinsOf(module, options);
  // Keyed by storage, which tuples, calls and loops hand on as it is.
  const shadows = new WeakMap<Storage, { readonly data: Storage; readonly error: number }>();
  const shadowOf = (array: ArrayLiteral): ArrayLiteral => {
    const data = shadows.get(array.data)?.data;
    return data ? arrayLiteral(withType(array.shape, wideType(array.shape.type)), data) : widened(array);
  };
  const worstError = (arrays: readonly ArrayLiteral[]): number =>
    arrays.reduce((worst, { data }) => Math.max(worst, shadows.get(data)?.error ?? 0), 0);
  const tallies = new Map<Instruction, { added: number; error: number; runs: number }>();

  const observe: Observer = (instr, operands, result) => {
    const twin = twins.get(instr);
    if (!twin || isControl(instr) || instr.hasTrait("resident") || isPlainView(instr)) return;
    const [inputs, outputs] = [operands.flatMap(arraysOf), arraysOf(result)];
    const shared = new Set(inputs.map(({ data }) => data));
    if (outputs.every(({ data }) => shared.has(data))) return;
    const wideOperands = operands.map((operand) => mapLiteral(operand, shadowOf));
    const wideOutputs = arraysOf(evaluateInstruction(twin, wideOperands, twinContext));
    outputs.forEach((array, i) => {
      const shadow = at(wideOutputs, i);
      if (!shared.has(array.data)) shadows.set(array.data, { data: shadow.data, error: relativeError(array, shadow) });
    });
    // A slice may pick the worst elements, but it has not made them worse.
    if (instr.hasTrait("data-movement") && instr.opcode !== "select") return;
    const error = worstError(outputs);
    const added = error - worstError(inputs);
    const tally = tallies.get(instr) ?? { added: 0, error: 0, runs: 0 };
    tallies.set(instr, { ...(added > tally.added ? { added, error } : tally), runs: tally.runs + 1 });
  };

  const result = evaluate(module, args, { ...options, observe });
  return {
    outputs: compareResults(result, mapLiteral(result, shadowOf)),
    instructions: [...tallies]
      .filter(([, { added }]) => added > 0)
      .sort(([, a], [, b]) => b.added - a.added || 0)
      .map(([instr, tally]) => ({ ...siteOf(module, instr), shape: printShape(instr.shape), ...tally })),
  };
}
