// Reducers that are one associative, commutative operation.
import {
  at,
  combinationsOf,
  elementsOf,
  isIdempotent,
  type Combiner,
  type Instruction,
} from "../../../toolkit/index.js";
import { isRegular, ofDiscrete, ofReals } from "./match.js";

/** The combiner that makes each result, if each works in that result's type, and that type has any order it needs. */
export function combinersAt(
  instr: Instruction<"reduce" | "reduce-window" | "scatter">,
): readonly Combiner[] | undefined {
  const reducer = instr.attrs.to_apply;
  const combiners = combinationsOf(reducer)?.map(({ combiner }) => combiner);
  const shapes = elementsOf(instr.shape);
  const fits = (combiner: Combiner, i: number): boolean => {
    const accumulator = at(reducer.parameters, i);
    const isOrderly = ofReals(accumulator) || combiner === "add" || combiner === "multiply";
    const types = [accumulator.type, reducer.parameters[shapes.length + i]?.type];
    return isOrderly && isRegular(accumulator) && types.every((type) => type === shapes[i]?.type);
  };
  return combiners?.length === shapes.length && combiners.every(fits) ? combiners : undefined;
}

/** Whether the order and the grouping of the elements make no difference at all. */
export const isOrderFree = (combiner: Combiner, instr: Instruction): boolean =>
  ofDiscrete(instr) || isIdempotent(combiner);
