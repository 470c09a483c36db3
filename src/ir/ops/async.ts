// Wrappers that run a computation, or a copy, beside the rest of the program.
import { computation, int, maybe, optional, required } from "../attributes.js";
import { ensure } from "../error.js";
import { arrayShape, asTuple, subshape, tupleShape, type Shape } from "../shape.js";
import { ensureExactParameters, ensureExactShape } from "./constraints.js";
import { aliasingAttrs } from "./control.js";
import { defineOp, defineShapedOp, type AsyncFamily, type Trait } from "./define.js";

const traits: Trait[] = ["type-agnostic"];
const WRAPPED: AsyncFamily = { operandsAt: [0], resultAt: [1], link: "direct" };
const COPY: AsyncFamily = { synchronous: "copy", operandsAt: [1], resultAt: [0], link: "direct" };

/** Newer XLAs let a start, and its updates, leave the result as `()` for a later link to state. */
export const isUnbound = (shape: Shape): boolean => shape.type === "tuple" && shape.elements.length === 0;

/** Checks the ((operands), result, any contexts) of a start or an update that has bound these arguments. */
function ensureState(state: Shape, bound: readonly Shape[]): void {
  const listed = asTuple(subshape(state, [0])).elements;
  ensureExactShape(tupleShape(listed.slice(0, bound.length)), tupleShape(bound), "the first element of the result");
  subshape(state, [1]);
}

export const asyncOps = {
  /** Gives ((operands), result, any contexts). `negate-start` and its kin are sugar for this. */
  "async-start": defineShapedOp({
    operands: ["...arguments"],
    anyShapes: true,
    attrs: { async_execution_thread: optional(required("string"), "main"), ...aliasingAttrs, calls: computation },
    traits,
    calls: "async",
    async: { role: "start", family: WRAPPED },
    check(operands, { calls: { signature } }, result) {
      // The last arguments may be bound later.
      for (const known of [operands, asTuple(subshape(result, [0])).elements]) {
        ensureExactParameters(signature, [...known, ...signature.parameters.slice(known.length)], "calls");
      }
      ensureState(result, operands);
      const given = subshape(result, [1]);
      if (!isUnbound(given)) ensureExactShape(given, signature.result, "the second element of the result");
    },
    checkRunnable(operands, { calls }) {
      ensure(operands.length === calls.parameterCount, () => "cannot run: some of its arguments are bound later");
    },
  }),
  /** May bind more arguments, and state the result. */
  "async-update": defineOp({
    operands: ["start", "...arguments"],
    keepsPrecision: true,
    anyShapes: true,
    traits,
    async: { role: "update", family: WRAPPED },
    infer([start, ...late], _, declared) {
      const result = subshape(start, [1]);
      if (!declared || (late.length === 0 && !isUnbound(result))) return start;
      ensureState(declared, []);
      const listed = asTuple(subshape(declared, [0])).elements;
      ensure(listed.length >= late.length, () => "the first element of the result must list its arguments");
      if (!isUnbound(result)) ensureExactShape(subshape(declared, [1]), result, "the second element of the result");
      return declared;
    },
  }),
  "async-done": defineOp({
    operands: ["start"],
    keepsPrecision: true,
    anyShapes: true,
    traits,
    async: { role: "done", family: WRAPPED },
    infer: ([start], _, declared) => (declared && isUnbound(subshape(start, [1])) ? declared : subshape(start, [1])),
  }),

  "copy-start": defineOp({
    operands: ["x"],
    keepsPrecision: true,
    anyShapes: true,
    attrs: { cross_program_prefetch_index: maybe(int) },
    traits,
    async: { role: "start", family: COPY },
    infer: ([x]) => tupleShape([x, x, arrayShape("u32")]),
  }),
  "copy-done": defineOp({
    operands: ["start"],
    keepsPrecision: true,
    anyShapes: true,
    traits,
    async: { role: "done", family: COPY },
    infer: ([start]) => subshape(start, [0]),
  }),
};
