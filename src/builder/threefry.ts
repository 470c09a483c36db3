// From Salmon et al., "Parallel random numbers: as easy as 1, 2, 3" (2011).
import type { Instruction } from "../ir/instruction.js";
import { at } from "../ir/lists.js";
import type { Builder } from "./builder.js";

const PARITY = 0x1bd11bda;
const ROTATIONS = [
  [13, 15, 26, 6],
  [17, 29, 16, 24],
];

/** The Threefry-2x32 cipher with 20 rounds. The key, the counter and the result are each two arrays of u32. */
export function threefry2x32(
  b: Builder,
  [k0, k1]: readonly [Instruction, Instruction],
  counter: readonly [Instruction, Instruction],
): [Instruction, Instruction] {
  const { add, or, xor, shiftLeft, shiftRightLogical } = b;
  const keys = [k0, k1, xor(xor(k0, k1), PARITY)];
  let x = add(counter[0], k0);
  let y = add(counter[1], k1);
  for (let injection = 1; injection <= 5; injection++) {
    for (const distance of at(ROTATIONS, (injection - 1) % 2)) {
      x = add(x, y);
      y = xor(x, or(shiftLeft(y, distance), shiftRightLogical(y, 32 - distance)));
    }
    x = add(x, at(keys, injection % 3));
    y = add(y, add(at(keys, (injection + 1) % 3), injection));
  }
  return [x, y];
}
