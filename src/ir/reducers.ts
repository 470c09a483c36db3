// Recognises a reducer that is one associative, commutative op.
import { Computation } from "./computation.js";
import { holdsEveryValue, integerRange, isFloat, isInteger, typeInfo, type ElementType } from "./element-type.js";
import { operandsOf, type Instruction } from "./instruction.js";
import { pick } from "./lists.js";
import type { Scalar } from "./literal.js";
import { isScalar } from "./shape.js";

const COMBINERS = ["add", "multiply", "minimum", "maximum", "and", "or", "xor"] as const;

/** An associative, commutative op. */
export type Combiner = (typeof COMBINERS)[number];

/** One result of a reducer that only combines. */
export interface Combination {
  readonly combiner: Combiner;
  /** The instruction that gives it. */
  readonly result: Instruction;
}

/** Whether one op in `wide`, rounded to `narrow`, is that op in `narrow`. Twice the digits and two more ensure it. */
const roundsOnce = (wide: ElementType, narrow: ElementType): boolean =>
  isFloat(narrow) &&
  holdsEveryValue(wide, narrow) &&
  typeInfo[wide].mantissaBits >= 2 * typeInfo[narrow].mantissaBits + 3;

/** The op that gives `result` from these two parameters, also where a pass has put converts around it. */
function combinerFor(result: Instruction, pair: readonly Instruction[]): Combiner | undefined {
  if (!isScalar(result.shape) || result.hasControlEdges) return undefined;
  const isWidened = result.opcode === "convert";
  const combined = isWidened ? result.operands[0] : result;
  const combiner = COMBINERS.find((opcode) => opcode === combined.opcode);
  if (!combiner || (isWidened && !roundsOnce(combined.type, result.type))) return undefined;
  const unwidened = (term: Instruction): Instruction | undefined =>
    term.opcode === "convert" && term.type === combined.type && term.operands[0].type === result.type
      ? term.operands[0]
      : undefined;
  const terms = isWidened ? operandsOf(combined).map(unwidened) : operandsOf(combined);
  return pair.every((parameter) => terms.includes(parameter)) ? combiner : undefined;
}

/** How each result of a reducer is made, if each is one op on its own accumulator and element and nothing else. */
export function combinationsOf({ root, parameters, hasSideEffect }: Computation): readonly Combination[] | undefined {
  const results = root.opcode === "tuple" ? root.operands : [root];
  if (hasSideEffect || parameters.length !== 2 * results.length) return undefined;
  const combinations = results.flatMap((result, i) => {
    const combiner = combinerFor(result, pick(parameters, [i, results.length + i]));
    return combiner ? [{ combiner, result }] : [];
  });
  return combinations.length === results.length ? combinations : undefined;
}

/** The op of a reducer that gives one scalar by combining its two parameters. */
export const combinerOf = (reducer: Computation): Combiner | undefined =>
  reducer.root.opcode === "tuple" ? undefined : combinationsOf(reducer)?.[0]?.combiner;

/** Whether x ∘ x = x. */
export const isIdempotent = (combiner: Combiner): boolean => !["add", "multiply", "xor"].includes(combiner);

/** The least and the greatest value of a type. For a complex type, those of its parts. */
export function extremesOf(type: ElementType): readonly [Scalar, Scalar] {
  if (isInteger(type) || type === "pred") return integerRange(type);
  const { format } = typeInfo[type];
  const greatest = !format || format.specials === "ieee" ? Infinity : format.decode(format.largestFiniteCode);
  return [-greatest, greatest];
}

/** The value that changes no other. For a sum that is -0, since 0 would change -0. */
export function identityOf(combiner: Combiner, type: ElementType): Scalar {
  const [least, greatest] = extremesOf(type);
  if (combiner === "maximum") return least;
  if (combiner === "minimum") return greatest;
  if (combiner === "and") return least < 0 ? -1 : greatest;
  if (combiner === "multiply") return 1;
  return isInteger(type) || type === "pred" ? 0 : -0;
}
