// Constraints that several op families share.
import type { WindowDimension } from "../attributes.js";
import { isFloat, typeInfo, type ElementType, type TypeKind } from "../element-type.js";
import { ensure, fail, plural } from "../error.js";
import { at, isDistinct, sameList } from "../lists.js";
import {
  arrayShape,
  elementsOf,
  oneOrTuple,
  printShape,
  sameShape,
  sameShapeUpToPrecision,
  tupleShape,
  type ArrayShape,
  type Shape,
  type Signature,
} from "../shape.js";

/** As in `(f32[2], s32[]) -> f32[2]`. */
export const printSignature = ({ parameters, result }: Signature): string =>
  `(${parameters.map(printShape).join(", ")}) -> ${printShape(result)}`;

export function ensureKind(shape: ArrayShape, kinds: readonly TypeKind[], what = "the operand"): void {
  ensure(
    kinds.includes(typeInfo[shape.type].kind),
    () => `${what} must be ${kinds.join(" or ")}, but is ${printShape(shape)}`,
  );
}

/** Float types may mix, as they do in XLA's tests. */
export function ensureSameType(a: ArrayShape, b: ArrayShape): void {
  ensure(
    a.type === b.type || (isFloat(a.type) && isFloat(b.type)),
    () => `element types differ: ${printShape(a)} and ${printShape(b)}`,
  );
}

export function ensureSameDims(a: ArrayShape, b: ArrayShape): void {
  ensure(sameList(a.dims, b.dims), () => `dimensions differ: ${printShape(a)} and ${printShape(b)}`);
}

type Fit = (a: Shape, b: Shape) => boolean;

const shapeCheck =
  (fits: Fit) =>
  (actual: Shape, expected: Shape, what: string): void => {
    if (!fits(actual, expected)) fail(`${what} must be ${printShape(expected)}, but is ${printShape(actual)}`);
  };
export const ensureShape = shapeCheck(sameShapeUpToPrecision);
/** For a value that is passed on as it is, so that not even its float precision may differ. */
export const ensureExactShape = shapeCheck(sameShape);

/** `dimensions` are distinct dimensions of something of rank `rank`. */
export function ensureDimensions(dimensions: readonly number[], rank: number, what = "dimensions"): void {
  ensure(
    dimensions.every((d) => d >= 0 && d < rank),
    () => `${what}={${dimensions.join()}} is out of range for rank ${rank}`,
  );
  ensure(dimensions.length < 2 || isDistinct(dimensions), () => `${what}={${dimensions.join()}} has a repeat`);
}

export function soleDimension(dimensions: readonly number[], shape: Shape): number {
  ensure(dimensions.length === 1, () => `dimensions={${dimensions.join()}} must name one dimension`);
  ensureDimensions(dimensions, shape.dims.length);
  return at(dimensions, 0);
}

export function ensureOnePerDimension(items: readonly unknown[], shape: Shape, what: string): void {
  ensure(
    items.length === shape.dims.length,
    () => `${what} has ${plural(items.length, "item")} for ${printShape(shape)}`,
  );
}

const parameterCheck =
  (fits: Fit) =>
  (callee: Signature, given: readonly Shape[], what: string): void => {
    const { parameters } = callee;
    if (parameters.length === given.length && given.every((shape, i) => fits(shape, at(parameters, i)))) return;
    fail(`${what} must take (${given.map(printShape).join(", ")}), but is ${printSignature(callee)}`);
  };
export const ensureParameters = parameterCheck(sameShapeUpToPrecision);
export const ensureExactParameters = parameterCheck(sameShape);

export const scalarOf = (shape: ArrayShape): ArrayShape => arrayShape(shape.type);

/** `reducer` folds scalars of these types: accumulators first, then elements. */
export function ensureReducer(reducer: Signature, types: readonly ElementType[], what = "to_apply"): void {
  const scalars = types.map((type) => arrayShape(type));
  ensureParameters(reducer, [...scalars, ...scalars], what);
  ensureShape(
    reducer.result,
    reducer.result.type === "tuple" ? tupleShape(scalars) : oneOrTuple(scalars),
    `the result of ${what}`,
  );
  elementsOf(reducer.result).forEach((result, i) => {
    ensureExactShape(at(reducer.parameters, i), result, `accumulator ${i} of ${what}, like its result,`);
  });
}

const dilated = (size: number, dilation: number): number => (size === 0 ? 0 : (size - 1) * dilation + 1);

/** How many positions a window takes along each of `dims`. */
export function windowedDims(dims: readonly number[], window: readonly WindowDimension[]): number[] {
  ensure(
    window.length === dims.length,
    () => `the window has ${plural(window.length, "dimension")}, not ${dims.length}`,
  );
  return window.map(({ size, stride, padLow, padHigh, baseDilation, windowDilation }, d) => {
    ensure(
      Math.min(size, stride, baseDilation, windowDilation) > 0,
      () => `window dimension ${d} needs a positive size, stride and dilations`,
    );
    const room = dilated(at(dims, d), baseDilation) + padLow + padHigh - dilated(size, windowDilation);
    return room < 0 ? 0 : Math.floor(room / stride) + 1;
  });
}
