// Wrappers that run a computation, or a copy, beside the rest of the program.
import { computation, int, maybe, optional, required } from "../attributes.js";
import { arrayShape, asTuple, subshape, tupleShape } from "../shape.js";
import { ensureExactParameters, ensureExactShape } from "./constraints.js";
import { aliasingAttrs } from "./control.js";
import { defineOp, defineShapedOp, type Trait } from "./define.js";

const traits: Trait[] = ["async", "type-agnostic"];

export const asyncOps = {
  /** Gives ((operands), result, any contexts). `negate-start` and its kin are sugar for this. */
  "async-start": defineShapedOp({
    operands: ["...arguments"],
    anyShapes: true,
    attrs: { async_execution_thread: optional(required("string"), "main"), ...aliasingAttrs, calls: computation },
    traits,
    check(operands, { calls: { signature } }, result) {
      // The last arguments may be bound later.
      ensureExactParameters(signature, [...operands, ...signature.parameters.slice(operands.length)], "calls");
      ensureExactParameters(signature, asTuple(subshape(result, [0])).elements, "calls");
      ensureExactShape(subshape(result, [1]), signature.result, "the second element of the result");
    },
  }),
  "async-update": defineOp({
    operands: ["start"],
    keepsPrecision: true,
    anyShapes: true,
    traits,
    infer: ([start]) => start,
  }),
  "async-done": defineOp({
    operands: ["start"],
    keepsPrecision: true,
    anyShapes: true,
    traits,
    infer: ([start]) => subshape(start, [1]),
  }),

  "copy-start": defineOp({
    operands: ["x"],
    keepsPrecision: true,
    anyShapes: true,
    attrs: { cross_program_prefetch_index: maybe(int) },
    traits,
    infer: ([x]) => tupleShape([x, x, arrayShape("u32")]),
  }),
  "copy-done": defineOp({
    operands: ["start"],
    keepsPrecision: true,
    anyShapes: true,
    traits,
    infer: ([start]) => subshape(start, [0]),
  }),
};
