import {
  anyOp,
  arrayShape,
  arraysIn,
  asArray,
  at,
  defineExpander,
  mapArrays,
  minorToMajor,
  omit,
  range,
  sameList,
  type ArrayShape,
  type Builder,
  type Instruction,
  type Shape,
} from "../../toolkit/index.js";
import { canReform } from "./forms.js";

type Reduce = Instruction<"reduce">;

export const reduceDecomposer = defineExpander({
  name: "reduce-decomposer",
  summary: "Leave it to copies to change layouts, so that each reduce keeps that of its first input.",
  pattern: anyOp("reduce").where((reduce) => changesLayout(reduce) && canReform(reduce)),
  emits: ["reduce", "copy"],
  expand: ({ root }, b) => decompose(b, root),
});

const orderOf = (shape: Shape): readonly number[] => minorToMajor(asArray(shape));
const hasOrder = (shape: Shape, order: readonly number[]): boolean => sameList(orderOf(shape), order);
const inOrder = ({ type, dims }: ArrayShape, order: readonly number[]): ArrayShape =>
  arrayShape(type, dims, { minorToMajor: order });

/** The first input's layout, and what is left of it without the reduced dimensions. */
function naturalOrders({ operands, attrs }: Reduce): [input: readonly number[], result: readonly number[]] {
  const order = orderOf(at(operands, 0).shape);
  const kept = omit(range(order.length), attrs.dimensions);
  return [order, order.map((d) => kept.indexOf(d)).filter((d) => d >= 0)];
}

function changesLayout(reduce: Reduce): boolean {
  const [ofInput, ofResult] = naturalOrders(reduce);
  const inputs = reduce.operands.slice(0, reduce.operands.length / 2);
  return (
    inputs.some(({ shape }) => !hasOrder(shape, ofInput)) ||
    arraysIn(reduce.shape).some((shape) => !hasOrder(shape, ofResult))
  );
}

function decompose(b: Builder, reduce: Reduce): Instruction | Instruction[] {
  const [ofInput, ofResult] = naturalOrders(reduce);
  const results = arraysIn(reduce.shape);
  const operands = reduce.operands.map((x, i) =>
    i >= results.length || hasOrder(x.shape, ofInput) ? x : b.emit("copy", [x], {}, inOrder(asArray(x.shape), ofInput)),
  );
  if (results.every((shape) => hasOrder(shape, ofResult))) return b.graph.clone(reduce, { operands });
  const natural = b.graph.clone(reduce, {
    operands,
    shape: mapArrays(reduce.shape, (each) => inOrder(each, ofResult)),
  });
  return results.map((shape, i) =>
    b.emit("copy", [natural.shape.type === "tuple" ? b.getTupleElement(natural, i) : natural], {}, shape),
  );
}
