import type { Storage } from "../ir/element-type.js";
import { ensure } from "../ir/error.js";
import type { Instruction } from "../ir/instruction.js";
import { arraysOf, type Literal } from "../ir/literal.js";
import type { Opcode } from "../ir/ops/index.js";
import { byteSize } from "../ir/shape.js";

/** The data-moving ops whose result shares its operand's storage. */
const SHARES_STORAGE: ReadonlySet<Opcode> = new Set<Opcode>(["copy", "reshape"]);
/** The type-agnostic ops that make a new array. */
const MAKES_STORAGE: ReadonlySet<Opcode> = new Set<Opcode>([
  "convert",
  "stochastic-convert",
  "bitcast-convert",
  "rng-bit-generator",
  "custom-call",
  "recv",
]);

function allocates(instr: Instruction): boolean {
  if (instr.opcode === "constant") return !instr.attrs.literal;
  return instr.hasTrait("type-agnostic") ? MAKES_STORAGE.has(instr.opcode) : !SHARES_STORAGE.has(instr.opcode);
}

/** Counts the bytes of live arrays, each once however many values share it. */
export class MemoryMeter {
  readonly #holders = new Map<Storage, number>();
  #live = 0;

  constructor(readonly limit: number) {}

  /** Fails if the result of a kernel would not fit. */
  ensureRoomFor(instr: Instruction): void {
    const needed = allocates(instr) ? byteSize(instr.shape) : 0;
    ensure(
      this.#live + needed <= this.limit,
      () => `needs ${needed} bytes while ${this.#live} are in use, which is over the memory limit of ${this.limit}`,
    );
  }

  /** Notes that one more holder, or one fewer, has the value. */
  count(value: Literal, change: 1 | -1): void {
    for (const { data } of arraysOf(value)) {
      const holders = (this.#holders.get(data) ?? 0) + change;
      if (holders === Math.max(change, 0)) this.#live += change * data.byteLength;
      if (holders > 0) this.#holders.set(data, holders);
      else this.#holders.delete(data);
    }
  }
}
