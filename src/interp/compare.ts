// Compares two values within a tolerance.
import { componentType, isFloat, partsOf } from "../ir/element-type.js";
import { scalarAt, type ArrayLiteral, type Literal, type Scalar } from "../ir/literal.js";
import { at } from "../ir/lists.js";
import { coordinatesOf, printPath, printShape, sameShape, sameShapeUpToPrecision } from "../ir/shape.js";
import { lanesOf } from "./lanes.js";

/** A float passes when `|got - want| <= atol + rtol * |want|`. NaN matches NaN, and integers must be equal. */
export interface Tolerance {
  readonly atol?: number;
  readonly rtol?: number;
  /** Tells -0 from 0. */
  readonly signedZeros?: boolean;
  /** Accepts anything where a NaN or an infinity is wanted. */
  readonly finiteOnly?: boolean;
  /** Lets one float type stand for another. */
  readonly anyPrecision?: boolean;
}

export interface Difference {
  /** The tuple indices that lead to the array. */
  readonly path: readonly number[];
  /** The element's coordinates and values; absent if it is the shapes that differ. */
  readonly index?: readonly number[];
  readonly got?: Scalar;
  readonly want?: Scalar;
  /** All of that in words: `{1}[2,0] is 3, expected 4`. */
  readonly message: string;
}

export interface Comparison {
  /** The first element out of tolerance; undefined if the values match. */
  readonly difference: Difference | undefined;
  /** How many numbers are out of tolerance, and how many were compared. */
  readonly mismatches: number;
  readonly count: number;
  /** The largest `|got - want|`, and the largest `|got - want| / |want|` where `want` is not 0. */
  readonly maxAbsoluteError: number;
  readonly maxRelativeError: number;
}

const show = (value: Scalar): string => (Object.is(value, -0) ? "-0" : String(value));

function differenceAt(got: ArrayLiteral, want: ArrayLiteral, path: readonly number[], entry: number): Difference {
  const { type, dims } = want.shape;
  const element = Math.floor(entry / partsOf(type));
  const index = coordinatesOf(element, dims);
  const part = partsOf(type) === 1 ? "" : entry % 2 ? ".imag" : ".real";
  const values = { got: scalarAt(got, entry), want: scalarAt(want, entry) };
  const message = `${printPath(path)}[${index.join()}]${part} is ${show(values.got)}, expected ${show(values.want)}`;
  return { path, index, ...values, message };
}

/** Finds the first difference between two values, and the largest error. */
export function compareLiterals(got: Literal, want: Literal, tolerance: Tolerance = {}): Comparison {
  const { atol = 0, rtol = 0, signedZeros, finiteOnly, anyPrecision } = tolerance;
  let difference: Difference | undefined;
  let mismatches = 0;
  let count = 0;
  let maxAbsoluteError = 0;
  let maxRelativeError = 0;

  function compareArrays(gotArray: ArrayLiteral, wantArray: ArrayLiteral, path: readonly number[]): void {
    const isInexact = isFloat(componentType(wantArray.shape.type));
    const [xs, ys] = isInexact ? [lanesOf(gotArray), lanesOf(wantArray)] : [gotArray.data, wantArray.data];
    count += ys.length;
    for (let i = 0; i < ys.length; i++) {
      if (Object.is(xs[i], ys[i])) continue;
      const x = xs[i]!;
      const y = ys[i]!;
      const size = Math.abs(Number(y));
      if (finiteOnly && !Number.isFinite(size)) continue;
      const gap = Math.abs(isInexact ? Number(x) - Number(y) : Number(BigInt(x) - BigInt(y)));
      const error = Number.isNaN(gap) ? Infinity : gap;
      maxAbsoluteError = Math.max(maxAbsoluteError, error);
      if (size !== 0) maxRelativeError = Math.max(maxRelativeError, error === Infinity ? error : error / size);
      if (isInexact && error < Infinity && error <= atol + rtol * size && !(signedZeros && error === 0)) continue;
      mismatches++;
      difference ??= differenceAt(gotArray, wantArray, path, i);
    }
  }

  function visit(x: Literal, y: Literal, path: readonly number[]): void {
    if (x.kind === "tuple" && y.kind === "tuple" && x.elements.length === y.elements.length) {
      x.elements.forEach((element, i) => visit(element, at(y.elements, i), [...path, i]));
    } else if (!(anyPrecision ? sameShapeUpToPrecision : sameShape)(x.shape, y.shape)) {
      const message = `${printPath(path) || "the value"} is ${printShape(x.shape)}, expected ${printShape(y.shape)}`;
      difference ??= { path, message };
      mismatches++;
      maxAbsoluteError = maxRelativeError = Infinity;
    } else if (x.kind === "array" && y.kind === "array") compareArrays(x, y, path);
  }

  visit(got, want, []);
  return { difference, mismatches, count, maxAbsoluteError, maxRelativeError };
}
