// The numbers that rules look for, and those at which they go wrong.
import { awkwardValues } from "../../interp/random-literal.js";
import {
  byteWidth,
  componentType,
  ELEMENT_TYPES,
  isFloat,
  partsOf,
  typeInfo,
  type ElementType,
} from "../../ir/element-type.js";
import { product, range } from "../../ir/lists.js";
import { arrayLiteral, bytesOf, literalOf, type ArrayLiteral, type Scalar } from "../../ir/literal.js";
import { arrayShape } from "../../ir/shape.js";
import { Dice } from "./dice.js";

const USUAL_TYPES: readonly ElementType[] = ["f32", "f32", "f32", "s32", "s32", "pred", "u8", "s8", "bf16", "u32"];

/** Every element type, and the usual ones more often. */
export const ANY_TYPES = [...ELEMENT_TYPES, ...USUAL_TYPES, ...USUAL_TYPES, ...USUAL_TYPES];

const WHOLE = [0, 0, 0, 0, 1, 1, 1, -1, -1, 2, 2, -2, 3, 4, 5, 7, 8, -3];
const FRACTIONS = [-0, -0, 0.5, 0.5, -0.5, 0.25, 1.5, 0.1];

function realValue(dice: Dice, type: ElementType, extremeShare: number): Scalar {
  if (type === "pred") return dice.between(0, 1);
  if (!dice.chance(extremeShare)) return dice.oneOf(isFloat(type) && dice.chance(0.3) ? FRACTIONS : WHOLE);
  if (dice.chance(0.7)) return dice.oneOf(awkwardValues(type));
  const power = 1n << BigInt(dice.between(1, typeInfo[type].bits - 1));
  return dice.oneOf([power, power, power - 1n, power + 1n, -power]);
}

/** The entries of one element. A complex number is most often real. */
export function tellingElement(dice: Dice, type: ElementType, extremeShare: number): Scalar[] {
  const draw = (): Scalar => realValue(dice, componentType(type), extremeShare);
  return partsOf(type) === 1 ? [draw()] : [draw(), dice.chance(0.7) ? 0 : draw()];
}

/** An array that is mixed, uniform, uniform but for one element, or counts from 0. */
export function tellingArray(
  dice: Dice,
  type: ElementType,
  dims: readonly number[],
  extremeShare: number,
): ArrayLiteral {
  const count = product(dims);
  const own = new Dice(dice.word());
  const draw = (): Scalar[] => tellingElement(own, type, extremeShare);
  const common = tellingElement(dice, type, extremeShare);
  const oddOne = dice.oneOf([0, count - 1, dice.between(0, count - 1)]);
  const counted = (i: number): Scalar[] => [i, 0].slice(0, partsOf(type));
  const elementAt = dice.oneOf<(i: number) => Scalar[]>([
    draw,
    draw,
    draw,
    () => common,
    (i) => (i === oddOne ? draw() : common),
    counted,
    (i) => (i === oddOne ? draw() : counted(i)),
  ]);
  return literalOf(type, dims, range(count).flatMap(count === 1 ? () => common : elementAt));
}

/** The elements at these row-major offsets, bit for bit, as an array of `dims`. */
export function elementsAt(
  array: ArrayLiteral,
  dims: readonly number[],
  offsetOf: (i: number) => number,
): ArrayLiteral {
  const result = arrayLiteral(arrayShape(array.shape.type, dims));
  const width = byteWidth(array.shape.type);
  const from = bytesOf(array);
  const to = bytesOf(result);
  for (let i = 0, count = product(dims); i < count; i++) {
    const start = offsetOf(i) * width;
    for (let byte = 0; byte < width; byte++) to[i * width + byte] = from[start + byte] ?? 0;
  }
  return result;
}
