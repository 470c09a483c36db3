import { computation, defaulted, flag, int, ints, maybe, optionalInts, required, type Values } from "../attributes.js";
import { ensure } from "../error.js";
import { at, isDistinct } from "../lists.js";
import {
  arrayShape,
  asArray,
  elementsOf,
  oneOrTuple,
  printShape,
  subshape,
  tupleShape,
  type ArrayShape,
  type Shape,
} from "../shape.js";
import { ensureKind, ensureSameDims, ensureShape, soleDimension } from "./constraints.js";
import { defineOp, defineShapedOp, type Trait } from "./define.js";

const groupAttrs = {
  channel_id: maybe(int),
  replica_groups: defaulted(required("replicaGroups"), { groups: [] }),
  constrain_layout: flag,
};
const reduceAttrs = { ...groupAttrs, use_global_device_ids: flag, to_apply: computation };
const gatherAttrs = { ...groupAttrs, dimensions: ints, use_global_device_ids: flag };
const permuteAttrs = {
  channel_id: maybe(int),
  source_target_pairs: required("intLists"),
  slice_sizes: maybe(required("intLists")),
};

const MOVES: Trait[] = ["collective", "data-movement"];
const ASYNC: Trait[] = ["collective", "async", "side-effect", "type-agnostic"];
const effectful = (attrs: { readonly constrain_layout: boolean }): boolean => attrs.constrain_layout;

/** Each of `wholes` is the matching part, repeated along one dimension once for each device of a group. */
function ensureTiled(
  parts: readonly Shape[],
  wholes: readonly Shape[],
  { dimensions, replica_groups }: Pick<Values<typeof gatherAttrs>, "dimensions" | "replica_groups">,
): void {
  ensure(parts.length === wholes.length, () => "each operand needs one result");
  parts.forEach((part, i) => {
    const whole = at(wholes, i);
    const axis = soleDimension(dimensions, part);
    const [size, total] = [at(part.dims, axis), at(whole.dims, axis)];
    ensureShape(whole, arrayShape(asArray(part).type, part.dims.with(axis, total)), "the gathered side");
    const devices = replica_groups.groups[0]?.length ?? 1;
    ensure(
      size === 0 ? total === 0 : total % (size * devices) === 0,
      () => `${printShape(whole)} is not ${printShape(part)} from each device along dimension ${axis}`,
    );
  });
}

/** The in-place form takes (input, output, input offsets, output offsets) and gives the output. */
function permuted(operands: readonly Shape[], attrs: Values<typeof permuteAttrs>): Shape {
  const pairs = attrs.source_target_pairs;
  ensure(
    pairs.every((pair) => pair.length === 2),
    () => "source_target_pairs must hold pairs",
  );
  if (attrs.slice_sizes) return at(operands, 1);
  ensure(isDistinct(pairs.map(([source]) => source)), () => "a source appears twice in source_target_pairs");
  ensure(isDistinct(pairs.map(([, target]) => target)), () => "a target appears twice in source_target_pairs");
  return oneOrTuple(operands);
}

const deviceId = defineOp({ operands: [], traits: ["collective"], infer: (): ArrayShape => arrayShape("u32") });
const done = defineOp({
  operands: ["start"],
  anyShapes: true,
  traits: ASYNC,
  infer: ([start]) => subshape(start, [1]),
});

export const collectiveOps = {
  "replica-id": deviceId,
  "partition-id": deviceId,

  "all-reduce": defineOp({
    operands: ["first", "...rest"],
    attrs: reduceAttrs,
    traits: ["collective"],
    effectful,
    infer: (operands) => oneOrTuple(operands),
  }),
  "all-reduce-start": defineOp({
    operands: ["first", "...rest"],
    attrs: reduceAttrs,
    traits: ASYNC,
    infer: (operands) => oneOrTuple(operands),
  }),
  "all-reduce-done": defineOp({ operands: ["start"], anyShapes: true, traits: ASYNC, infer: ([start]) => start }),

  "all-gather": defineShapedOp({
    operands: ["first", "...rest"],
    attrs: gatherAttrs,
    traits: MOVES,
    effectful,
    check: (operands, attrs, result) => ensureTiled(operands, elementsOf(result), attrs),
  }),
  "all-gather-start": defineShapedOp({
    operands: ["first", "...rest"],
    attrs: gatherAttrs,
    traits: ASYNC,
    check(operands, attrs, result) {
      ensureShape(subshape(result, [0]), oneOrTuple(operands), "the first element of the result");
      ensureTiled(operands, elementsOf(subshape(result, [1])), attrs);
    },
  }),
  "all-gather-done": done,

  "reduce-scatter": defineShapedOp({
    operands: ["first", "...rest"],
    attrs: { ...groupAttrs, use_global_device_ids: flag, dimensions: ints, to_apply: computation },
    traits: ["collective"],
    effectful,
    check: (operands, attrs, result) => ensureTiled(elementsOf(result), operands, attrs),
  }),

  /** With a dimension it splits one array; without, it takes one array per device and gives a tuple. */
  "all-to-all": defineOp({
    operands: ["first", "...rest"],
    attrs: { ...groupAttrs, dimensions: optionalInts },
    traits: MOVES,
    effectful,
    infer(operands, { dimensions }) {
      const [first] = operands;
      for (const operand of operands) ensureShape(operand, first, "each operand");
      if (dimensions.length === 0) return tupleShape(operands);
      soleDimension(dimensions, first);
      return first;
    },
  }),

  "ragged-all-to-all": defineOp({
    operands: ["input", "output", "inputOffsets", "sendSizes", "outputOffsets", "receiveSizes"],
    attrs: groupAttrs,
    traits: MOVES,
    infer([, output, ...indices]) {
      for (const index of indices) {
        ensureKind(index, ["signed", "unsigned"], "each offset and size");
        ensureSameDims(index, indices[0]);
      }
      return output;
    },
  }),

  "collective-broadcast": defineOp({
    operands: ["first", "...rest"],
    attrs: groupAttrs,
    traits: MOVES,
    infer: (operands) => oneOrTuple(operands),
  }),

  "collective-permute": defineOp({
    operands: ["first", "...rest"],
    anyShapes: true,
    attrs: permuteAttrs,
    traits: MOVES,
    infer: permuted,
  }),
  /** Gives (operands, results, any contexts). */
  "collective-permute-start": defineShapedOp({
    operands: ["first", "...rest"],
    anyShapes: true,
    attrs: permuteAttrs,
    traits: ASYNC,
    check(operands, attrs, result) {
      const sent = attrs.slice_sizes ? operands[0] : oneOrTuple(operands);
      ensureShape(subshape(result, [0]), sent, "the first element of the result");
      ensureShape(subshape(result, [1]), permuted(operands, attrs), "the second element of the result");
    },
  }),
  "collective-permute-done": done,
};
