// Reducers that are one associative, commutative operation.
import { operandsOf, type Instruction } from "../../../ir/instruction.js";
import { elementsOf } from "../../../ir/shape.js";
import { complete } from "./dimensions.js";
import { isPlain, ofDiscrete, ofReals } from "./match.js";
import { isAllOnes, isGreatest, isLeast, numberOf } from "./uniform.js";

const isZero = (value: Instruction): boolean => numberOf(value) === 0;

/** For each, whether a value is its identity, and whether x ∘ x = x. */
export const COMBINERS = {
  add: { isIdentity: isZero, isIdempotent: false },
  multiply: { isIdentity: (value: Instruction) => numberOf(value) === 1, isIdempotent: false },
  xor: { isIdentity: isZero, isIdempotent: false },
  maximum: { isIdentity: isLeast, isIdempotent: true },
  minimum: { isIdentity: isGreatest, isIdempotent: true },
  and: { isIdentity: isAllOnes, isIdempotent: true },
  or: { isIdentity: isZero, isIdempotent: true },
};
export type Combiner = keyof typeof COMBINERS;

const isCombiner = (opcode: string): opcode is Combiner => Object.hasOwn(COMBINERS, opcode);

/** The operation that makes each result, if each comes from its own accumulator and element and nothing else. */
export function combinersOf(
  instr: Instruction<"reduce" | "reduce-window" | "scatter">,
): readonly Combiner[] | undefined {
  const { root, parameters, hasSideEffect } = instr.attrs.to_apply;
  const results = root.opcode === "tuple" ? root.operands : [root];
  const shapes = elementsOf(instr.shape);
  if (hasSideEffect || results.length !== shapes.length) return undefined;
  return complete(
    results.map((result, i) => {
      const { opcode } = result;
      const combines = [i, results.length + i].every((n) =>
        operandsOf(result).some((operand) => operand === parameters[n]),
      );
      const isOrderly = ofReals(result) || opcode === "add" || opcode === "multiply";
      return isCombiner(opcode) && combines && isOrderly && isPlain(result) && result.type === shapes[i]?.type
        ? opcode
        : undefined;
    }),
  );
}

/** Whether the order and the grouping of the elements make no difference at all. */
export const isOrderFree = (combiner: Combiner, instr: Instruction): boolean =>
  ofDiscrete(instr) || COMBINERS[combiner].isIdempotent;
