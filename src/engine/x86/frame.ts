// A function's stack frame: the code that makes it, and that reaches the values in it.
import { GENERAL_REGISTERS, type Life, SPARE_VECTORS } from "./allocate.js";
import { general, vector } from "./forms.js";
import {
  type Instruction,
  type Line,
  type Memory,
  type Operand,
  type Register,
  RAX,
  RBP,
  RDX,
  RSP,
  UNTRANSLATED,
  instruction,
  isMemory,
  isRegister,
  memory,
  register,
} from "./machine.js";

const ALIGNMENT = 64;
/** Native code runs on a stack of a megabyte. */
const LARGEST_FRAME = 2 ** 16;
const KEPT = [RBP, ...GENERAL_REGISTERS.map((number) => register("general", number))];

export class Frame {
  private readonly slots = new Map<Register, Memory>();
  private readonly bytes: number;
  private readonly spareVectors: readonly Register[];

  constructor(
    spilled: readonly Life[],
    outgoing: number,
    private readonly groups: number,
    vectorRegisters: number,
  ) {
    const first = Math.ceil((4 * outgoing) / ALIGNMENT) * ALIGNMENT;
    const slotBytes = 16 * groups;
    const busyUntil: number[] = [];
    for (const life of spilled.toSorted((a, b) => a.start - b.start)) {
      const free = busyUntil.findIndex((end) => end < life.start);
      const slot = free < 0 ? busyUntil.length : free;
      if (first + slot * slotBytes > LARGEST_FRAME) throw UNTRANSLATED;
      busyUntil[slot] = life.end;
      this.slots.set(life.register, memory(RSP, first + slot * slotBytes));
    }
    this.bytes = first + busyUntil.length * slotBytes;
    this.spareVectors = Array.from({ length: SPARE_VECTORS }, (_, i) => register("vector", vectorRegisters - 1 - i));
  }

  /** The whole function. */
  around(body: readonly Line[]): Line[] {
    const lines: Line[] = KEPT.map((kept) => instruction(general.push64, [kept]));
    lines.push(
      instruction(general.move64, [RBP, RSP]),
      instruction(general.lea64, [RSP, memory(RSP, -this.bytes)]),
      instruction(general.andNumber64, [RSP, -ALIGNMENT]),
    );
    for (const line of body) {
      if (line.kind === "label") lines.push(line);
      else this.addReachingSlots(line, lines);
    }
    lines.push(
      instruction(general.move64, [RSP, RBP]),
      ...KEPT.toReversed().map((kept) => instruction(general.pop64, [kept])),
      instruction(vector.zeroUpper, []),
      instruction(general.return, []),
    );
    return lines;
  }

  /** A slot may be the instruction's one operand in memory. Others go through spare registers. */
  private addReachingSlots(line: Instruction, lines: Line[]): void {
    const { form } = line;
    const first = line.operands[0];
    const second = line.operands[1];
    const isCopy = (form === vector.move || form === general.move) && isRegister(first) && isRegister(second);
    if (isCopy && first.number >= 0 && first.number === second.number) return;
    if (line.target?.number !== -1 && line.sources.every(({ number }) => number >= 0)) {
      lines.push(line);
      return;
    }
    const spares = { general: [RAX, RDX], vector: [...this.spareVectors] };
    const loaded = (value: Register): Register => {
      const slot = this.slots.get(value);
      if (!slot) return value;
      const spare = spares[value.bank].shift()!;
      lines.push(instruction(value.bank === "vector" ? vector.move : general.move, [spare, slot], this.groups));
      return spare;
    };
    const operands = line.operands.map((operand, i): Operand => {
      if (isMemory(operand))
        return { ...operand, base: loaded(operand.base), index: operand.index && loaded(operand.index) };
      if (!isRegister(operand)) return operand;
      if (form.layout[i] === "M") return this.slots.get(operand) ?? operand;
      if (i > 0 || form.access !== "write" || !this.slots.has(operand)) return loaded(operand);
      return operand.bank === "vector" ? this.spareVectors[0]! : RAX;
    });
    lines.push(instruction(form, operands, line.groups));
    const [written] = operands;
    const slot = isRegister(first) && form.access !== "read" ? this.slots.get(first) : undefined;
    if (slot && isRegister(written)) {
      lines.push(instruction(written.bank === "vector" ? vector.store : general.store, [slot, written], this.groups));
    }
  }
}
