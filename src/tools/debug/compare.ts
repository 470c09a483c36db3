// Sets the outputs of two versions of a program side by side.
import { compareLiterals, type Tolerance } from "../../interp/index.js";
import { converted } from "../../interp/map-elements.js";
import { isComplex, isFloat, type ElementType } from "../../ir/element-type.js";
import { ensure } from "../../ir/error.js";
import { at } from "../../ir/lists.js";
import { mapLiteral, type ArrayLiteral, type Literal } from "../../ir/literal.js";
import type { Module } from "../../ir/module.js";
import { arraysIn, printShape, sameShape, tupleShape, withType, type Shape } from "../../ir/shape.js";
import { leavesIn, type Leaf } from "./summary.js";

/** How far one array of a result is from the same array of a reference. */
export interface OutputError {
  /** The tuple indices that lead to the array. */
  readonly path: readonly number[];
  /** What the user's program calls it, where the file tells. */
  readonly name?: string | undefined;
  readonly shape: string;
  /** The largest `|got - want|`, and the largest `|got - want| / |want|` where `want` is not 0. */
  readonly maxAbsoluteError: number;
  readonly maxRelativeError: number;
  /** How many numbers are out of tolerance, and how many there are. */
  readonly mismatches: number;
  readonly count: number;
  /** The first of them, in words. */
  readonly firstMismatch: string | undefined;
}

export const wideType = (type: ElementType): ElementType => (isFloat(type) ? "f64" : isComplex(type) ? "c128" : type);
export const widened = (array: ArrayLiteral): ArrayLiteral => converted(array, wideType(array.shape.type));

/** The error of each array in `got`. Float types may differ; with no tolerance, any difference is a mismatch. */
export function compareResults(
  got: Literal,
  want: Literal,
  tolerance: Pick<Tolerance, "atol" | "rtol"> = {},
): OutputError[] {
  return compareEach(got, want, () => tolerance);
}

/** As `compareResults`, with a tolerance for each array, numbered depth first. */
export function compareEach(got: Literal, want: Literal, toleranceOf: (array: number) => Tolerance): OutputError[] {
  const gotLeaves = leavesIn(got);
  const wantLeaves = leavesIn(want);
  const wideShape = ({ array: { shape } }: Leaf): Shape => withType(shape, wideType(shape.type));
  ensure(
    sameShape(tupleShape(gotLeaves.map(wideShape)), tupleShape(wantLeaves.map(wideShape))),
    () => `a result of ${printShape(got.shape)} cannot be compared with one of ${printShape(want.shape)}`,
  );
  const comparable = (array: ArrayLiteral): ArrayLiteral => (isComplex(array.shape.type) ? widened(array) : array);
  return gotLeaves.map(({ path, array }, i) => {
    const wanted = at(wantLeaves, i).array;
    const tolerance = { ...toleranceOf(i), anyPrecision: true };
    const { difference, ...errors } = compareLiterals(comparable(array), comparable(wanted), tolerance);
    return { path, shape: printShape(array.shape), ...errors, firstMismatch: difference?.message };
  });
}

/** The same arguments for a version of the program that may take them in other float types. */
export const convertedArguments = ({ entry }: Module, args: readonly Literal[]): Literal[] =>
  args.map((value, i) => inFloatTypesOf(entry.parameters[i]?.shape, value));

function inFloatTypesOf(shape: Shape | undefined, value: Literal): Literal {
  const wanted = shape ? arraysIn(shape) : [];
  let next = 0;
  return mapLiteral(value, (array) => {
    const type = wanted[next++]?.type;
    return type && isFloat(type) && isFloat(array.shape.type) ? converted(array, type) : array;
  });
}
