// More arguments for a change that is run alone. With no loop in it, it can take any numbers.
import { lanesOf, literalFromLanes, numbersOf } from "../../../interp/lanes.js";
import { converted } from "../../../interp/map-elements.js";
import { randomLiteral } from "../../../interp/random-literal.js";
import { isFloat, isInteger } from "../../../ir/element-type.js";
import { at, range } from "../../../ir/lists.js";
import { arraysOf, holdsFloats, mapLiteral, type ArrayLiteral, type Literal } from "../../../ir/literal.js";
import { allInstructions } from "../../../ir/module.js";
import { elementCount, withType } from "../../../ir/shape.js";
import type { Trial } from "../trials.js";
import type { Pair } from "./modules.js";

const FLOAT_SPREAD = 16;
const LEAST_INTEGER_REACH = 100;
const MOST_EDGES = 36;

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

/** Floats are larger, and integers fall anywhere in and around the longest dimension. */
export function largeTrial(usual: Trial, { before }: Pair, seed: number): Trial {
  const reach = allInstructions(before).reduce((most, { dims }) => Math.max(most, ...dims), LEAST_INTEGER_REACH);
  return changed(usual, "large seeded", (array, parameter) => {
    if (holdsFloats(array))
      return literalFromLanes(
        array.shape,
        lanesOf(array).map((x) => x * FLOAT_SPREAD),
      );
    if (!isInteger(array.shape.type)) return array;
    const units = lanesOf(at(arraysOf(randomLiteral(withType(array.shape, "f64"), seed, parameter)), 0));
    return filled(array, (i) => reach * (0.5 + 0.75 * units[i]!));
  });
}

/**
 * Numbers are the change's own constants and their neighbours, and often equal, since that is where `<` and `<=` part.
 * Floats are so only `withFloats`: a pass that may round may also move such an edge.
 */
export function edgeTrials(
  usual: Trial,
  { before, after }: Pair,
  { withFloats }: { readonly withFloats: boolean },
): Trial[] {
  const isChanged = ({ shape: { type } }: ArrayLiteral): boolean => isInteger(type) || (withFloats && isFloat(type));
  const arrays = at(usual.args, 0).flatMap(arraysOf).filter(isChanged);
  if (arrays.length === 0) return [];
  const constants = [before, after].flatMap(allInstructions).flatMap((instr) => {
    const literal = instr.opcode === "constant" && elementCount(instr.shape) === 1 ? instr.attrs.literal : undefined;
    return literal?.kind === "array" ? [...numbersOf(literal)] : [];
  });
  const edges = [...new Set([...constants, 0].flatMap((value) => [value, value - 1, value + 1]))].slice(0, MOST_EDGES);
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
