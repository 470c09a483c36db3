// Ops that introduce, group and pass on values.
import { int, maybe, required, unlisted } from "../attributes.js";
import { ensure } from "../error.js";
import { asArray, leavesOf, printShape, subshape, TOKEN, tupleShape } from "../shape.js";
import { ensureDimensions, ensureExactShape, ensureKind, ensureShape } from "./constraints.js";
import { defineOp, defineShapedOp } from "./define.js";
import { aligned, along } from "./factors.js";

/** Attributes from a newer XLA, as text. Any other op that has some becomes `unknown`. */
const carried = { unknown_attributes: unlisted(maybe(required("string"))) };

export const valueOps = {
  parameter: defineShapedOp({
    operands: [],
    attrs: { number: unlisted(int), parameter_replication: maybe(required("bools")), ...carried },
    traits: ["type-agnostic", "resident"],
    check(_, { parameter_replication: flags }, result) {
      ensure(
        !flags || flags.length === leavesOf(result).length,
        () => `parameter_replication needs one flag for each array of ${printShape(result)}`,
      );
    },
  }),

  /** Has no literal if the dump elided it as `{...}`. */
  constant: defineShapedOp({
    operands: [],
    attrs: { literal: unlisted(maybe(required("literal"))), ...carried },
    traits: ["type-agnostic", "resident"],
    check: (_, { literal }, result) => ensureExactShape(literal?.shape ?? result, result, "the literal"),
  }),

  iota: defineShapedOp({
    operands: [],
    attrs: { iota_dimension: int },
    check(_, { iota_dimension }, result) {
      ensureKind(asArray(result), ["signed", "unsigned", "float", "complex"], "the result");
      ensureDimensions([iota_dimension], result.dims.length, "iota_dimension");
    },
    factors: (_, { iota_dimension }, results) => aligned([], results, along([iota_dimension], "shifted")),
  }),

  tuple: defineOp({
    operands: ["...elements"],
    keepsPrecision: true,
    anyShapes: true,
    traits: ["type-agnostic", "view"],
    infer: (elements) => tupleShape(elements),
  }),

  "get-tuple-element": defineOp({
    operands: ["tuple"],
    keepsPrecision: true,
    anyShapes: true,
    attrs: { index: int },
    traits: ["type-agnostic", "view"],
    infer: ([tuple], { index }) => subshape(tuple, [index]),
  }),

  copy: defineOp({ operands: ["x"], anyShapes: true, traits: ["data-movement", "identity"], infer: ([x]) => x }),

  "opt-barrier": defineOp({
    operands: ["x"],
    keepsPrecision: true,
    anyShapes: true,
    traits: ["type-agnostic", "barrier", "identity", "view"],
    infer: ([x]) => x,
  }),

  domain: defineOp({
    operands: ["x"],
    anyShapes: true,
    attrs: { domain: required("domain") },
    traits: ["type-agnostic", "barrier", "identity", "view"],
    infer: ([x]) => x,
  }),

  "after-all": defineOp({ operands: ["...tokens"], anyShapes: true, traits: ["type-agnostic"], infer: () => TOKEN }),

  "add-dependency": defineOp({
    operands: ["x", "token"],
    anyShapes: true,
    keepsPrecision: true,
    traits: ["type-agnostic", "barrier", "identity", "view"],
    infer([x, token]) {
      ensureShape(token, TOKEN, "the second operand");
      return x;
    },
  }),
};
