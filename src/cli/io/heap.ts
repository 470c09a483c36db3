// Node aborts when its heap is full, and nothing can catch that. So a module that cannot fit is refused beforehand.
import { getHeapStatistics } from "node:v8";
import type { Format } from "../../formats/format.js";
import type { Part } from "../../formats/parts.js";
import { ensure } from "../../ir/error.js";

const MEGABYTE = 2 ** 20;
/** The least that reading, verifying and printing take. */
const BYTES_PER_INSTRUCTION: Readonly<Record<Format, number>> = { hlo: 1100, stablehlo: 1100, pb: 1100, pbtxt: 1300 };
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

function countOf(word: string, text: string): number {
  let count = 0;
  for (let at = text.indexOf(word); at >= 0; at = text.indexOf(word, at + word.length)) count++;
  return count;
}

const OPCODE_TAG = 0x12;
const SHAPE_TAG = 0x1a;
const LONGEST_OPCODE = 32;

/** An instruction on the wire has a short word as its second field, and then its shape. */
function countOpcodes(bytes: Uint8Array): number {
  let count = 0;
  for (let at = bytes.indexOf(OPCODE_TAG); at >= 0; at = bytes.indexOf(OPCODE_TAG, at + 1)) {
    const length = bytes[at + 1] ?? 0;
    const isWord = length <= LONGEST_OPCODE && /[a-z]/.test(String.fromCharCode(bytes[at + 2] ?? 0));
    if (isWord && bytes[at + 2 + length] === SHAPE_TAG) count++;
  }
  return count;
}

/** A text lies on the heap, and bytes do not. */
function heapFor(part: Part): number {
  if ("bytes" in part) return part.format === "pb" ? countOpcodes(part.bytes) * BYTES_PER_INSTRUCTION.pb : 0;
  const sign = { hlo: " = ", stablehlo: "hlo.", pbtxt: "opcode:" }[part.format];
  return part.text.length + countOf(sign, part.text) * BYTES_PER_INSTRUCTION[part.format];
}

export function ensureHeapFor(part: Part, name: string): void {
  const needed = heapFor(part);
  const available = oldGenerationLimit() - RESERVED;
  const megabytes = (bytes: number): number => Math.ceil(bytes / MEGABYTE);
  ensure(
    needed <= available,
    () =>
      `${name} needs about ${megabytes(needed)} MB, and Node's heap is limited to ${megabytes(available)} MB; ` +
      `NODE_OPTIONS=--max-old-space-size=${megabytes(4 * needed)} raises it`,
  );
}
