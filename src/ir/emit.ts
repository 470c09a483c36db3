// Small graphs that many passes emit.
import { Computation, type Emit } from "./computation.js";
import type { ElementType } from "./element-type.js";
import type { Instruction } from "./instruction.js";
import { sameList } from "./lists.js";
import { scalarLiteral, type Literal, type Scalar } from "./literal.js";
import { arrayShape, asArray, sameShape, withType, type Shape } from "./shape.js";

export const constant = (emit: Emit, literal: Literal): Instruction => emit("constant", [], { literal }, literal.shape);

export const scalar = (emit: Emit, type: ElementType, value: Scalar): Instruction =>
  constant(emit, scalarLiteral(type, value));

/** `x` with its dimensions placed at `dimensions` of `dims`; `x` itself if that changes nothing. */
export function broadcastTo(
  emit: Emit,
  x: Instruction,
  dims: readonly number[],
  dimensions: readonly number[] = [],
): Instruction {
  if (x.dims.length === dims.length && dimensions.every((d, i) => d === i)) return x;
  return emit("broadcast", [x], { dimensions }, arrayShape(x.type, dims));
}

/** An array of one value. */
export const splat = (emit: Emit, shape: Shape, value: Scalar): Instruction =>
  broadcastTo(emit, scalar(emit, asArray(shape).type, value), shape.dims);

export const convertTo = (emit: Emit, x: Instruction, type: ElementType): Instruction =>
  x.type === type ? x : emit("convert", [x], {}, withType(asArray(x.shape), type));

export const reshapeTo = (emit: Emit, x: Instruction, dims: readonly number[]): Instruction =>
  sameList(x.dims, dims) ? x : emit("reshape", [x], {}, arrayShape(x.type, dims));

export const element = (emit: Emit, tuple: Instruction, index: number): Instruction =>
  emit("get-tuple-element", [tuple], { index });

/** `value` with the element types of `target`, taking tuples apart where it must. */
export function convertLike(emit: Emit, value: Instruction, target: Shape): Instruction {
  if (sameShape(value.shape, target)) return value;
  if (target.type !== "tuple") return convertTo(emit, value, asArray(target).type);
  return emit(
    "tuple",
    target.elements.map((shape, index) => convertLike(emit, element(emit, value, index), shape)),
  );
}

/** A new computation whose root is what `body` returns. */
export function buildComputation<const Shapes extends readonly Shape[]>(
  name: string,
  parameters: Shapes,
  body: (emit: Emit, parameters: { readonly [I in keyof Shapes]: Instruction }) => Instruction,
): Computation;
export function buildComputation(
  name: string,
  parameters: readonly Shape[],
  body: (emit: Emit, parameters: readonly Instruction[]) => Instruction,
): Computation {
  const graph = new Computation(name);
  const values = parameters.map((shape, number) => graph.emit("parameter", [], { number }, shape));
  graph.setRoot(body(graph.emit, values));
  return graph;
}
