// Node aborts when its heap is full, and nothing can catch that. So a module that cannot fit is refused beforehand.
import { getHeapStatistics } from "node:v8";
import { ensure } from "../../ir/error.js";

const MEGABYTE = 2 ** 20;
/** The least that reading, verifying and printing take. */
const BYTES_PER_INSTRUCTION = 1100;
/** What our own code takes. */
const RESERVED = 12 * MEGABYTE;
/** It varies with the version of Node and with the machine's memory, and V8 does not tell it. */
const LARGEST_YOUNG_GENERATION = 192 * MEGABYTE;

/** V8's limit also counts the young generation, which holds nothing for long. */
function oldGenerationLimit(): number {
  const flags = [process.env.NODE_OPTIONS, ...process.execArgv].join(" ");
  const given = Number([...flags.matchAll(/--max[-_]old[-_]space[-_]size=(\d+)/g)].at(-1)?.[1] ?? 0);
  const limit = getHeapStatistics().heap_size_limit;
  return given > 0 ? Math.min(given * MEGABYTE, limit) : limit - Math.min(LARGEST_YOUNG_GENERATION, limit / 2);
}

export function ensureHeapFor(text: string, name: string): void {
  let instructions = 0;
  for (let at = text.indexOf(" = "); at >= 0; at = text.indexOf(" = ", at + 3)) instructions++;
  const needed = text.length + instructions * BYTES_PER_INSTRUCTION;
  const available = oldGenerationLimit() - RESERVED;
  const megabytes = (bytes: number): number => Math.ceil(bytes / MEGABYTE);
  ensure(
    needed <= available,
    () =>
      `${name} needs about ${megabytes(needed)} MB, and Node's heap is limited to ${megabytes(available)} MB; ` +
      `NODE_OPTIONS=--max-old-space-size=${megabytes(4 * needed)} raises it`,
  );
}
