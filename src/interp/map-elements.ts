// Applies lane operations to whole arrays.
import { isFloat, type ElementType } from "../ir/element-type.js";
import { arrayLiteral, type ArrayLiteral, type Literal } from "../ir/literal.js";
import { elementCount, isArray, tupleShape, withType, type ArrayShape, type Shape } from "../ir/shape.js";
import { load, repeatFirst, store, widthOf, type LaneOp, type Lanes } from "./lanes.js";
import { conversion } from "./scalar/conversions.js";

/** Elements decoded at a time: few enough to stay in the cache. */
const BLOCK = 1024;
const block = (): Lanes => new Float64Array(2 * BLOCK);
const [out, x, y, z] = [block(), block(), block(), block()];
const inputs = [x, y, z];

/** A scalar operand stands for every element. */
export function mapElements(operation: LaneOp, operands: readonly ArrayLiteral[], shape: ArrayShape): ArrayLiteral {
  const result = arrayLiteral(shape);
  const total = elementCount(shape);
  for (let start = 0; start < total; start += BLOCK) {
    const count = Math.min(BLOCK, total - start);
    for (let i = 0; i < operands.length; i++) {
      const operand = operands[i]!;
      if (operand.shape.dims.length > 0) load(operand, start, count, inputs[i]!);
      else if (start === 0) {
        load(operand, 0, 1, inputs[i]!);
        repeatFirst(widthOf(operand.shape.type), inputs[i]!, count);
      }
    }
    operation(count, out, x, operands.length > 1 ? y : x, z);
    store(out, count, result, start);
  }
  return result;
}

export const converted = (array: ArrayLiteral, type: ElementType): ArrayLiteral =>
  array.shape.type === type
    ? array
    : mapElements(conversion(array.shape.type, type), [array], withType(array.shape, type));

/** One float type may stand for another in a module; this rounds a value to the precisions that `shape` declares. */
export function inPrecisionOf(shape: Shape, value: Literal): Literal {
  if (value.shape === shape) return value;
  if (value.kind === "array") {
    return shape.type !== value.shape.type && isArray(shape) && isFloat(shape.type)
      ? converted(value, shape.type)
      : value;
  }
  if (value.kind !== "tuple" || shape.type !== "tuple") return value;
  let elements: Literal[] | undefined;
  for (let i = 0; i < value.elements.length; i++) {
    const element = value.elements[i]!;
    const rounded = inPrecisionOf(shape.elements[i] ?? element.shape, element);
    if (rounded !== element) (elements ??= [...value.elements])[i] = rounded;
  }
  return elements ? { kind: "tuple", shape: tupleShape(elements.map((element) => element.shape)), elements } : value;
}
