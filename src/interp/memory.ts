import { freshResultOf } from "../ir/async.js";
import type { Storage } from "../ir/element-type.js";
import { ensure } from "../ir/error.js";
import { isElided, type Instruction } from "../ir/instruction.js";
import { arraysOf, type Literal } from "../ir/literal.js";
import { byteSize } from "../ir/shape.js";

/** The bytes of new storage in its result. Arrays are row-major, so a reshape shares its operand's. */
function bytesAllocatedBy(instr: Instruction): number {
  const shares = instr.hasTrait("view") || instr.hasTrait("identity") || instr.opcode === "reshape";
  return shares || (instr.hasTrait("resident") && !isElided(instr)) ? 0 : byteSize(freshResultOf(instr));
}

/** Counts the bytes of live arrays, each once however many values share it. */
export class MemoryMeter {
  readonly #holders = new Map<Storage, number>();
  #live = 0;

  constructor(readonly limit: number) {}

  /** Fails if the result of a kernel would not fit. */
  ensureRoomFor(instr: Instruction): void {
    const needed = bytesAllocatedBy(instr);
    ensure(
      this.#live + needed <= this.limit,
      () => `needs ${needed} bytes while ${this.#live} are in use, which is over the memory limit of ${this.limit}`,
      "memory-limit",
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
