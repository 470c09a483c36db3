import {
  computation,
  defaulted,
  flag,
  int,
  ints,
  maybe,
  optionalInts,
  required,
  unlisted,
  type Values,
} from "../attributes.js";
import { ensure } from "../error.js";
import { at, sum } from "../lists.js";
import {
  arrayShape,
  asArray,
  asTuple,
  elementsOf,
  extent,
  identicalShape,
  isArray,
  oneOrTuple,
  printShape,
  subshape,
  tupleShape,
  type ArrayShape,
  type Shape,
} from "../shape.js";
import { ensureKind, ensureShape, soleDimension } from "./constraints.js";
import { defineOp, defineShapedOp, type AsyncFamily, type InferredOp, type Trait } from "./define.js";
import { aligned, along, pairwise } from "./factors.js";

const channelAttrs = {
  channel_id: maybe(int),
  /** Not in the text: set in a module with several partitions, all of which run this same program. */
  is_spmd: unlisted(flag),
};
const groupAttrs = {
  ...channelAttrs,
  replica_groups: defaulted(required("replicaGroups"), { groups: [] }),
  constrain_layout: flag,
};
const reduceAttrs = { ...groupAttrs, use_global_device_ids: flag, to_apply: computation };
const gatherAttrs = { ...groupAttrs, dimensions: ints, use_global_device_ids: flag };
const permuteAttrs = {
  ...channelAttrs,
  source_target_pairs: required("intLists"),
  slice_sizes: maybe(required("intLists")),
};

const MOVES: Trait[] = ["collective", "exchange", "data-movement"];
const ASYNC: Trait[] = ["collective", "side-effect", "type-agnostic"];
const ALL_REDUCE: AsyncFamily = { synchronous: "all-reduce", resultAt: [], link: "direct" };
const ALL_GATHER: AsyncFamily = { synchronous: "all-gather", operandsAt: [0], resultAt: [1], link: "any" };
const PERMUTE: AsyncFamily = { synchronous: "collective-permute", operandsAt: [0], resultAt: [1], link: "direct" };

/** The other end of a channel may be in another program, which would wait for ever if this end went. */
const hasForeignPeer = (attrs: Values<typeof channelAttrs>): boolean =>
  attrs.channel_id !== undefined && !attrs.is_spmd;

const effectful = (attrs: Values<typeof groupAttrs>): boolean => attrs.constrain_layout || hasForeignPeer(attrs);

const oneForEachElement = (operands: readonly Shape[]): number => sum(operands.map(extent));

/** Each of `wholes` is the matching part, repeated the same number of times along one dimension. */
function ensureTiled(parts: readonly Shape[], wholes: readonly Shape[], dimensions: readonly number[]): void {
  ensure(parts.length === wholes.length, () => "each operand needs one result");
  let repeats: number | undefined;
  parts.forEach((part, i) => {
    const whole = at(wholes, i);
    const axis = soleDimension(dimensions, part);
    const size = at(part.dims, axis);
    if (size > 0) repeats ??= Math.max(Math.round((whole.dims[axis] ?? 0) / size), 1);
    ensureShape(
      whole,
      arrayShape(asArray(part).type, part.dims.with(axis, size * (repeats ?? 1))),
      "the gathered side",
    );
  });
}

/** One start for each dimension of `buffer`, or a tuple of such. Gives the length of the outer tuple. */
function countOffsets(buffer: Shape, offsets: Shape): number {
  const { elements } = asTuple(offsets);
  const starts = elements.some(isArray) ? [elements] : elements.map((element) => asTuple(element).elements);
  ensure(
    starts.every((start) => start.length === asArray(buffer).dims.length && start.every(isArray)),
    () => `the offsets ${printShape(offsets)} do not fit ${printShape(buffer)}`,
  );
  return elements.length;
}

/** Checks (input, output, input offsets, output offsets), and gives how many slices a device may send. */
function countSlices(operands: readonly Shape[]): number {
  ensure(operands.length === 4, () => `with slice_sizes it takes 4 operands, not ${operands.length}`);
  const isTuple = at(operands, 0).type === "tuple";
  const lists = operands.map((shape) => (isTuple ? asTuple(shape).elements : [shape]));
  const [inputs = [], outputs = [], inputOffsets = [], outputOffsets = []] = lists;
  ensure(
    lists.every(({ length }) => length === inputs.length),
    () => "each input needs one output, and offsets for both",
  );
  outputs.forEach((output, i) => countOffsets(output, at(outputOffsets, i)));
  return inputs.map((input, i) => countOffsets(input, at(inputOffsets, i)))[0] ?? 1;
}

/** The in-place form, which has `slice_sizes`, gives its second operand. */
function permuted(operands: readonly Shape[], attrs: Values<typeof permuteAttrs>): Shape {
  const pairs = attrs.source_target_pairs;
  ensure(
    pairs.every((pair) => pair.length === 2),
    () => "source_target_pairs must hold pairs",
  );
  const allowed = attrs.slice_sizes ? countSlices(operands) : 1;
  ["source", "target"].forEach((role, side) => {
    const counts = new Map<number, number>();
    for (const id of pairs.map((pair) => at(pair, side))) {
      const count = (counts.get(id) ?? 0) + 1;
      ensure(count <= allowed, () => `${id} is a ${role} ${count} times in source_target_pairs`);
      counts.set(id, count);
    }
  });
  return attrs.slice_sizes ? at(operands, 1) : oneOrTuple(operands.map(asArray));
}

const deviceId = defineOp({ operands: [], traits: ["collective"], infer: (): ArrayShape => arrayShape("u32") });
const done = (family: AsyncFamily): InferredOp<readonly ["start"], {}, true> =>
  defineOp({
    operands: ["start"],
    anyShapes: true,
    traits: ASYNC,
    async: { role: "done", family },
    infer: ([start]) => subshape(start, family.resultAt ?? []),
  });

export const collectiveOps = {
  "replica-id": deviceId,
  "partition-id": deviceId,

  "all-reduce": defineOp({
    operands: ["first", "...rest"],
    attrs: reduceAttrs,
    traits: ["collective", "exchange"],
    effectful,
    calls: "elements",
    infer: (operands) => oneOrTuple(operands),
    flops: oneForEachElement,
    factors: (operands) => pairwise(operands),
  }),
  "all-reduce-start": defineOp({
    operands: ["first", "...rest"],
    attrs: reduceAttrs,
    traits: ASYNC,
    calls: "elements",
    async: { role: "start", family: ALL_REDUCE },
    infer: (operands) => oneOrTuple(operands),
    flops: oneForEachElement,
  }),
  "all-reduce-done": done(ALL_REDUCE),

  "all-gather": defineShapedOp({
    operands: ["first", "...rest"],
    attrs: gatherAttrs,
    traits: MOVES,
    effectful,
    check: (operands, attrs, result) => ensureTiled(operands, elementsOf(result), attrs.dimensions),
    factors: (operands, { dimensions }) => pairwise(operands, along(dimensions, "whole")),
  }),
  "all-gather-start": defineShapedOp({
    operands: ["first", "...rest"],
    attrs: gatherAttrs,
    traits: ASYNC,
    async: { role: "start", family: ALL_GATHER },
    check(operands, attrs, result) {
      ensureShape(subshape(result, [0]), oneOrTuple(operands), "the first element of the result");
      ensureTiled(operands, elementsOf(subshape(result, [1])), attrs.dimensions);
    },
  }),
  "all-gather-done": done(ALL_GATHER),

  "reduce-scatter": defineShapedOp({
    operands: ["first", "...rest"],
    attrs: { ...groupAttrs, use_global_device_ids: flag, dimensions: ints, to_apply: computation },
    traits: ["collective", "exchange"],
    effectful,
    calls: "elements",
    check: (operands, attrs, result) => ensureTiled(elementsOf(result), operands, attrs.dimensions),
    flops: oneForEachElement,
    factors: (operands, { dimensions }) => pairwise(operands, along(dimensions, "whole")),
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
      if (dimensions.length === 0) {
        for (const operand of operands) {
          ensure(identicalShape(operand, first), () => "the operands must have one type and layout");
        }
        return tupleShape(operands);
      }
      ensure(operands.length === 1, () => "with dimensions it takes one operand");
      soleDimension(dimensions, first);
      return first;
    },
    factors: (operands, { dimensions }, results) => aligned(operands, results, along(dimensions ?? [], "whole")),
  }),

  "ragged-all-to-all": defineOp({
    operands: ["input", "output", "inputOffsets", "sendSizes", "outputOffsets", "receiveSizes"],
    attrs: groupAttrs,
    traits: MOVES,
    infer([, output, ...indices]) {
      for (const index of indices) {
        ensureKind(index, ["signed", "unsigned"], "each offset and size");
        ensure(index.dims.length === 1 || index.dims.length === 2, () => "each offset and size must have rank 1 or 2");
        ensureShape(index, indices[0], "each offset and size");
      }
      return output;
    },
  }),

  /** The first of each group sends. With a dynamic root, the last operand gives the sender's place for each other. */
  "collective-broadcast": defineOp({
    operands: ["first", "...rest"],
    attrs: { ...groupAttrs, has_dynamic_root: flag },
    traits: [...MOVES, "side-effect"],
    infer(operands, { has_dynamic_root }) {
      if (!has_dynamic_root) return oneOrTuple(operands);
      const data = operands.slice(0, -1);
      ensure(data.length > 0, () => "has_dynamic_root needs the roots as a further operand");
      ensureShape(at(operands, data.length), arrayShape("s32", [data.length]), "the roots");
      return oneOrTuple(data);
    },
  }),

  "collective-permute": defineOp({
    operands: ["first", "...rest"],
    anyShapes: true,
    attrs: permuteAttrs,
    traits: MOVES,
    effectful: hasForeignPeer,
    infer: permuted,
    factors: (operands, { slice_sizes }, results) =>
      slice_sizes ? aligned(operands, results, () => "whole") : pairwise(operands),
  }),
  /** Gives (operands, results, any contexts). */
  "collective-permute-start": defineShapedOp({
    operands: ["first", "...rest"],
    anyShapes: true,
    attrs: permuteAttrs,
    traits: ASYNC,
    async: { role: "start", family: PERMUTE },
    check(operands, attrs, result) {
      const sent = attrs.slice_sizes ? operands[0] : oneOrTuple(operands);
      ensureShape(subshape(result, [0]), sent, "the first element of the result");
      ensureShape(subshape(result, [1]), permuted(operands, attrs), "the second element of the result");
    },
  }),
  "collective-permute-done": done(PERMUTE),
};
