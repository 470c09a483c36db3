// Ops that apply a computation across elements.
import { computation, defaulted, flag, int, ints, optional, optionalWindow, required } from "../attributes.js";
import { ensure } from "../error.js";
import { at, isIdentity, omit } from "../lists.js";
import {
  arrayShape,
  asArray,
  elementsOf,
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
  ensureParameters,
  ensureReducer,
  ensureSameDims,
  ensureShape,
  scalarOf,
  soleDimension,
  windowedDims,
} from "./constraints.js";
import { defineOp } from "./define.js";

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

export const reductionOps = {
  reduce: defineOp({
    operands: ["...inputsThenInits"],
    attrs: { dimensions: ints, to_apply: computation },
    infer: (operands, { dimensions, to_apply }) =>
      inferReduction(operands, to_apply.signature, ({ dims }) => {
        ensureDimensions(dimensions, dims.length);
        return omit(dims, dimensions);
      }),
  }),

  "reduce-window": defineOp({
    operands: ["...inputsThenInits"],
    attrs: { window: optionalWindow, to_apply: computation },
    infer: (operands, { window, to_apply }) =>
      inferReduction(operands, to_apply.signature, ({ dims }) => windowedDims(dims, window)),
  }),

  "select-and-scatter": defineOp({
    operands: ["input", "source", "init"],
    attrs: { window: optionalWindow, select: computation, scatter: computation },
    infer([input, source, init], { window, select, scatter }) {
      ensureParameters(select.signature, [scalarOf(input), scalarOf(input)], "select");
      ensureShape(select.signature.result, PRED, "the result of select");
      ensureShape(init, scalarOf(source), "the initial value");
      ensureReducer(scatter.signature, [source.type], "scatter");
      ensureShape(source, arrayShape(input.type, windowedDims(input.dims, window)), "the source");
      return input;
    },
  }),

  map: defineOp({
    operands: ["first", "...rest"],
    attrs: { dimensions: defaulted(ints, []), to_apply: computation },
    infer(inputs, { dimensions, to_apply: { signature } }) {
      const [first] = inputs;
      for (const input of inputs) ensureSameDims(first, input);
      ensure(isIdentity(dimensions), () => `dimensions={${dimensions.join()}} must list all dimensions in order`);
      ensureParameters(signature, inputs.map(scalarOf), "to_apply");
      const result = asArray(signature.result);
      ensureShape(result, scalarOf(result), "the result of to_apply");
      return withType(first, result.type);
    },
  }),

  sort: defineOp({
    operands: ["first", "...rest"],
    attrs: { dimensions: ints, is_stable: flag, to_apply: computation },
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
  }),

  topk: defineOp({
    operands: ["input"],
    attrs: { k: int, largest: defaulted(required("bool"), true), is_stable: optional(required("bool"), true) },
    infer([input], { k }) {
      ensure(k >= 0 && k <= (input.dims.at(-1) ?? -1), () => `k=${k} does not fit in ${printShape(input)}`);
      const dims = input.dims.with(-1, k);
      return tupleShape([arrayShape(input.type, dims), arrayShape("s32", dims)]);
    },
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
  }),
};
