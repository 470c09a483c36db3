// The counter-based generators of Salmon et al., "Parallel random numbers: as easy as 1, 2, 3".

const rotated = (word: number, bits: number): number => (word << bits) | (word >>> (32 - bits));

/** Threefry-2x32 with 20 rounds. Encrypts the two words at `at` in place. */
export function threefry(key0: number, key1: number, words: Uint32Array, at: number): void {
  let first = key0 | 0;
  let second = key1 | 0;
  let third = key0 ^ key1 ^ 0x1bd11bda;
  let x = (words[at]! + first) | 0;
  let y = (words[at + 1]! + second) | 0;
  // Rounds are written out, since a table of rotations is several times slower.
  for (let group = 1; group <= 5; group++) {
    if (group & 1) {
      x = (x + y) | 0;
      y = rotated(y, 13) ^ x;
      x = (x + y) | 0;
      y = rotated(y, 15) ^ x;
      x = (x + y) | 0;
      y = rotated(y, 26) ^ x;
      x = (x + y) | 0;
      y = rotated(y, 6) ^ x;
    } else {
      x = (x + y) | 0;
      y = rotated(y, 17) ^ x;
      x = (x + y) | 0;
      y = rotated(y, 29) ^ x;
      x = (x + y) | 0;
      y = rotated(y, 16) ^ x;
      x = (x + y) | 0;
      y = rotated(y, 24) ^ x;
    }
    const used = first;
    first = second;
    second = third;
    third = used;
    x = (x + first) | 0;
    y = (y + second + group) | 0;
  }
  words[at] = x;
  words[at + 1] = y;
}

/** The upper word of the product of two unsigned words. */
const multiplyHigh = (a: number, b: number): number =>
  Math.floor(((a >>> 16) * b + Math.floor(((a & 0xffff) * b) / 2 ** 16)) / 2 ** 16);

/** Philox-4x32 with 10 rounds. Encrypts the four words at `at` in place. */
export function philox(key0: number, key1: number, words: Uint32Array, at: number): void {
  for (let round = 0; round < 10; round++) {
    const first = words[at]!;
    const third = words[at + 2]!;
    words[at] = multiplyHigh(0xcd9e8d57, third) ^ words[at + 1]! ^ (key0 + round * 0x9e3779b9);
    words[at + 1] = Math.imul(0xcd9e8d57, third);
    words[at + 2] = multiplyHigh(0xd2511f53, first) ^ words[at + 3]! ^ (key1 + round * 0xbb67ae85);
    words[at + 3] = Math.imul(0xd2511f53, first);
  }
}

/** Two random words for each of `count` elements from `start`. The seed and the labels choose among independent streams. */
export function randomWords(seed: number, labels: readonly number[], count: number, start = 0): Uint32Array {
  const key = Uint32Array.of(seed, seed / 2 ** 32);
  for (const label of labels) threefry(label, label / 2 ** 32, key, 0);
  const [key0 = 0, key1 = 0] = new Int32Array(key.buffer);
  const words = new Uint32Array(2 * count);
  for (let i = 0; i < count; i++) {
    words[2 * i] = start + i;
    threefry(key0, key1, words, 2 * i);
  }
  return words;
}

/** Element `i` of `randomWords` as a double in [0, 1). */
export const unitAt = (words: Uint32Array, i: number): number =>
  (words[2 * i]! + (words[2 * i + 1]! >>> 11) * 2 ** 32) / 2 ** 53;
