// Ops that call whole computations, or code outside the module.
import { computation, flag, int, maybe, oneOf, optional, required, unlisted, type Aliasing } from "../attributes.js";
import { ensure, plural } from "../error.js";
import { at } from "../lists.js";
import { arrayShape, printShape, sameShape, subshape, tupleShape, type Shape, type Signature } from "../shape.js";
import { ensureExactParameters, ensureExactShape } from "./constraints.js";
import { precisionAttrs } from "./contractions.js";
import { defineOp, defineShapedOp } from "./define.js";

export const aliasingAttrs = { output_to_operand_aliasing: optional(required("aliasing"), []) };

function resultOf(callee: Signature, operands: readonly Shape[], what: string): Shape {
  ensureExactParameters(callee, operands, what);
  return callee.result;
}

function ensureAliasing(aliasing: readonly Aliasing[], operands: readonly Shape[], result: Shape): void {
  for (const { outputIndex, operand, operandIndex } of aliasing) {
    const aliased = subshape(tupleShape(operands), [operand, ...operandIndex]);
    const output = subshape(result, outputIndex);
    if (aliased.type !== "buffer" && output.type !== "buffer") ensureExactShape(output, aliased, "an aliased output");
  }
}

export const controlOps = {
  call: defineOp({
    operands: ["...arguments"],
    keepsPrecision: true,
    anyShapes: true,
    attrs: { to_apply: computation, is_composite: flag, ...aliasingAttrs },
    calls: "steps",
    infer: (operands, { to_apply }) => resultOf(to_apply.signature, operands, "to_apply"),
  }),

  fusion: defineOp({
    operands: ["...arguments"],
    keepsPrecision: true,
    anyShapes: true,
    attrs: { kind: oneOf("kLoop", "kInput", "kOutput", "kCustom"), ...aliasingAttrs, calls: computation },
    calls: "fused",
    infer(operands, { calls, output_to_operand_aliasing }) {
      const { signature } = calls;
      // Operands beyond the parameters only order the fusion.
      const result = resultOf(signature, operands.slice(0, signature.parameters.length), "calls");
      ensureAliasing(output_to_operand_aliasing, operands, result);
      return result;
    },
  }),

  while: defineOp({
    operands: ["state"],
    keepsPrecision: true,
    anyShapes: true,
    attrs: { condition: computation, body: computation },
    calls: "steps",
    infer([state], { condition, body }) {
      ensureExactShape(
        resultOf(condition.signature, [state], "condition"),
        arrayShape("pred"),
        "the result of condition",
      );
      const result = resultOf(body.signature, [state], "body");
      return sameShape(result, state) ? state : result;
    },
    checkRunnable: ([state], { body }) => ensureExactShape(body.signature.result, state, "the result of body"),
  }),

  /** A pred selector takes branch 0 if true; in text those are `true_computation` and `false_computation`. */
  conditional: defineOp({
    operands: ["selector", "...arguments"],
    keepsPrecision: true,
    anyShapes: true,
    attrs: { branch_computations: required("computations") },
    calls: "steps",
    infer([selector, ...operands], { branch_computations: branches }) {
      ensure(
        selector.dims.length === 0 && (selector.type === "s32" || (selector.type === "pred" && branches.length === 2)),
        () => `the selector must be s32[], or pred[] with two branches, but is ${printShape(selector)}`,
      );
      ensure(
        branches.length > 0 && operands.length === branches.length,
        () => `${plural(operands.length, "argument")} for ${branches.length} branches`,
      );
      const { result } = at(branches, 0).signature;
      branches.forEach(({ signature }, i) => {
        ensureExactShape(resultOf(signature, [at(operands, i)], `branch ${i}`), result, `the result of branch ${i}`);
      });
      return result;
    },
  }),

  "custom-call": defineShapedOp({
    operands: ["...arguments"],
    anyShapes: true,
    attrs: {
      window: maybe(required("window")),
      dim_labels: maybe(required("dimLabels")),
      feature_group_count: optional(int, 1),
      batch_group_count: optional(int, 1),
      ...precisionAttrs,
      padding_type: maybe(oneOf("PADDING_VALID", "PADDING_SAME")),
      custom_call_target: required("string"),
      operand_layout_constraints: maybe(required("shapes")),
      custom_call_has_side_effect: flag,
      literal: maybe(required("literal")),
      ...aliasingAttrs,
      schedule: optional(oneOf("SCHEDULE_NONE", "SCHEDULE_LATEST", "SCHEDULE_EARLIEST"), "SCHEDULE_NONE"),
      api_version: optional(
        oneOf(
          "API_VERSION_UNSPECIFIED",
          "API_VERSION_ORIGINAL",
          "API_VERSION_STATUS_RETURNING",
          "API_VERSION_STATUS_RETURNING_UNIFIED",
          "API_VERSION_TYPED_FFI",
        ),
        "API_VERSION_ORIGINAL",
      ),
      called_computations: optional(required("computations"), []),
    },
    traits: ["type-agnostic", "barrier"],
    effectful: (attrs) => attrs.custom_call_has_side_effect,
    calls: "opaque",
    check(operands, { operand_layout_constraints: layouts, output_to_operand_aliasing }, result) {
      if (layouts) ensureExactShape(tupleShape(layouts), tupleShape(operands), "operand_layout_constraints");
      ensureAliasing(output_to_operand_aliasing, operands, result);
    },
  }),

  /** An opcode or attribute from a newer XLA. Its attributes are `fragments` of text with a callee between each two. */
  unknown: defineShapedOp({
    operands: ["...operands"],
    anyShapes: true,
    attrs: {
      opcode: unlisted(required("word")),
      fragments: unlisted(required("fragments")),
      callees: unlisted(required("computations")),
    },
    traits: ["type-agnostic", "barrier", "side-effect"],
    calls: "opaque",
    check() {},
  }),
};
