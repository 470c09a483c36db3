import { byteWidth, isFloat, type ElementType } from "./element-type.js";
import { ensure, fail } from "./error.js";
import { layoutDetails, type Layout } from "./layout.js";
import { at, product, range, sameList, sum } from "./lists.js";
import { emptyListLike, listOfLength } from "./object-layouts.js";

/** The shape of an array: `f32[2,3]{1,0}`. */
export interface ArrayShape {
  readonly type: ElementType;
  /** A dynamic dimension gives its bound, or `UNBOUNDED`. */
  readonly dims: readonly number[];
  /** Absent for plain row-major. */
  readonly layout?: Layout | undefined;
  /** Which dimensions are dynamic; absent when none is. */
  readonly dynamic?: readonly boolean[] | undefined;
}

/** The shape of a tuple: `(f32[2], s32[])`. */
export interface TupleShape {
  readonly type: "tuple";
  readonly dims: readonly number[];
  readonly elements: readonly Shape[];
}

/** A value without data. */
export interface TokenShape {
  readonly type: "token" | "opaque";
  readonly dims: readonly number[];
}

/** A pinned array, `b(f32[2])`, which only custom calls look into. */
export interface BufferShape {
  readonly type: "buffer";
  readonly dims: readonly number[];
  readonly array: ArrayShape;
}

/** Every shape has a `type`, which tells them apart, and `dims`, which is empty unless it is an array. */
export type Shape = ArrayShape | TupleShape | TokenShape | BufferShape;

/** What a computation takes and gives. */
export interface Signature {
  readonly parameters: readonly Shape[];
  readonly result: Shape;
}

/** The size of a dimension written `?`. */
export const UNBOUNDED = -1;

/** These copies share one layout in V8, however the list was made. */
function uniformDims(dims: readonly number[]): readonly number[] {
  const copy = listOfLength<number>(dims.length);
  for (let d = 0; d < dims.length; d++) copy[d] = dims[d]!;
  return copy;
}

const NO_DIMS: readonly number[] = emptyListLike(0);
export const TOKEN: TokenShape = { type: "token", dims: NO_DIMS };
export const OPAQUE: TokenShape = { type: "opaque", dims: NO_DIMS };

/** For the same reason, arrays and tuples have the same fields. */
const uniformShape = <const T, E>(
  type: T,
  dims: readonly number[],
  layout: Layout | undefined,
  dynamic: readonly boolean[] | undefined,
  elements: E,
): Omit<ArrayShape, "type"> & { type: T; elements: E } => ({ type, dims, layout, dynamic, elements });

const isRowMajor = ({ details, minorToMajor }: Layout, rank: number): boolean =>
  !details && minorToMajor.every((d, i) => d === rank - 1 - i);

/** An array shape; with no dimensions, a scalar. */
export function arrayShape(
  type: ElementType,
  dims: readonly number[] = NO_DIMS,
  layout?: Layout,
  dynamic?: readonly boolean[],
): ArrayShape {
  const plain = layout && isRowMajor(layout, dims.length);
  const own = dims.length > 0 ? uniformDims(dims) : NO_DIMS;
  return uniformShape(type, own, plain ? undefined : layout, dynamic?.includes(true) ? dynamic : undefined, undefined);
}
/** A tuple shape. */
export const tupleShape = (elements: readonly Shape[]): TupleShape =>
  uniformShape("tuple", NO_DIMS, undefined, undefined, elements);
export const bufferShape = (array: ArrayShape): BufferShape => ({ type: "buffer", dims: NO_DIMS, array });

/** The same dimensions and order with another element type. Tiles and element sizes belong to a type, so they go. */
export function withType(shape: ArrayShape, type: ElementType): ArrayShape {
  if (type === shape.type) return shape;
  const details = shape.layout?.details && layoutDetails({ memorySpace: shape.layout.details.memorySpace });
  return arrayShape(type, shape.dims, shape.layout && { ...shape.layout, details }, shape.dynamic);
}

/** Whether it is no tuple, token or buffer. */
export const isArray = (shape: Shape): shape is ArrayShape =>
  shape.type !== "tuple" && shape.type !== "token" && shape.type !== "opaque" && shape.type !== "buffer";
/** Whether it is an array with no dimensions. */
export const isScalar = (shape: Shape): boolean => shape.dims.length === 0 && isArray(shape);
/** The shape, which must be an array's. */
export const asArray = (shape: Shape): ArrayShape =>
  isArray(shape) ? shape : fail(`expected an array, got ${printShape(shape)}`);
/** The shape, which must be a tuple's. */
export const asTuple = (shape: Shape): TupleShape =>
  shape.type === "tuple" ? shape : fail(`expected a tuple, got ${printShape(shape)}`);
/** The results of a variadic op: one stands alone, several make a tuple. */
export const oneOrTuple = (shapes: readonly Shape[]): Shape =>
  shapes.length === 1 ? at(shapes, 0) : tupleShape(shapes);
/** The elements of a tuple; any other shape is its own only one. */
export const elementsOf = (shape: Shape): readonly Shape[] => (shape.type === "tuple" ? shape.elements : [shape]);

/** The product of its dimensions. */
export const elementCount = (shape: Shape): number => product(shape.dims);
/** As `elementCount`, for costs: a dimension without a bound counts as 1. */
export const extent = ({ dims }: Pick<Shape, "dims">): number => Math.abs(product(dims));

/** Its dimensions in the order of memory, fastest first. */
export const minorToMajor = (shape: ArrayShape): readonly number[] =>
  shape.layout?.minorToMajor ?? range(shape.dims.length).reverse();
/** The bytes that a literal of this shape holds: at least one for each element. */
export const byteSize = (shape: Shape): number =>
  sum(arraysIn(shape).map((array) => elementCount(array) * byteWidth(array.type)));

/** The bytes that a value takes on a device, where a layout may pack its elements. An unbounded dimension counts as 1. */
export function deviceBytes(shape: Shape): number {
  if (shape.type === "tuple") return sum(shape.elements.map(deviceBytes));
  if (shape.type === "buffer") return deviceBytes(shape.array);
  if (!isArray(shape)) return 0;
  const bits = shape.layout?.details?.elementBits ?? 8 * byteWidth(shape.type);
  return Math.ceil((extent(shape) * bits) / 8);
}
/** Whether any of its arrays has a dynamic dimension. */
export const isDynamic = (shape: Shape): boolean =>
  shape.type === "tuple" ? shape.elements.some(isDynamic) : isArray(shape) && shape.dynamic !== undefined;

/** Row-major strides, in elements. */
export function stridesOf(dims: readonly number[]): number[] {
  const strides = dims.map(() => 1);
  for (let d = dims.length - 1; d > 0; d--) strides[d - 1] = at(strides, d) * at(dims, d);
  return strides;
}

/** The coordinates of the element at a row-major offset. */
export const coordinatesOf = (offset: number, dims: readonly number[]): number[] =>
  stridesOf(dims).map((stride, d) => Math.floor(offset / stride) % at(dims, d));

/** Tuple indices as they follow a name in a message: `{0,1}`, or nothing if there are none. */
export const printPath = (path: readonly number[]): string => (path.length > 0 ? `{${path.join()}}` : "");

/** What is left when all tuples are opened, in order. */
export const leavesOf = (shape: Shape): Shape[] =>
  shape.type === "tuple" ? shape.elements.flatMap(leavesOf) : [shape];
/** The arrays among its leaves, in order. */
export const arraysIn = (shape: Shape): ArrayShape[] => leavesOf(shape).filter(isArray);
/** The same tuples around other arrays. */
export const mapArrays = (shape: Shape, change: (array: ArrayShape) => Shape): Shape =>
  shape.type === "tuple"
    ? tupleShape(shape.elements.map((element) => mapArrays(element, change)))
    : isArray(shape)
      ? change(shape)
      : shape;

/** The part that these tuple indices lead to. */
export function subshape(shape: Shape, path: readonly number[]): Shape {
  return path.reduce((outer, index) => {
    const element = outer.type === "tuple" ? outer.elements[index] : undefined;
    ensure(element !== undefined, () => `${printShape(shape)} has no element {${path.join()}}`);
    return element;
  }, shape);
}

function shapeEquality(sameArrays: (a: ArrayShape, b: ArrayShape) => boolean): (a: Shape, b: Shape) => boolean {
  return function same(a: Shape, b: Shape): boolean {
    if (a === b) return true;
    if (isArray(a)) return isArray(b) && sameList(a.dims, b.dims) && sameArrays(a, b);
    if (a.type === "buffer") return b.type === "buffer" && same(a.array, b.array);
    if (a.type !== "tuple" || b.type !== "tuple") return a.type === b.type;
    if (a.elements.length !== b.elements.length) return false;
    for (let i = 0; i < a.elements.length; i++) if (!same(a.elements[i]!, b.elements[i]!)) return false;
    return true;
  };
}

/** Equal in types and dimensions, whatever the layouts. */
export const sameShape = shapeEquality((a, b) => a.type === b.type);
/** As `sameShape`, but one float type stands for any other. */
export const sameShapeUpToPrecision = shapeEquality(
  (a, b) => a.type === b.type || (isFloat(a.type) && isFloat(b.type)),
);
/** Equal in everything that prints. */
export const identicalShape = shapeEquality(
  (a, b) =>
    a.type === b.type &&
    a.layout?.details === b.layout?.details &&
    sameList(a.layout?.minorToMajor ?? NO_DIMS, b.layout?.minorToMajor ?? NO_DIMS) &&
    (a.dynamic === b.dynamic || sameList(a.dynamic ?? [], b.dynamic ?? [])),
);

/** Joins as XLA does long lists: every fifth item is marked with its index. */
export const joinIndexed = (items: readonly string[]): string =>
  items.length <= 5
    ? items.join(", ")
    : items.map((item, i) => (i > 0 && i % 5 === 0 ? `/*index=${i}*/${item}` : item)).join(", ");

function shapePrinter(printArray: (shape: ArrayShape) => string): (shape: Shape) => string {
  return function print(shape: Shape): string {
    if (isArray(shape)) return printArray(shape);
    if (shape.type === "tuple") return `(${joinIndexed(shape.elements.map(print))})`;
    return shape.type === "buffer" ? `b(${print(shape.array)})` : `${shape.type}[]`;
  };
}

function printDims({ type, dims, dynamic }: ArrayShape): string {
  const sizes = dynamic ? dims.map((size, d) => (size === UNBOUNDED ? "?" : dynamic[d] ? `<=${size}` : size)) : dims;
  return `${type}[${sizes.join()}]`;
}

function printLayout(shape: ArrayShape): string {
  if (shape.dims.length === 0 && !shape.layout) return "";
  return `{${minorToMajor(shape).join()}${shape.layout?.details ? `:${shape.layout.details.text}` : ""}}`;
}

/** A shape as text, without layouts: `(f32[2,3], s32[])`. */
export const printShape = shapePrinter(printDims);
export const printShapeWithLayout = shapePrinter((shape) => printDims(shape) + printLayout(shape));
