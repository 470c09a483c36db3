// Ops that apply a computation across elements.
import {
  computation,
  defaulted,
  flag,
  int,
  ints,
  optional,
  optionalWindow,
  required,
  type WindowDimension,
} from "../attributes.js";
import { ensure } from "../error.js";
import { at, isIdentity, omit, product } from "../lists.js";
import {
  arrayShape,
  asArray,
  elementsOf,
  extent,
  mapArrays,
  oneOrTuple,
  printShape,
  tupleShape,
  withType,
  type ArrayShape,
  type Shape,
  type Signature,
} from "../shape.js";
import {
  ensureDimensions,
  ensureKind,
  ensureParameters,
  ensureReducer,
  ensureSameDims,
  ensureShape,
  scalarOf,
  soleDimension,
  windowedDims,
} from "./constraints.js";
import { defineOp } from "./define.js";
import { aligned, along, newFactors, windowKind } from "./factors.js";

const PRED = arrayShape("pred");

/** Checks N inputs followed by N initial values, and gives each result the dimensions that `resultDims` finds. */
function inferReduction(
  operands: readonly ArrayShape[],
  reducer: Signature,
  resultDims: (input: ArrayShape) => readonly number[],
): Shape {
  ensure(operands.length > 0 && operands.length % 2 === 0, () => "takes N inputs and N initial values");
  const [inputs, inits] = [operands.slice(0, operands.length / 2), operands.slice(operands.length / 2)];
  inputs.forEach((input, i) => {
    ensureSameDims(at(inputs, 0), input);
    ensureShape(at(inits, i), scalarOf(input), "the initial value");
  });
  ensureReducer(
    reducer,
    inputs.map((input) => input.type),
  );
  const dims = resultDims(at(inputs, 0));
  return mapArrays(reducer.result, ({ type }) => arrayShape(type, dims));
}

const firstExtent = (result: Shape): number => extent(at(elementsOf(result), 0));

const windowSize = (window: readonly WindowDimension[]): number => product(window.map(({ size }) => size));

export const reductionOps = {
  reduce: defineOp({
    operands: ["...inputsThenInits"],
    attrs: { dimensions: ints, to_apply: computation },
    calls: "elements",
    infer: (operands, { dimensions, to_apply }) =>
      inferReduction(operands, to_apply.signature, ({ dims }) => {
        ensureDimensions(dimensions, dims.length);
        return omit(dims, dimensions);
      }),
    factors(operands, { dimensions }, results) {
      const input = newFactors(at(operands, 0), along(dimensions, "reduced"));
      return {
        operands: operands.map((_, i) => (i < results.length ? input : [])),
        results: results.map(() => omit(input, dimensions)),
      };
    },
    flops: (operands, { to_apply }, result, ofCallee) =>
      Math.max(extent(at(operands, 0)) - firstExtent(result), 0) * ofCallee(to_apply),
  }),

  "reduce-window": defineOp({
    operands: ["...inputsThenInits"],
    attrs: { window: optionalWindow, to_apply: computation },
    calls: "elements",
    infer: (operands, { window, to_apply }) =>
      inferReduction(operands, to_apply.signature, ({ dims }) => windowedDims(dims, window)),
    factors: (operands, { window }, results) => aligned(operands, results, windowKind(window)),
    flops: (_, { window, to_apply }, result, ofCallee) =>
      firstExtent(result) * (windowSize(window) - 1) * ofCallee(to_apply),
  }),

  "select-and-scatter": defineOp({
    operands: ["input", "source", "init"],
    attrs: { window: optionalWindow, select: computation, scatter: computation },
    calls: "elements",
    infer([input, source, init], { window, select, scatter }) {
      ensureParameters(select.signature, [scalarOf(input), scalarOf(input)], "select");
      ensureShape(select.signature.result, PRED, "the result of select");
      ensureShape(init, scalarOf(source), "the initial value");
      ensureReducer(scatter.signature, [source.type], "scatter");
      ensureShape(source, arrayShape(input.type, windowedDims(input.dims, window)), "the source");
      return input;
    },
    factors: (operands, { window }, results) => aligned(operands, results, windowKind(window)),
    flops: ([, source], { window, select, scatter }, _, ofCallee) =>
      extent(source) * ((windowSize(window) - 1) * ofCallee(select) + ofCallee(scatter)),
  }),

  map: defineOp({
    operands: ["first", "...rest"],
    attrs: { dimensions: defaulted(ints, []), to_apply: computation },
    calls: "elements",
    infer(inputs, { dimensions, to_apply: { signature } }) {
      const [first] = inputs;
      for (const input of inputs) ensureSameDims(first, input);
      ensure(isIdentity(dimensions), () => `dimensions={${dimensions.join()}} must list all dimensions in order`);
      ensureParameters(signature, inputs.map(scalarOf), "to_apply");
      const result = asArray(signature.result);
      ensureShape(result, scalarOf(result), "the result of to_apply");
      return withType(first, result.type);
    },
    factors: (inputs, _, results) => aligned(inputs, results),
    flops: (_, { to_apply }, result, ofCallee) => extent(result) * ofCallee(to_apply),
  }),

  sort: defineOp({
    operands: ["first", "...rest"],
    attrs: { dimensions: ints, is_stable: flag, to_apply: computation },
    calls: "elements",
    infer(inputs, { dimensions, to_apply: { signature } }) {
      soleDimension(dimensions, inputs[0]);
      for (const input of inputs) ensureSameDims(inputs[0], input);
      ensureParameters(
        signature,
        inputs.flatMap((input) => [scalarOf(input), scalarOf(input)]),
        "to_apply",
      );
      ensureShape(signature.result, PRED, "the result of to_apply");
      return oneOrTuple(inputs);
    },
    factors: (inputs, { dimensions }, results) => aligned(inputs, results, along(dimensions, "whole")),
    flops: ([first], { dimensions }) =>
      extent(first) * Math.ceil(Math.log2(Math.max(at(first.dims, at(dimensions, 0)), 1))),
  }),

  topk: defineOp({
    operands: ["input"],
    attrs: { k: int, largest: defaulted(required("bool"), true), is_stable: optional(required("bool"), true) },
    infer([input], { k }) {
      ensure(k >= 0 && k <= (input.dims.at(-1) ?? -1), () => `k=${k} does not fit in ${printShape(input)}`);
      const dims = input.dims.with(-1, k);
      return tupleShape([arrayShape(input.type, dims), arrayShape("s32", dims)]);
    },
    checkRunnable: ([input]) => ensureKind(input, ["pred", "signed", "unsigned", "float"]),
    factors: ([input], _, results) => aligned([input], results, along([input.dims.length - 1], "whole")),
    flops: ([input], { k }) => extent(input) * Math.ceil(Math.log2(k + 1)),
  }),

  /** `to_apply` maps a slice of each input and the carries to a slice of each output and the next carries. */
  scan: defineOp({
    operands: ["...inputsThenCarries"],
    attrs: {
      dimensions: ints,
      num_carries: int,
      is_reverse: flag,
      is_associative: defaulted(required("bool"), false),
      to_apply: computation,
    },
    calls: "elements",
    infer(operands, { dimensions, num_carries, to_apply: { signature } }) {
      ensure(num_carries >= 0 && num_carries < operands.length, () => `num_carries=${num_carries} leaves no input`);
      const inputs = operands.slice(0, operands.length - num_carries);
      const carries = operands.slice(inputs.length);
      const axis = soleDimension(dimensions, at(inputs, 0));
      const slices = inputs.map(({ type, dims }) => arrayShape(type, omit(dims, [axis])));
      ensureParameters(signature, [...slices, ...carries], "to_apply");
      const results = elementsOf(signature.result);
      const outputCount = results.length - num_carries;
      ensureShape(tupleShape(results.slice(outputCount)), tupleShape(carries), "the carries that to_apply returns");
      const length = at(at(inputs, 0).dims, axis);
      const stacked = (slice: Shape): Shape => arrayShape(asArray(slice).type, slice.dims.toSpliced(axis, 0, length));
      const shapes = [...results.slice(0, outputCount).map(stacked), ...carries];
      return signature.result.type === "tuple" ? tupleShape(shapes) : oneOrTuple(shapes);
    },
    flops: (operands, { dimensions, to_apply }, _, ofCallee) =>
      at(at(operands, 0).dims, at(dimensions, 0)) * ofCallee(to_apply),
  }),
};
