// The ways to cut an op that are worth comparing. A model's layers ask for the same ones again and again.
import {
  at,
  remembered,
  type ArrayFactors,
  type Axes,
  type DeviceAxes,
  type Factor,
  type Split,
} from "../../../toolkit/index.js";
import { isUnsplit, splitKey } from "../splits.js";
import { Assignment } from "./assignment.js";
import type { Method } from "./methods/method.js";

/** More distinct splits than this among an op's arrays are not tried in every order. */
const MOST_ORDERED = 3;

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

export const isParallel = ({ kind, size }: Factor): boolean => kind === "parallel" && size > 0;

/** Each list of distinct items, the longer ones first. */
function arrangements<T>(items: readonly T[]): T[][] {
  return [...items.flatMap((item, i) => arrangements(items.toSpliced(i, 1)).map((rest) => [item, ...rest])), []];
}

/** What a method said of the factor with this number. */
interface Answer {
  readonly factor: number;
  readonly parts: number;
  readonly canSplit: boolean;
}

/** Plans for other factors of the same form. They hold for any method that gives the same answers. */
interface Precedent {
  readonly factors: readonly Factor[];
  readonly answers: ReadonlyMap<string, Answer>;
  readonly plans: readonly Plan[];
}

const precedents = new WeakMap<DeviceAxes, Map<string, Precedent>>();

export function plansFor(system: DeviceAxes, method: Method, splits: readonly Split[]): Plan[] {
  const numbers = new Map<Factor, number>();
  const spell = (factor: Factor): string =>
    `${remembered(numbers, factor, () => numbers.size)}${factor.kind}${factor.size}`;
  const formOf = (arrays: readonly ArrayFactors[]): string =>
    arrays.map((array) => array.map((parts) => `(${parts.map(spell).join()})`).join("")).join(";");
  const key = `${formOf(method.factors.results)} ${formOf(method.factors.operands)} ${splits.map(splitKey).join(" ")}`;
  const factors = [...numbers.keys()];
  const known = remembered(precedents, system, () => new Map<string, Precedent>());
  const precedent = known.get(key);
  const holds = ({ answers }: Precedent): boolean =>
    [...answers.values()].every(
      ({ factor, parts, canSplit }) => method.canSplit(at(factors, factor), parts) === canSplit,
    );
  if (precedent && holds(precedent)) {
    const axesIn = ({ axes }: Assignment): Map<Factor, Axes> =>
      new Map(Array.from(axes, ([factor, own]) => [at(factors, precedent.factors.indexOf(factor)), own]));
    return precedent.plans.map((plan) => ({
      ...plan,
      method,
      assignment: new Assignment(system, axesIn(plan.assignment)),
    }));
  }

  const answers = new Map<string, Answer>();
  function canSplit(asked: Factor, parts: number): boolean {
    const factor = numbers.get(asked)!;
    return remembered(answers, `${factor} ${parts}`, () => ({ factor, parts, canSplit: method.canSplit(asked, parts) }))
      .canSplit;
  }
  const plans = search(system, { ...method, canSplit }, splits);
  known.set(key, { factors, answers, plans });
  return plans;
}

/** The axes of an array's split along which a method cannot cut its op. */
export const stuckAxes = (system: DeviceAxes, method: Method, array: ArrayFactors, split: Split): Axes =>
  split.flatMap((axes, d) => {
    const [first] = at(array, d);
    const isStuck =
      axes.length > 0 && first && first.kind !== "parallel" && !method.canSplit(first, system.sizeOf(axes));
    return isStuck ? axes : [];
  });

/** The plans that the splits of an op's results and operands suggest. The first follows the results. */
function search(system: DeviceAxes, method: Method, splits: readonly Split[]): Plan[] {
  const { factors } = method;
  const arrays = [...factors.results, ...factors.operands];
  const all = [...new Set(arrays.flat(2))];
  const compound = [...new Set(arrays.flat())].filter((dimension) => dimension.length > 1);
  const kept = new Set(factors.results.flat(2));
  const planFor = (assignment: Assignment): Plan => ({
    method,
    assignment,
    operands: factors.operands.map((array) => assignment.splitOf(array)),
    results: factors.results.map((array) => assignment.splitOf(array)),
    partial: assignment.axesWhere((factor) => !kept.has(factor)),
  });
  const numbers = new Map(all.map((factor, i) => [factor, i]));
  const keyOf = (assignment: Assignment): string =>
    [...assignment.axes]
      .flatMap(([factor, axes]) => (axes.length > 0 ? `${numbers.get(factor)}: ${axes.join()}` : []))
      .sort()
      .join(";");

  const allows = (factor: Factor, parts: number): boolean =>
    parts === 1 || (factor.size > 0 && (factor.kind === "parallel" || method.canSplit(factor, parts)));
  const granting = (wishes: readonly Wish[], test: typeof allows): Assignment =>
    wishes
      .reduce((assignment, wish) => assignment.with(wish.factors, wish.split, test), new Assignment(system))
      .fitting(compound, test);
  const stated = splits.map((split, i): Wish => ({ factors: at(arrays, i), split }));
  const distinct = new Map(
    stated.filter(({ split }) => !isUnsplit(split)).map((wish) => [keyOf(granting([wish], allows)), wish]),
  );
  const wishes = [...distinct.values()];
  const orders = [wishes, ...arrangements(wishes.slice(0, MOST_ORDERED))];
  const tests = all.every(({ kind }) => kind === "parallel") ? [allows] : [allows, isParallel];
  const granted = tests.flatMap((test) => orders.map((order) => granting(order, test)));
  // Axes that the op cannot follow may cut another of its dimensions meanwhile: that is an all-to-all, not an all-gather.
  const stuck = wishes.flatMap((wish) => stuckAxes(system, method, wish.factors, wish.split));
  const spare = all.filter((factor) => isParallel(factor) && kept.has(factor)).sort((a, b) => b.size - a.size);
  const moved = stuck.length > 0 ? granted.map((each) => each.housing(stuck, spare).fitting(compound, allows)) : [];
  const candidates = new Map([...granted, ...moved].map((each) => [keyOf(each), each]));
  return [...candidates.values()].map(planFor);
}
