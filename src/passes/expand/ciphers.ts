// Threefry and Philox as graphs, from Salmon et al., "Parallel random numbers: as easy as 1, 2, 3" (2011).
import { Builder, threefry2x32, type Instruction } from "../../toolkit/index.js";

/** Two arrays of u32, the less significant first. */
export type Pair = [Instruction, Instruction];

const splitWords = (b: Builder, x: Instruction): Pair => [
  b.convert(x, "u32"),
  b.convert(b.shiftRightLogical(x, 32), "u32"),
];

export const joinWords = (b: Builder, [low, high]: Pair): Instruction =>
  b.or(b.convert(low, "u64"), b.shiftLeft(b.convert(high, "u64"), 32));

/** Threefry of u64 counters under a u64 key. */
export const threefry = (b: Builder, key: Instruction, counters: Instruction): Pair =>
  threefry2x32(b, splitWords(b, key), splitWords(b, counters));

const PHILOX_MULTIPLIERS = [0xd2511f53, 0xcd9e8d57] as const;
const PHILOX_KEY_STEPS = [0x9e3779b9, 0xbb67ae85] as const;

/** Philox-4x32 with 10 rounds, of 128-bit counters in two u64 halves under a u64 key. */
export function philox(b: Builder, key: Instruction, low: Instruction, high: Instruction): [Pair, Pair] {
  const { add, mul, xor } = b;
  const wideProduct = (x: Instruction, factor: number): Pair => splitWords(b, mul(b.convert(x, "u64"), factor));
  let [k0, k1] = splitWords(b, key);
  let [x0, x1] = splitWords(b, low);
  let [x2, x3] = splitWords(b, high);
  for (let round = 0; round < 10; round++) {
    const [low0, high0] = wideProduct(x0, PHILOX_MULTIPLIERS[0]);
    const [low2, high2] = wideProduct(x2, PHILOX_MULTIPLIERS[1]);
    x0 = xor(xor(high2, x1), k0);
    x1 = low2;
    x2 = xor(xor(high0, x3), k1);
    x3 = low0;
    k0 = add(k0, PHILOX_KEY_STEPS[0]);
    k1 = add(k1, PHILOX_KEY_STEPS[1]);
  }
  return [
    [x0, x1],
    [x2, x3],
  ];
}
