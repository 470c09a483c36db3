import { isFloat, leastExponentOf, typeInfo, type ElementType } from "../../ir/element-type.js";
import { ensure } from "../../ir/error.js";
import {
  arrayLiteral,
  bytesOf,
  literalOf,
  scalarAt,
  setScalar,
  tupleLiteral,
  type ArrayLiteral,
} from "../../ir/literal.js";
import { at, product } from "../../ir/lists.js";
import { arrayShape, asArray, elementCount, elementsOf, printShape, type ArrayShape } from "../../ir/shape.js";
import { philox, randomWords, threefry, unitAt } from "../ciphers.js";
import { literalFromLanes, rounderOf } from "../lanes.js";
import { converted } from "../map-elements.js";
import { exponentOf } from "../scalar/real.js";
import { reshaped, slicedAlong, transposed } from "../strided.js";
import type { Kernels } from "./kernel.js";

function uniformFloats(words: Uint32Array, low: number, high: number, shape: ArrayShape): ArrayLiteral {
  const { mantissaBits } = typeInfo[shape.type];
  const values = new Float64Array(words.length / 2).map((_, i) => low + unitAt(words, i) * (high / 2 - low / 2) * 2);
  rounderOf(shape.type)?.(values.length, values);
  // Rounding may reach `high`, which the range leaves out; those draws take the float just below it.
  const exponent = Math.max(exponentOf(high > 0 ? high * (1 - 2 ** -53) : high), leastExponentOf(shape.type));
  const last = Math.max(low, high - 2 ** (exponent - mantissaBits));
  const inRange = values.map((value) => Math.min(value, last));
  return literalFromLanes(shape, inRange);
}

function uniformIntegers(words: Uint32Array, low: bigint, high: bigint, shape: ArrayShape): ArrayLiteral {
  const result = arrayLiteral(shape);
  const span = high > low ? high - low : 0n;
  new BigUint64Array(words.buffer).forEach((draw, i) => setScalar(result, i, low + ((draw * span) >> 64n)));
  return result;
}

/** Box and Muller's method. */
function normalFloats(words: Uint32Array, mean: number, deviation: number, shape: ArrayShape): ArrayLiteral {
  const values = new Float64Array(words.length / 2).map((_, i) => {
    const radius = Math.sqrt(-2 * Math.log((words[2 * i]! + 0.5) / 2 ** 32));
    return mean + deviation * radius * Math.cos((2 * Math.PI * words[2 * i + 1]!) / 2 ** 32);
  });
  return literalFromLanes(shape, values);
}

/** Encrypts `blocks` consecutive values of `counter`, whose words come lowest first, and advances it past them. */
function encryptCounters(cipher: typeof philox, key: Uint32Array, counter: Uint32Array, blocks: number): Uint32Array {
  const words = new Uint32Array(blocks * counter.length);
  for (let start = 0; start < words.length; start += counter.length) {
    words.set(counter, start);
    cipher(key[0]!, key[1]!, words, start);
    for (let w = 0; w < counter.length; w++) {
      counter[w]!++;
      if (counter[w] !== 0) break;
    }
  }
  return words;
}

/** XLA halves the first even dimension, or else the largest, and a block's two words become neighbours along it. */
function threefryWords(key: Uint32Array, counter: Uint32Array, sizes: readonly number[]): ArrayLiteral {
  const dims = sizes.length > 0 ? sizes : [1];
  const even = dims.findIndex((size) => size % 2 === 0);
  const axis = even >= 0 ? even : dims.indexOf(Math.max(...dims));
  const outer = product(dims.slice(0, axis));
  const half = Math.ceil(at(dims, axis) / 2);
  const inner = product(dims.slice(axis + 1));
  const words = encryptCounters(threefry, key, counter, outer * half * inner);
  const paired = transposed(arrayLiteral(arrayShape("u32", [outer, half, inner, 2]), words), [0, 1, 3, 2]);
  return reshaped(slicedAlong(reshaped(paired, [outer, 2 * half, inner]), 1, 0, at(dims, axis)), sizes);
}

function unsignedOf(bits: number): ElementType {
  if (bits === 16) return "u16";
  return bits === 8 ? "u8" : "u4";
}

/** Advances `state`, which holds the key and then the counter. */
function generateBits(algorithm: string, state: Uint32Array, shape: ArrayShape): ArrayLiteral {
  const count = elementCount(shape);
  const { bits, Storage } = typeInfo[shape.type];
  const key = state.subarray(0, 2);
  const wordCount = bits === 64 ? 2 * count : count;
  let words: ArrayLiteral["data"];
  if (algorithm === "rng_three_fry") {
    const counter = state.subarray(2, 4);
    words = bits === 64 ? encryptCounters(threefry, key, counter, count) : threefryWords(key, counter, shape.dims).data;
  } else {
    // A state with no room for the counter's upper half lends it the key.
    const counter = Uint32Array.of(...state.subarray(2, 4), ...(state.length >= 6 ? state.subarray(4, 6) : key));
    words = encryptCounters(philox, key, counter, Math.ceil(wordCount / 4)).slice(0, wordCount);
    state.set(counter.subarray(0, state.length >= 6 ? 4 : 2), 2);
  }
  if (bits >= 32) return arrayLiteral(shape, new Storage(words.buffer));
  const narrow = isFloat(shape.type) ? unsignedOf(bits) : shape.type;
  return arrayLiteral(shape, converted(arrayLiteral(arrayShape("u32", shape.dims), words), narrow).data);
}

export const randomKernels: Kernels<"rng" | "rng-bit-generator" | "rng-get-and-update-state"> = {
  rng([first, second], instr, { options, device, random }) {
    const shape = asArray(instr.shape);
    const a = scalarAt(first, 0);
    const b = scalarAt(second, 0);
    const count = elementCount(shape);
    const isNormal = instr.attrs.distribution === "rng_normal";
    // Each size and distribution has its own stream, so that reordering unlike draws changes none of them.
    const stream = 2 * count + Number(isNormal);
    const draw = random.draws.get(stream) ?? 0;
    random.draws.set(stream, draw + 1);
    const words = randomWords(options.seed ?? 0, [device.rngLabel, stream, draw], count);
    const floats = isNormal ? normalFloats : uniformFloats;
    if (isFloat(shape.type)) return floats(words, Number(a), Number(b), shape);
    return uniformIntegers(words, BigInt(a), BigInt(b) + (shape.type === "pred" ? 1n : 0n), shape);
  },

  "rng-bit-generator"([initial], { shape, attrs }) {
    const bitsShape = asArray(at(elementsOf(shape), shape.type === "tuple" ? 1 : 0));
    const bytes = bytesOf(initial).slice();
    ensure(
      bytes.length >= 16 && bytes.length % 8 === 0,
      () => `the state must be u64[2] or u64[3], not ${printShape(initial.shape)}`,
    );
    ensure(!["pred", "complex"].includes(typeInfo[bitsShape.type].kind), () => `cannot generate ${bitsShape.type}`);
    const bits = generateBits(attrs.algorithm, new Uint32Array(bytes.buffer), bitsShape);
    const state = arrayLiteral(initial.shape, new typeInfo[initial.shape.type].Storage(bytes.buffer));
    return shape.type === "tuple" ? tupleLiteral([state, bits]) : bits;
  },

  "rng-get-and-update-state"(_, { attrs }, { options, device, random }) {
    const [low = 0n, high = 0n] = new BigUint64Array(randomWords(options.seed ?? 0, [device.rngLabel], 2).buffer);
    const state = (high << 64n) + low + random.advance;
    random.advance = BigInt.asUintN(128, random.advance + attrs.delta);
    return literalOf("u64", [2], [state, state >> 64n]);
  },
};
