// Chooses how to cut an op, by what the devices then have to send and to compute.
import { asArray, at, elementsOf, product, sum, type ArrayFactors, type Axes, type Factor, type Instruction, type Split } from "../../../toolkit/index.js";
import { isUnsplit, splitKey } from "../splits.js";
import { Assignment } from "./assignment.js";
import type { Device } from "./device.js";
import type { Method } from "./methods/method.js";
import type { Piece, Place } from "./piece.js";
import { bytesSent } from "./reshard.js";

/** What a multiplication with its addition is worth in bytes sent. */
const BYTES_PER_STEP = Number(process.env.STEP ?? 1 / 16);

/** More distinct splits than this among an op's arrays are not tried in every order. */
const MOST_ORDERED = 3;

export interface Plan {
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

export function planOf({ system }: Device, instr: Instruction, method: Method, inputs: readonly Piece[], places: readonly Place[]): Plan {
  const { factors } = method;
  const arrays = [...factors.results, ...factors.operands];
  const all = [...new Set(arrays.flat(2))];
  const kept = new Set(factors.results.flat(2));
  const planFor = (assignment: Assignment): Plan => ({
    assignment,
    operands: factors.operands.map((array) => assignment.splitOf(array)),
    results: factors.results.map((array) => assignment.splitOf(array)),
    partial: assignment.axesWhere((factor) => !kept.has(factor)),
  });
  const keyOf = (assignment: Assignment): string => splitKey(all.map((factor) => assignment.axesOf(factor)));

  const allows = (factor: Factor, parts: number): boolean => factor.kind === "parallel" || parts === 1 || method.canSplit(factor, parts);
  const granting = (wishes: readonly Wish[], test: typeof allows): Assignment =>
    wishes.reduce((assignment, wish) => assignment.with(wish.factors, wish.split, test), new Assignment(system)).fitting(arrays, test);
  const stated = [...places, ...inputs.map(({ place }) => place)].map(({ split }, i): Wish => ({ factors: at(arrays, i), split }));
  const distinct = new Map(stated.filter(({ split }) => !isUnsplit(split)).map((wish) => [keyOf(granting([wish], allows)), wish]));
  const wishes = [...distinct.values()];
  const orders = [wishes, ...arrangements(wishes.slice(0, MOST_ORDERED))];
  const tests = all.every(({ kind }) => kind === "parallel") ? [allows] : [allows, (factor: Factor): boolean => factor.kind === "parallel"];
  const candidates = new Map(tests.flatMap((test) => orders.map((order) => granting(order, test))).map((each) => [keyOf(each), each]));

  const steps = product(all.map(({ size }) => size));
  const shapes = elementsOf(instr.shape);
  function costOf({ assignment, operands, results, partial }: Plan): number {
    const taking = operands.map((split, i) => at(inputs, i).costOf(split));
    const giving = results.map((from, i) => {
      const { split: to, manual } = at(places, i);
      return bytesSent(system, asArray(at(shapes, i)), { from, to, partial, manual });
    });
    const work = (instr.hasTrait("contraction") ? steps * BYTES_PER_STEP : 1) / system.sizeOf(assignment.axesWhere(() => true));
    return sum(taking) + sum(giving) + (method.bytesSent?.(assignment) ?? 0) + work;
  }
  const plans = [...candidates.values()].map(planFor);
  const costs = plans.map(costOf);
  return at(plans, costs.indexOf(Math.min(...costs)));
}
