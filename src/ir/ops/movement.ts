// Ops that rearrange the elements of arrays.
import { int, ints, maybe, optionalInts, required } from "../attributes.js";
import { isComplex, typeInfo, widerType } from "../element-type.js";
import { ensure, plural } from "../error.js";
import { at, isPermutation, omit, pick, sameList, sum } from "../lists.js";
import { arrayShape, asArray, deviceBytes, elementCount, printShape, type ArrayShape, type Shape } from "../shape.js";
import {
  ensureDimensions,
  ensureKind,
  ensureOnePerDimension,
  ensureSameType,
  ensureShape,
  scalarOf,
  soleDimension,
} from "./constraints.js";
import { defineOp, defineShapedOp } from "./define.js";
import { aligned, along, newFactors, reshapeFactors, wholeFactors, type FactorKind } from "./factors.js";

const S32 = arrayShape("s32");

function ensureSameElements(input: ArrayShape, result: Shape): void {
  ensureSameType(input, asArray(result));
  ensure(
    elementCount(input) === elementCount(result),
    () => `${printShape(input)} and ${printShape(result)} differ in their number of elements`,
  );
}

/** One scalar per dimension or, in old modules, one vector of them all. */
function ensureStarts(input: ArrayShape, starts: readonly ArrayShape[]): void {
  const rank = input.dims.length;
  const isVector = starts.length === 1 && sameList(at(starts, 0).dims, [rank]);
  ensure(isVector || starts.length === rank, () => `${plural(starts.length, "start")} for ${printShape(input)}`);
  for (const start of starts) {
    ensureKind(start, ["signed", "unsigned"], "a start index");
    if (!isVector) ensureShape(start, scalarOf(at(starts, 0)), "each start index");
  }
}

export function ensureFits(sizes: readonly number[], input: ArrayShape, what: string): void {
  ensureOnePerDimension(sizes, input, what);
  ensure(
    sizes.every((size, d) => size >= 0 && size <= at(input.dims, d)),
    () => `${what} {${sizes.join()}} does not fit in ${printShape(input)}`,
  );
}

const unlessResized =
  (before: Shape, after: Shape, kind: FactorKind) =>
  (d: number): FactorKind =>
    before.dims[d] === after.dims[d] ? "parallel" : kind;

export const movementOps = {
  broadcast: defineShapedOp({
    operands: ["input"],
    attrs: { dimensions: { ...optionalInts, printed: "always" } },
    traits: ["data-movement", "picks-from-first"],
    check([input], { dimensions }, result) {
      ensureSameType(input, asArray(result));
      ensureOnePerDimension(dimensions, input, "dimensions");
      ensureDimensions(dimensions, result.dims.length);
      ensure(
        sameList(pick(result.dims, dimensions), input.dims),
        () => `dimensions={${dimensions.join()}} does not place ${printShape(input)} in ${printShape(result)}`,
      );
    },
    factors(_, { dimensions }, results) {
      const result = newFactors(at(results, 0));
      return { operands: [pick(result, dimensions)], results: [result] };
    },
  }),

  reshape: defineShapedOp({
    operands: ["input"],
    attrs: { inferred_dimension: maybe(int) },
    traits: ["data-movement", "picks-from-first"],
    check: ([input], _, result) => ensureSameElements(input, result),
    factors: ([input], _, results) => reshapeFactors(input, at(results, 0)),
  }),

  "dynamic-reshape": defineShapedOp({
    operands: ["input", "...sizes"],
    traits: ["data-movement"],
    check([input, ...sizes], _, result) {
      ensureSameElements(input, result);
      ensureOnePerDimension(sizes, result, "the list of sizes");
      for (const size of sizes) ensureShape(size, S32, "each size");
    },
  }),

  bitcast: defineShapedOp({
    operands: ["input"],
    anyShapes: true,
    traits: ["type-agnostic", "view", "reinterprets"],
    check() {},
  }),

  "bitcast-convert": defineShapedOp({
    operands: ["input"],
    traits: ["type-agnostic", "reinterprets"],
    check([input], _, result) {
      const { type } = asArray(result);
      const ratio = typeInfo[input.type].bits / typeInfo[type].bits;
      const [wide, narrow] = ratio > 1 ? [input, result] : [result, input];
      const expected = ratio === 1 ? wide.dims : [...wide.dims, Math.max(ratio, 1 / ratio)];
      ensure(
        isComplex(input.type) === isComplex(type) && sameList(narrow.dims, expected),
        () => `the bits of ${printShape(input)} do not make ${printShape(result)}`,
      );
    },
    factors([input], _, results) {
      const result = at(results, 0);
      const rank = Math.min(input.dims.length, result.dims.length);
      const all = newFactors(input.dims.length > rank ? input : result, along([rank], "whole"));
      return { operands: [all.slice(0, input.dims.length)], results: [all.slice(0, result.dims.length)] };
    },
  }),

  transpose: defineOp({
    operands: ["input"],
    attrs: { dimensions: ints },
    traits: ["data-movement", "picks-from-first"],
    infer([input], { dimensions }) {
      ensure(
        isPermutation(dimensions, input.dims.length),
        () => `dimensions={${dimensions.join()}} does not permute ${printShape(input)}`,
      );
      const dynamic = input.dynamic && pick(input.dynamic, dimensions);
      return arrayShape(input.type, pick(input.dims, dimensions), undefined, dynamic);
    },
    factors([input], { dimensions }) {
      const operand = newFactors(input);
      return { operands: [operand], results: [pick(operand, dimensions)] };
    },
  }),

  reverse: defineOp({
    operands: ["input"],
    attrs: { dimensions: ints },
    traits: ["data-movement", "picks-from-first"],
    infer([input], { dimensions }) {
      ensureDimensions(dimensions, input.dims.length);
      return input;
    },
    factors: (operands, { dimensions }, results) => aligned(operands, results, along(dimensions, "shifted")),
  }),

  slice: defineOp({
    operands: ["input"],
    attrs: { slice: required("slice") },
    traits: ["data-movement", "picks-from-first", "reads-part"],
    infer([input], { slice }) {
      ensureOnePerDimension(slice, input, "slice");
      const dims = slice.map(({ start, limit, stride }, d) => {
        ensure(
          start >= 0 && start <= limit && limit <= at(input.dims, d) && stride > 0,
          () => `[${start}:${limit}:${stride}] is not a slice of dimension ${d} of ${printShape(input)}`,
        );
        return Math.ceil((limit - start) / stride);
      });
      return arrayShape(input.type, dims);
    },
    factors: ([input], _, results) => aligned([input], results, unlessResized(input, at(results, 0), "shifted")),
  }),

  "dynamic-slice": defineOp({
    operands: ["input", "...starts"],
    attrs: { dynamic_slice_sizes: ints },
    traits: ["data-movement", "picks-from-first", "reads-part"],
    infer([input, ...starts], { dynamic_slice_sizes }) {
      ensureStarts(input, starts);
      ensureFits(dynamic_slice_sizes, input, "dynamic_slice_sizes");
      return arrayShape(input.type, dynamic_slice_sizes);
    },
    factors([input, ...starts], _, results) {
      const shared = newFactors(input, unlessResized(input, at(results, 0), "whole"));
      return { operands: [shared, ...starts.map(wholeFactors)], results: [shared] };
    },
  }),

  "dynamic-update-slice": defineOp({
    operands: ["input", "update", "...starts"],
    keepsPrecision: true,
    traits: ["data-movement", "updates-part"],
    infer([input, update, ...starts]) {
      ensureSameType(input, update);
      ensureStarts(input, starts);
      ensureFits(update.dims, input, "the update");
      return input;
    },
    factors([input, update, ...starts]) {
      const shared = newFactors(input, unlessResized(input, update, "whole"));
      return { operands: [shared, shared, ...starts.map(wholeFactors)], results: [shared] };
    },
    bytes: ([, update, ...starts]) => 2 * deviceBytes(update) + sum(starts.map(deviceBytes)),
  }),

  concatenate: defineOp({
    operands: ["first", "...rest"],
    attrs: { dimensions: ints },
    traits: ["data-movement"],
    infer(inputs, { dimensions }) {
      const [first] = inputs;
      const axis = soleDimension(dimensions, first);
      for (const input of inputs) {
        ensureSameType(first, input);
        ensure(
          input.dims.length === first.dims.length &&
            sameList(omit(input.dims, dimensions), omit(first.dims, dimensions)),
          () => `${printShape(first)} and ${printShape(input)} differ outside dimension ${axis}`,
        );
      }
      const size = sum(inputs.map((input) => at(input.dims, axis)));
      return arrayShape(inputs.map((input) => input.type).reduce(widerType), first.dims.with(axis, size));
    },
    factors: (inputs, { dimensions }, results) => aligned(inputs, results, along(dimensions, "shifted")),
  }),

  pad: defineOp({
    operands: ["input", "value"],
    attrs: { padding: required("padding") },
    traits: ["data-movement"],
    infer([input, value], { padding }) {
      ensureShape(value, scalarOf(input), "the padding value");
      ensureOnePerDimension(padding, input, "padding");
      const dims = padding.map(({ low, high, interior }, d) => {
        const size = at(input.dims, d);
        const padded = low + size + Math.max(size - 1, 0) * interior + high;
        ensure(interior >= 0 && padded >= 0, () => `${low}_${high}_${interior} cannot pad a dimension of ${size}`);
        return padded;
      });
      return arrayShape(input.type, dims);
    },
    factors: (operands, { padding }, results) =>
      aligned(operands, results, (d) => (Object.values(at(padding, d)).some(Boolean) ? "shifted" : "parallel")),
  }),

  "get-dimension-size": defineOp({
    operands: ["input"],
    attrs: { dimensions: ints },
    traits: ["type-agnostic"],
    infer([input], { dimensions }) {
      soleDimension(dimensions, input);
      return S32;
    },
  }),

  "set-dimension-size": defineOp({
    operands: ["input", "size"],
    attrs: { dimensions: ints },
    traits: ["type-agnostic"],
    infer([input, size], { dimensions }) {
      const axis = soleDimension(dimensions, input);
      ensureShape(size, S32, "the size");
      const dynamic = input.dims.map((_, d) => d === axis || input.dynamic?.[d] === true);
      return arrayShape(input.type, input.dims, input.layout, dynamic);
    },
  }),
};
