// Node aborts when its heap is full, and nothing can catch that. So a module that cannot fit is refused beforehand.
import { getHeapStatistics } from "node:v8";
import { ensure } from "../../ir/error.js";

const MEGABYTE = 2 ** 20;
/** The least that reading, verifying and printing take. */
const BYTES_PER_INSTRUCTION = 1100;
/** V8's young generation, which counts toward the limit but holds nothing for long, and our own code. */
const RESERVED = 60 * MEGABYTE;

export function ensureHeapFor(text: string, name: string): void {
  let instructions = 0;
  for (let at = text.indexOf(" = "); at >= 0; at = text.indexOf(" = ", at + 3)) instructions++;
  const needed = text.length + instructions * BYTES_PER_INSTRUCTION;
  const available = getHeapStatistics().heap_size_limit - RESERVED;
  const megabytes = (bytes: number): number => Math.ceil(bytes / MEGABYTE);
  ensure(
    needed <= available,
    () =>
      `${name} needs about ${megabytes(needed)} MB, and Node's heap is limited to ${megabytes(available)} MB; ` +
      `NODE_OPTIONS=--max-old-space-size=${megabytes(4 * needed)} raises it`,
  );
}
