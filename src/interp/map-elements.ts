// Applies lane operations to whole arrays.
import { isComplex, isFloat, type ElementType } from "../ir/element-type.js";
import { arrayLiteral, type ArrayLiteral, type Literal } from "../ir/literal.js";
import { elementCount, isArray, tupleShape, withType, type ArrayShape, type Shape } from "../ir/shape.js";
import { load, repeatFirst, store, widthOf, type Floats, type LaneOp, type Lanes } from "./lanes.js";
import { conversion } from "./scalar/conversions.js";

/** Elements decoded at a time: few enough to stay in the cache. */
const BLOCK = 1024;
const block = (): Lanes => new Float64Array(2 * BLOCK);
const outBlock = block();
const xBlock = block();
const yBlock = block();
const zBlock = block();

/** Part of an array's own storage, if it can be computed on as it is. */
function inPlace({ shape, data }: ArrayLiteral, start: number, count: number): Floats | undefined {
  if (!(data instanceof Float32Array || data instanceof Float64Array)) return undefined;
  const width = widthOf(shape.type);
  if (data.length < (start + count) * width) return undefined;
  return start === 0 ? data : data.subarray(start * width);
}

function read(operand: ArrayLiteral, start: number, count: number, lanes: Lanes): Floats {
  const own = inPlace(operand, start, count);
  if (own) return own;
  if (operand.shape.dims.length > 0) {
    load(operand, start, count, lanes);
  } else {
    load(operand, 0, 1, lanes);
    repeatFirst(widthOf(operand.shape.type), lanes, count);
  }
  return lanes;
}

/** A scalar operand stands for every element. */
export function mapElements(operation: LaneOp, operands: readonly ArrayLiteral[], shape: ArrayShape): ArrayLiteral {
  const result = arrayLiteral(shape);
  const total = elementCount(shape);
  for (let start = 0; start < total; start += BLOCK) {
    const count = Math.min(BLOCK, total - start);
    const x = read(operands[0]!, start, count, xBlock);
    const y = operands[1] ? read(operands[1], start, count, yBlock) : x;
    const z = operands[2] ? read(operands[2], start, count, zBlock) : x;
    const out = inPlace(result, start, count);
    operation(count, out ?? outBlock, x, y, z);
    if (!out) store(outBlock, count, result, start);
  }
  return result;
}

export const converted = (array: ArrayLiteral, type: ElementType): ArrayLiteral =>
  array.shape.type === type
    ? array
    : mapElements(conversion(array.shape.type, type), [array], withType(array.shape, type));

export const inDoubles = (array: ArrayLiteral): ArrayLiteral =>
  converted(array, isComplex(array.shape.type) ? "c128" : "f64");

/** One float type may stand for another in a module; this rounds a value to the precisions that `shape` declares. */
export function inPrecisionOf(shape: Shape, value: Literal): Literal {
  if (value.shape === shape) return value;
  if (value.kind === "array") {
    const isOtherFloat = shape.type !== value.shape.type && isArray(shape) && isFloat(shape.type);
    return isOtherFloat ? converted(value, shape.type) : value;
  }
  if (value.kind !== "tuple" || shape.type !== "tuple") return value;
  let elements: Literal[] | undefined;
  for (let i = 0; i < value.elements.length; i++) {
    const element = value.elements[i]!;
    const rounded = inPrecisionOf(shape.elements[i] ?? element.shape, element);
    if (rounded === element) continue;
    elements ??= [...value.elements];
    elements[i] = rounded;
  }
  return elements ? { kind: "tuple", shape: tupleShape(elements.map((element) => element.shape)), elements } : value;
}
