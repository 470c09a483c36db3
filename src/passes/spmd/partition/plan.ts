// Chooses how to cut an op, by what the devices then have to send and to compute.
import {
  asArray,
  at,
  elementsOf,
  product,
  sameList,
  sum,
  type ArrayFactors,
  type Axes,
  type DeviceAxes,
  type Factor,
  type Factors,
  type Instruction,
  type Split,
} from "../../../toolkit/index.js";
import { isUnsplit, splitKey } from "../splits.js";
import { Assignment } from "./assignment.js";
import type { Device } from "./device.js";
import { methodsOf } from "./methods/index.js";
import { plainMethod, type Method } from "./methods/method.js";
import type { Piece, Place } from "./piece.js";
import { bytesSent } from "./reshard.js";

/** What a multiplication with its addition is worth in bytes sent. It is high, so that work that users have split stays split. */
const BYTES_PER_STEP = 1 / 4;

/** More distinct splits than this among an op's arrays are not tried in every order. */
const MOST_ORDERED = 3;

export interface Op {
  readonly instr: Instruction;
  readonly factors: Factors;
  readonly inputs: readonly Piece[];
  /** Where its results are to lie. */
  readonly places: readonly Place[];
}

export interface Plan {
  readonly method: Method;
  readonly assignment: Assignment;
  readonly operands: readonly Split[];
  readonly results: readonly Split[];
  readonly partial: Axes;
}

interface Wish {
  readonly factors: ArrayFactors;
  readonly split: Split;
}

/** Each list of distinct items, the longer ones first. */
function arrangements<T>(items: readonly T[]): T[][] {
  return [...items.flatMap((item, i) => arrangements(items.toSpliced(i, 1)).map((rest) => [item, ...rest])), []];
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

export const planOf = ({ system }: Device, op: Op): Plan => effortlessPlan(system, op) ?? cheapestPlan(system, op);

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
      const { split: to, manual } = at(places, i);
      return bytesSent(system, asArray(at(shapes, i)), { from, to, partial, manual });
    });
    const work = (steps * BYTES_PER_STEP) / system.sizeOf(assignment.axesWhere(() => true));
    return sum(taking) + sum(giving) + (method.bytesSent?.(assignment) ?? 0) + work;
  });
  return at(plans, costs.indexOf(Math.min(...costs)));
}

/** The plans that the splits of an op's results and operands suggest. The first follows the results. */
function plansFor(system: DeviceAxes, method: Method, splits: readonly Split[]): Plan[] {
  const { factors } = method;
  const arrays = [...factors.results, ...factors.operands];
  const all = [...new Set(arrays.flat(2))];
  const kept = new Set(factors.results.flat(2));
  const planFor = (assignment: Assignment): Plan => ({
    method,
    assignment,
    operands: factors.operands.map((array) => assignment.splitOf(array)),
    results: factors.results.map((array) => assignment.splitOf(array)),
    partial: assignment.axesWhere((factor) => !kept.has(factor)),
  });
  const keyOf = (assignment: Assignment): string => splitKey(all.map((factor) => assignment.axesOf(factor)));

  const allows = (factor: Factor, parts: number): boolean =>
    parts === 1 || (factor.size > 0 && (factor.kind === "parallel" || method.canSplit(factor, parts)));
  const granting = (wishes: readonly Wish[], test: typeof allows): Assignment =>
    wishes
      .reduce((assignment, wish) => assignment.with(wish.factors, wish.split, test), new Assignment(system))
      .fitting(arrays, test);
  const stated = splits.map((split, i): Wish => ({ factors: at(arrays, i), split }));
  const distinct = new Map(
    stated.filter(({ split }) => !isUnsplit(split)).map((wish) => [keyOf(granting([wish], allows)), wish]),
  );
  const wishes = [...distinct.values()];
  const orders = [wishes, ...arrangements(wishes.slice(0, MOST_ORDERED))];
  const tests = all.every(({ kind }) => kind === "parallel")
    ? [allows]
    : [allows, (factor: Factor): boolean => factor.kind === "parallel" && factor.size > 0];
  const candidates = new Map(
    tests.flatMap((test) => orders.map((order) => granting(order, test))).map((each) => [keyOf(each), each]),
  );
  return [...candidates.values()].map(planFor);
}
