// Recognises a reducer that is one associative, commutative op.
import { Computation } from "./computation.js";
import { operandsOf } from "./instruction.js";
import { pick } from "./lists.js";

const COMBINERS = ["add", "multiply", "minimum", "maximum", "and", "or", "xor"] as const;

/** An associative, commutative op. */
export type Combiner = (typeof COMBINERS)[number];

/**
 * The op that makes each result of a reducer, if each is that op on its own accumulator and element, in one type,
 * and the reducer does nothing else that counts.
 */
export function combinersOf({ root, parameters, hasSideEffect }: Computation): readonly Combiner[] | undefined {
  const results = root.opcode === "tuple" ? root.operands : [root];
  if (hasSideEffect || parameters.length !== 2 * results.length) return undefined;
  const combiners = results.map((result, i) => {
    const own = pick(parameters, [i, results.length + i]);
    const combinesOwn = own.every((each) => operandsOf(result).includes(each) && each.shape.type === result.shape.type);
    return combinesOwn && !result.hasControlEdges ? COMBINERS.find((opcode) => opcode === result.opcode) : undefined;
  });
  return combiners.every((combiner) => combiner !== undefined) ? combiners : undefined;
}

/** As `combinersOf`, for a reducer that gives one scalar. */
export const combinerOf = (reducer: Computation): Combiner | undefined =>
  reducer.root.opcode === "tuple" ? undefined : combinersOf(reducer)?.[0];
