// Seeded values for any shape.
import {
  componentType,
  integerRange,
  isFloat,
  partsOf,
  leastExponentOf,
  typeInfo,
  type ElementType,
} from "../ir/element-type.js";
import { arrayLiteral, setScalar, zeroLiteral, type ArrayLiteral, type Literal, type Scalar } from "../ir/literal.js";
import { at } from "../ir/lists.js";
import { literalOfTree, ShapeTree } from "../ir/shape-tree.js";
import { arrayShape, elementCount, isArray, UNBOUNDED, type ArrayShape, type Shape } from "../ir/shape.js";
import { randomWords, unitAt } from "./ciphers.js";
import { store, widthOf, type Lanes } from "./lanes.js";

/** Integers are drawn from below this, so that they make sense as indices, sizes and trip counts. */
const INTEGER_LIMIT = 8;
/** The size given to a dimension with no bound. */
const UNBOUNDED_SIZE = 3;

export function awkwardValues(type: ElementType): Scalar[] {
  if (!isFloat(type)) {
    const [min, max] = integerRange(type);
    return [min, max, min + 1n, max - 1n, 0n, 1n, -1n, BigInt(typeInfo[type].bits)];
  }
  const { mantissaBits, format } = typeInfo[type];
  const bias = 1 - leastExponentOf(type);
  const largest = format?.decode(format.largestFiniteCode) ?? (2 - 2 ** -mantissaBits) * 2 ** bias;
  const magnitudes = [0, 1, Infinity, largest, 2 ** (1 - bias), 2 ** (1 - bias - mantissaBits)];
  return [NaN, NaN, ...magnitudes, ...magnitudes.map((magnitude) => -magnitude)];
}

/** Values that are drawn at a time. */
const BLOCK = 2 ** 16;

/** Fills the lanes of `count` real values. */
function drawLanes(type: ElementType, words: Uint32Array, count: number, lanes: Lanes): void {
  if (isFloat(type)) {
    const low = type === "f8e8m0fnu" ? 2 ** -4 : -1;
    for (let i = 0; i < count; i++) lanes[i] = low + unitAt(words, i) * (1 - low);
    return;
  }
  const limit = Math.min(INTEGER_LIMIT, Number(integerRange(type)[1]) + 1);
  const width = widthOf(type);
  for (let i = 0; i < count; i++) lanes[i * width] = ((words[2 * i + 1]! >>> 16) * limit) >>> 16;
}

function randomArray(shape: ArrayShape, seed: number, labels: readonly number[], awkwardShare: number): ArrayLiteral {
  const type = componentType(shape.type);
  const total = elementCount(shape) * partsOf(shape.type);
  const reals = arrayLiteral(arrayShape(type, [total]));
  const lanes = new Float64Array(Math.min(total, BLOCK) * widthOf(type));
  const awkward = awkwardShare > 0 ? awkwardValues(type) : undefined;
  for (let start = 0; start < total; start += BLOCK) {
    const count = Math.min(BLOCK, total - start);
    const words = randomWords(seed, labels, count, start);
    drawLanes(type, words, count, lanes);
    store(lanes, count, reals, start);
    if (!awkward) continue;
    for (let i = 0; i < count; i++) {
      const word = words[2 * i]!;
      if ((word & 0xff) < awkwardShare * 256) setScalar(reals, start + i, at(awkward, (word >>> 8) % awkward.length));
    }
  }
  return arrayLiteral(shape, reals.data);
}

/** Floats in [-1, 1] and small integers, of which `awkwardShare` are replaced by their type's edge cases. */
export function randomLiteral(shape: Shape, seed: number, stream: number, awkwardShare = 0): Literal {
  let leaf = 0;
  function draw(part: Shape): Literal {
    if (!isArray(part)) return zeroLiteral(part);
    const dims = part.dims.map((size) => (size === UNBOUNDED ? UNBOUNDED_SIZE : size));
    return randomArray(part.dynamic ? arrayShape(part.type, dims) : part, seed, [-1, stream, leaf++], awkwardShare);
  }
  return literalOfTree(ShapeTree.of(shape, draw));
}
