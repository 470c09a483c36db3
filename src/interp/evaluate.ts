import { ensureFitsManualRegions } from "../custom-calls/manual-regions.js";
import { ONE_DEVICE } from "../ir/groups.js";
import type { Instruction } from "../ir/instruction.js";
import { arrayLiteral, tupleLiteral, type Literal } from "../ir/literal.js";
import { at, range, sameList } from "../ir/lists.js";
import type { Module } from "../ir/module.js";
import { isArray, type Shape } from "../ir/shape.js";
import { checkArguments } from "./arguments.js";
import { Context, type EvaluateOptions } from "./context.js";
import { Machine } from "./machine.js";
import { makeStep } from "./plan.js";
import { ensureKnownTargets } from "./unknown-targets.js";

/** A value under the shape that its instruction declares, layouts included, unless a dynamic size differs. */
export function labelled(value: Literal, shape: Shape): Literal {
  if (value.shape === shape) return value;
  if (value.kind === "tuple" && shape.type === "tuple") {
    return tupleLiteral(value.elements.map((element, i) => labelled(element, at(shape.elements, i))));
  }
  const isSame = value.kind === "array" && isArray(shape) && !shape.dynamic && sameList(value.shape.dims, shape.dims);
  return isSame && value.shape.type === shape.type ? arrayLiteral(shape, value.data) : value;
}

/** A run on one device, before its first instruction. */
export function startRun(module: Module, args: readonly Literal[], options: EvaluateOptions): Machine {
  checkArguments(module, args);
  ensureFitsManualRegions(module, ONE_DEVICE);
  ensureKnownTargets(module, options);
  const context = new Context(module, options);
  const machine = new Machine(context, options.observe);
  machine.enter(context.planOf(module.entry), args);
  return machine;
}

/** Runs a module on one device with the reference interpreter. The result may share storage with `args`. */
export function evaluate(module: Module, args: readonly Literal[], options: EvaluateOptions = {}): Literal {
  return labelled(startRun(module, args, options).runAlone(), module.entry.root.shape);
}

/** For `evaluateInstruction`. Calls that share a context share its random streams and its feeds. */
export const createContext = (module: Module, options: EvaluateOptions = {}): Context => new Context(module, options);

/**
 * Runs one instruction, with whatever it calls, on the given values of its operands. `maxSteps` and `maxMemory` apply
 * to each call by itself, and `timeout` to all calls since the context was made.
 */
export function evaluateInstruction(instr: Instruction, operands: readonly Literal[], context: Context): Literal {
  context.resetLimits();
  // A plan of one step, after a slot for each operand.
  const root = operands.length;
  const step = makeStep(instr, range(root), []);
  const plan = {
    computation: instr.parent,
    version: 0,
    steps: [...operands.map(() => step), step],
    root,
    parameters: [],
  };
  const machine = new Machine(context, context.options.observe);
  machine.push({ plan, values: [...operands], position: root, iteration: 0, loopState: undefined });
  return labelled(machine.runAlone(), instr.shape);
}
