// How the updates of a scatter are combined into its targets.
import { longSumsOf } from "../../interp/scalar/sums.js";
import type { Computation } from "../../ir/computation.js";
import type { ElementType } from "../../ir/element-type.js";
import type { Index } from "../kernel/affine.js";
import { type Term, constantOf } from "../kernel/terms.js";
import type { Tracer } from "../kernel/tracer.js";
import { operation } from "../scalar/operations.js";
import { arithmeticType } from "../scalar/types.js";
import { type GraphBuilder, supported } from "./builder.js";
import type { LoweringContext } from "./lowering.js";
import type { ArrayNode, Stored } from "./nodes.js";

export interface Accumulation {
  /** The targets, and after them the rounding errors of each long sum. */
  readonly targets: readonly ArrayNode[];
  /** What each of those holds at `index` after one more update. */
  readonly combine: (t: Tracer, results: readonly Stored[], index: Index, updates: readonly Term[]) => Term[];
}

type CompensatedAdd = (t: Tracer, sum: Term, error: Term, update: Term) => { sum: Term; error: Term };

/** Kahan's summation: what rounding added to the sum is taken off the next term. */
function compensatedAdd(b: GraphBuilder, type: ElementType): CompensatedAdd {
  const wide = arithmeticType(type);
  const add = b.arithmetic("add", wide);
  const subtract = b.arithmetic("subtract", wide);
  return ({ terms }, oldSum, oldError, update) => {
    const before = terms.convert(oldSum, wide);
    const corrected = terms.apply(subtract, terms.convert(update, wide), oldError);
    const sum = terms.convert(terms.apply(add, before, corrected), type);
    const growth = terms.apply(subtract, terms.convert(sum, wide), before);
    const error = terms.apply(subtract, growth, corrected);
    const isFinite = terms.apply(operation("is-finite", wide), error);
    return { sum, error: terms.orElse(isFinite, () => error, constantOf(wide, 0)) };
  };
}

/** `collisions` is the most updates that one element may get. */
export function accumulation(
  { b, scalarFunction }: LoweringContext,
  computation: Computation,
  targets: readonly ArrayNode[],
  updates: readonly ArrayNode[],
  collisions: number,
): Accumulation {
  const combiner = scalarFunction(computation);
  supported([...targets, ...updates].every(({ type }, i) => type === combiner.parameters[i]!.type));
  supported(targets.every(({ type }, i) => type === combiner.results[i]!.type));
  const longSums = longSumsOf(computation, collisions).map((position) => {
    const { type, dims } = targets[position]!;
    return { position, add: compensatedAdd(b, type), errors: b.constant(constantOf(arithmeticType(type), 0), dims) };
  });
  return {
    targets: [...targets, ...longSums.map(({ errors }) => errors)],
    combine(t, results, index, terms) {
      const held = results.map((result) => t.terms.reload(result, index));
      const values = t.call(combiner, [...held.slice(0, targets.length), ...terms]);
      longSums.forEach(({ position, add }, i) => {
        const { sum, error } = add(t, held[position]!, held[targets.length + i]!, terms[position]!);
        values[position] = sum;
        values.push(error);
      });
      return values;
    },
  };
}
