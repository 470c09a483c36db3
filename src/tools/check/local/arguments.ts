// More arguments for a change that is run alone. With no loop in it, it can take any numbers.
import { lanesOf, literalFromLanes, numbersOf } from "../../../interp/lanes.js";
import { converted } from "../../../interp/map-elements.js";
import { randomLiteral } from "../../../interp/random-literal.js";
import { isFloat, isInteger, type ElementType } from "../../../ir/element-type.js";
import { at, range } from "../../../ir/lists.js";
import { arraysOf, holdsFloats, mapLiteral, type ArrayLiteral, type Literal } from "../../../ir/literal.js";
import { allInstructions, type Module } from "../../../ir/module.js";
import { elementCount, withType } from "../../../ir/shape.js";
import { withoutSigns, type Trial } from "../trials.js";
import type { Pair } from "./modules.js";

const FLOAT_SPREAD = 16;
const WIDE_FLOAT_SPREAD = 4096;
const LEAST_INTEGER_REACH = 100;
const MOST_EDGES = 36;
const LARGEST_EPSILON = 0.01;

const filled = ({ shape }: ArrayLiteral, valueAt: (element: number) => number): ArrayLiteral =>
  converted(
    literalFromLanes(
      withType(shape, "f64"),
      Float64Array.from({ length: elementCount(shape) }, (_, i) => valueAt(i)),
    ),
    shape.type,
  );

const changed = (
  trial: Trial,
  label: string,
  change: (array: ArrayLiteral, parameter: number) => ArrayLiteral,
): Trial => ({
  ...trial,
  label,
  args: trial.args.map((own) => own.map((value, i): Literal => mapLiteral(value, (array) => change(array, i)))),
});

const scaled = (array: ArrayLiteral, factor: number): ArrayLiteral =>
  holdsFloats(array)
    ? literalFromLanes(
        array.shape,
        lanesOf(array).map((x) => x * factor),
      )
    : array;

/** A sum of logarithms or of roots is NaN on any other. */
export const positiveTrial = (usual: Trial): Trial => ({
  ...usual,
  label: "positive seeded",
  args: usual.args.map((own) => own.map(withoutSigns)),
});

/** For inputs that are scaled down before they reach the change. */
export const hugeTrial = (usual: Trial): Trial =>
  changed(usual, "huge seeded", (array) => scaled(array, WIDE_FLOAT_SPREAD));

const scalarsIn = (module: Module): number[] =>
  allInstructions(module).flatMap((instr) => {
    const literal = instr.opcode === "constant" && elementCount(instr.shape) === 1 ? instr.attrs.literal : undefined;
    return literal?.kind === "array" ? [...numbersOf(literal)] : [];
  });

/** An epsilon that is dropped, and not folded into a new constant, is missed only beside numbers as small. */
export function epsilonTrials(usual: Trial, { before, after }: Pair): Trial[] {
  const old = new Set(scalarsIn(before));
  const kept = new Set(scalarsIn(after));
  const epsilon = [...old].find((value) => value !== 0 && Math.abs(value) < LARGEST_EPSILON && !kept.has(value));
  if (epsilon === undefined || [...kept].some((value) => !old.has(value))) return [];
  return [changed(positiveTrial(usual), "tiny seeded", (array) => scaled(array, Math.abs(epsilon)))];
}

/** The first `count` parameters are numbers of trips. */
export const tripTrial = (usual: Trial, count: number, trip: number): Trial =>
  changed(usual, `a loop's counter at trip ${trip} and seeded`, (array, parameter) =>
    parameter < count ? filled(array, () => trip) : array,
  );

/** Floats are larger, and integers fall anywhere in and around the longest dimension. */
export function largeTrial(usual: Trial, { before }: Pair, seed: number): Trial {
  const reach = allInstructions(before).reduce((most, { dims }) => Math.max(most, ...dims), LEAST_INTEGER_REACH);
  return changed(usual, "large seeded", (array, parameter) => {
    if (!isInteger(array.shape.type)) return scaled(array, FLOAT_SPREAD);
    const units = lanesOf(at(arraysOf(randomLiteral(withType(array.shape, "f64"), seed, parameter)), 0));
    return filled(array, (i) => reach * (0.5 + 0.75 * units[i]!));
  });
}

/**
 * Numbers are the constants of these modules and their neighbours, and often equal, since that is where `<` and `<=` part.
 * Floats are so only `withFloats`: a pass that may round may also move such an edge.
 */
export function edgeTrials(
  usual: Trial,
  modules: readonly Module[],
  { withFloats }: { readonly withFloats: boolean },
): Trial[] {
  const constants = modules.flatMap(scalarsIn);
  // x + c changes its sign at -c.
  const centres = [...constants, 0, ...constants.map((value) => -value)];
  const edges = [...new Set(centres.flatMap((value) => [value, value - 1, value + 1]))].slice(0, MOST_EDGES);
  const hasFloats = at(usual.args, 0)
    .flatMap(arraysOf)
    .some(({ shape }) => isFloat(shape.type));
  // Among floats that are mostly equal, a wrong index would find the right value.
  return [
    ...trialsAt(edges, usual, isInteger),
    ...(withFloats && hasFloats ? trialsAt(edges, usual, (type) => isInteger(type) || isFloat(type)) : []),
  ];
}

function trialsAt(edges: readonly number[], usual: Trial, isWanted: (type: ElementType) => boolean): Trial[] {
  const isChanged = ({ shape }: ArrayLiteral): boolean => isWanted(shape.type);
  const arrays = at(usual.args, 0).flatMap(arraysOf).filter(isChanged);
  if (arrays.length === 0) return [];
  const fewest = Math.min(...arrays.map(({ shape }) => Math.max(1, elementCount(shape))));
  // Each stretch of as many elements as there are edges shifts the parameters against each other by one more.
  const edgeAt = (place: number, parameter: number): number =>
    at(edges, (place + parameter * Math.floor(place / edges.length)) % edges.length);
  return range(Math.ceil(edges.length / fewest)).map((round) =>
    changed(usual, "borderline", (array, parameter) =>
      isChanged(array) ? filled(array, (i) => edgeAt(round * fewest + i, parameter)) : array,
    ),
  );
}
