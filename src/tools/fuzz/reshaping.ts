// The same module in another element type, or with another size for some dimensions.
import { Computation } from "../../ir/computation.js";
import { partsOf, type ElementType } from "../../ir/element-type.js";
import { operandsOf, type Instruction } from "../../ir/instruction.js";
import { product, range } from "../../ir/lists.js";
import { literalOf, scalarAt, type ArrayLiteral, type Literal } from "../../ir/literal.js";
import { allInstructions, type Module } from "../../ir/module.js";
import type { AnyAttrs } from "../../ir/ops/index.js";
import { arrayShape, arraysIn, isArray, mapArrays, withType, type ArrayShape, type Shape } from "../../ir/shape.js";
import { elementsAt } from "./values.js";

const arraysOfModule = (module: Module): ArrayShape[] =>
  allInstructions(module).flatMap(({ shape }) => arraysIn(shape));

export const typesIn = (module: Module): ElementType[] => [...new Set(arraysOfModule(module).map(({ type }) => type))];
export const sizesIn = (module: Module): number[] => [...new Set(arraysOfModule(module).flatMap(({ dims }) => dims))];

function converted(array: ArrayLiteral, type: ElementType): ArrayLiteral {
  const parts = partsOf(array.shape.type);
  const realParts = range(product(array.shape.dims)).map((i) => scalarAt(array, i * parts));
  return literalOf(type, array.shape.dims, partsOf(type) === 2 ? realParts.flatMap((x) => [x, 0]) : realParts);
}

/** As much of an array as `shape` holds, repeated if that is more. */
export function fitted(value: Literal, shape: Shape): Literal {
  if (value.kind !== "array" || !isArray(shape)) return value;
  const count = product(value.shape.dims);
  const array = value.shape.type === shape.type ? value : converted(value, shape.type);
  return elementsAt(array, shape.dims, (i) => i % count);
}

/** The attributes that spell out a size, with each such size changed. */
function attrsFor(instr: Instruction, shape: Shape, resize: (size: number) => number): AnyAttrs {
  switch (instr.opcode) {
    case "constant":
      return { ...instr.attrs, literal: instr.attrs.literal && fitted(instr.attrs.literal, shape) };
    case "outfeed":
      return { ...instr.attrs, outfeed_shape: undefined };
    case "slice":
      return { slice: instr.attrs.slice.map((each) => ({ ...each, limit: resize(each.limit) })) };
    case "dynamic-slice":
      return { dynamic_slice_sizes: shape.dims };
    case "gather":
      return { ...instr.attrs, slice_sizes: instr.attrs.slice_sizes.map(resize) };
    default:
      return instr.anyAttrs;
  }
}

/** A copy with other shapes, which need not verify. */
function remade(module: Module, retype: (array: ArrayShape) => ArrayShape, resize: (size: number) => number): Module {
  const change = (array: ArrayShape): ArrayShape => {
    const { type, dims, layout, dynamic } = retype(array);
    return arrayShape(type, dims.map(resize), layout, dynamic);
  };
  const graphs = new Map<Computation, Computation>();
  const callee = (original: Computation): Computation => graphs.get(original) ?? original;
  for (const original of module.computations) {
    const graph = new Computation(original.name);
    graph.executionThread = original.executionThread;
    const copies = new Map<Instruction, Instruction>();
    const copyOf = (instr: Instruction): Instruction => copies.get(instr) ?? instr;
    for (const instr of original.schedule()) {
      const shape = mapArrays(instr.shape, change);
      const operands = operandsOf(instr).map(copyOf);
      const copy = graph.clone(instr, { shape, operands, attrs: attrsFor(instr, shape, resize), callee });
      copies.set(instr, copy);
      for (const earlier of instr.controlPredecessors) graph.order(copyOf(earlier), copy);
    }
    graph.setRoot(copyOf(original.root));
    graphs.set(original, graph);
  }
  return module.withEntry(callee(module.entry));
}

export const retyped = (module: Module, from: ElementType, to: ElementType): Module =>
  remade(
    module,
    (array) => (array.type === from ? withType(array, to) : array),
    (size) => size,
  );

export const resized = (module: Module, from: number, to: number): Module =>
  remade(
    module,
    (array) => array,
    (size) => (size === from ? to : size),
  );
