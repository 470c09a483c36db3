// Chooses how to cut an op, by what the devices then have to send and to compute.
import {
  asArray,
  at,
  elementsOf,
  product,
  sameList,
  sum,
  type DeviceAxes,
  type Factors,
  type Instruction,
} from "../../../toolkit/index.js";
import { without } from "../splits.js";
import { Assignment } from "./assignment.js";
import { isParallel, plansFor, type Plan } from "./candidates.js";
import type { Device } from "./device.js";
import { methodsOf } from "./methods/index.js";
import { plainMethod } from "./methods/method.js";
import type { Piece, Place } from "./piece.js";
import { bytesSent } from "./reshard.js";

/** What a multiplication with its addition is worth in bytes sent. It is high, so that work that users have split stays split. */
const BYTES_PER_STEP = 1 / 4;

export interface Op {
  readonly instr: Instruction;
  readonly factors: Factors;
  readonly inputs: readonly Piece[];
  /** Where its results are to lie. */
  readonly places: readonly Place[];
}

/** Most ops are elementwise, and have their operands where their result is to lie. */
function effortlessPlan(system: DeviceAxes, { instr, factors, inputs, places }: Op): Plan | undefined {
  if (!instr.hasTrait("elementwise") || places.length > 1) return undefined;
  const { split } = at(places, 0);
  const operands = inputs.map(({ whole }) => (whole.dims.length === 0 ? [] : split));
  const isAtHand = (input: Piece, i: number): boolean =>
    sameList(input.whole.dims, input.whole.dims.length === 0 ? [] : instr.dims) && input.costOf(at(operands, i)) === 0;
  if (!inputs.every(isAtHand)) return undefined;
  return { method: plainMethod(factors), assignment: new Assignment(system), operands, results: [split], partial: [] };
}

/** The arrays of a variadic collective have nothing to do with one another, so each may use the same axes. */
function pairwisePlan(system: DeviceAxes, { instr, factors, places }: Op): Plan | undefined {
  if (!instr.hasTrait("collective") || places.length < 2 || !sameList(factors.operands, factors.results))
    return undefined;
  const none = new Assignment(system);
  const splits = factors.results.map((array, i) => none.with(array, at(places, i).split, isParallel).splitOf(array));
  return { method: plainMethod(factors), assignment: none, operands: splits, results: splits, partial: [] };
}

export const planOf = ({ system }: Device, op: Op): Plan =>
  effortlessPlan(system, op) ?? pairwisePlan(system, op) ?? cheapestPlan(system, op);

function cheapestPlan(system: DeviceAxes, { instr, factors, inputs, places }: Op): Plan {
  const splits = [...places, ...inputs.map(({ place }) => place)].map(({ split }) => split);
  const plans = methodsOf(instr, factors).flatMap((method) => plansFor(system, method, splits));
  if (plans.length === 1) return at(plans, 0);
  const steps = instr.hasTrait("contraction")
    ? product([...new Set([...factors.results, ...factors.operands].flat(2))].map(({ size }) => size))
    : 0;
  const shapes = elementsOf(instr.shape);
  const costs = plans.map(({ method, assignment, operands, results, partial }) => {
    const taking = operands.map((split, i) => at(inputs, i).costOf(split));
    const giving = results.map((from, i) => {
      const { split: to, manual, unreduced } = at(places, i);
      return bytesSent(system, asArray(at(shapes, i)), { from, to, partial: without(partial, unreduced), manual });
    });
    const work = (steps * BYTES_PER_STEP) / system.sizeOf(assignment.axesWhere(() => true));
    return sum(taking) + sum(giving) + (method.bytesSent?.(assignment) ?? 0) + work;
  });
  return at(plans, costs.indexOf(Math.min(...costs)));
}
