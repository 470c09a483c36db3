// Random numbers, feeds and point-to-point transfers.
import { flag, int, maybe, oneOf, optional, required } from "../attributes.js";
import { ensure } from "../error.js";
import { arrayShape, asArray, printShape, subshape, TOKEN, tupleShape } from "../shape.js";
import { ensureExactShape, ensureKind, ensureShape, scalarOf } from "./constraints.js";
import { defineOp, defineShapedOp, type AsyncFamily } from "./define.js";

const config = optional(required("string"), "");
const transferAttrs = { channel_id: maybe(int), is_host_transfer: flag };
const CONTEXT = arrayShape("u32");

const SEND: AsyncFamily = { link: "direct-or-tuple" };
const RECEIVE: AsyncFamily = { resultAt: [0], link: "direct-or-tuple" };

export const effectOps = {
  rng: defineShapedOp({
    operands: ["a", "b"],
    attrs: { distribution: oneOf("rng_uniform", "rng_normal") },
    traits: ["side-effect"],
    check(operands, { distribution }, result) {
      const array = asArray(result);
      ensureShape(operands[0], scalarOf(array), "the first operand");
      ensureExactShape(operands[1], operands[0], "the second operand");
      ensureKind(
        array,
        distribution === "rng_normal" ? ["float"] : ["float", "signed", "unsigned", "pred"],
        "the result",
      );
    },
  }),

  "rng-bit-generator": defineShapedOp({
    operands: ["state"],
    attrs: { algorithm: oneOf("rng_default", "rng_three_fry", "rng_philox") },
    traits: ["type-agnostic", "random-bits"],
    check([state], _, result) {
      if (result.type !== "tuple") return;
      ensure(result.elements.length === 2, () => `the result must be (state, bits), but is ${printShape(result)}`);
      ensureExactShape(subshape(result, [0]), state, "the new state");
    },
  }),

  "rng-get-and-update-state": defineShapedOp({
    operands: [],
    attrs: { delta: required("bigint") },
    traits: ["side-effect"],
    check: (_, __, result) => ensureShape(result, arrayShape("u64", [2]), "the result"),
  }),

  infeed: defineShapedOp({
    operands: ["token"],
    anyShapes: true,
    attrs: { infeed_config: config },
    traits: ["type-agnostic", "side-effect", "reads-outside"],
    check([token], _, result) {
      ensureShape(token, TOKEN, "the operand");
      ensureShape(result, tupleShape([subshape(result, [0]), TOKEN]), "the result");
    },
  }),

  outfeed: defineOp({
    operands: ["data", "token"],
    anyShapes: true,
    attrs: { outfeed_shape: maybe(required("shape")), outfeed_config: config },
    traits: ["type-agnostic", "side-effect"],
    infer([data, token], { outfeed_shape }) {
      ensureShape(token, TOKEN, "the second operand");
      ensureExactShape(outfeed_shape ?? data, data, "outfeed_shape");
      return TOKEN;
    },
  }),

  send: defineOp({
    operands: ["data", "token"],
    keepsPrecision: true,
    anyShapes: true,
    attrs: transferAttrs,
    traits: ["type-agnostic", "side-effect", "collective"],
    async: { role: "start", family: SEND },
    infer: ([data]) => tupleShape([data, CONTEXT, TOKEN]),
  }),

  "send-done": defineOp({
    operands: ["send"],
    anyShapes: true,
    attrs: transferAttrs,
    traits: ["type-agnostic", "side-effect", "collective"],
    async: { role: "done", family: SEND },
    infer: () => TOKEN,
  }),

  recv: defineShapedOp({
    operands: ["token"],
    anyShapes: true,
    attrs: transferAttrs,
    traits: ["type-agnostic", "side-effect", "collective"],
    async: { role: "start", family: RECEIVE },
    check: (_, __, result) => ensureShape(result, tupleShape([subshape(result, [0]), CONTEXT, TOKEN]), "the result"),
  }),

  "recv-done": defineOp({
    operands: ["recv"],
    keepsPrecision: true,
    anyShapes: true,
    attrs: transferAttrs,
    traits: ["type-agnostic", "side-effect", "collective"],
    async: { role: "done", family: RECEIVE },
    infer: ([recv]) => tupleShape([subshape(recv, [0]), TOKEN]),
  }),
};
