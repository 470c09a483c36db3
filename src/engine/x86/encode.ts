// Instructions as bytes.
import { remembered } from "../../ir/remembered.js";
import {
  type Constant,
  type Instruction,
  type Label,
  type Line,
  type Memory,
  type Operand,
  isConstant,
  isLabel,
  isMemory,
  isRegister,
} from "./machine.js";

const TRAP = 0xcc;
const CACHE_LINE = 64;

const bit = (number: number, position: number): number => (number >> position) & 1;
const numberOf = (operand: Operand | undefined): number => (isRegister(operand) ? operand.number : 0);

/** The operands of an instruction by the fields that they go in. */
interface Fields {
  readonly reg: number;
  readonly vvvv: number;
  readonly rm: Operand | undefined;
  /** The bits that extend the index and the base of `rm`. */
  readonly x: number;
  readonly b: number;
}

function fieldsOf({ form, operands }: Instruction): Fields {
  const at = (role: string): Operand | undefined => operands[form.layout.indexOf(role)];
  const rm = at("M") ?? at("m");
  const x = isMemory(rm) ? bit(numberOf(rm.index), 3) : bit(numberOf(rm), 4);
  const b = bit(numberOf(isMemory(rm) ? rm.base : rm), 3);
  return { reg: form.digit ?? numberOf(at("R")), vvvv: numberOf(at("V")), rm, x, b };
}

function prefixOf({ form, groups }: Instruction, { reg, vvvv, x, b }: Fields): number[] {
  const { map = 0, prefix = 0, w = 0 } = form;
  const extensions = (bit(reg, 3) << 2) | (x << 1) | b;
  if (form.scheme === "legacy") {
    const rex = w || extensions ? [0x40 | (w << 3) | extensions] : [];
    return map === 0 ? rex : [...rex, 0x0f];
  }
  // VEX and EVEX hold their register bits inverted.
  const inverted = (~extensions & 7) << 5;
  const source = ((~vvvv & 15) << 3) | prefix;
  if (groups === 4) {
    const first = inverted | (bit(~reg, 4) << 4) | map;
    return [0x62, first, (form.evexW! << 7) | source | 4, 0x40 | (bit(~vvvv, 4) << 3)];
  }
  const last = source | ((groups - 1) << 2);
  return map === 1 && !w && !x && !b ? [0xc5, (inverted & 0x80) | last] : [0xc4, inverted | map, (w << 7) | last];
}

/** Code and its constants. It refers to itself only by distances, so it may be put anywhere. */
export class MachineCode {
  readonly bytes: number[] = [];
  private readonly constants = new Map<string, number>();

  /** Returns the offset of the first line. */
  add(lines: readonly Line[]): number {
    const places = new Map<Constant, number>();
    for (const line of lines) {
      const constant = line.kind === "instruction" ? line.operands.find(isConstant) : undefined;
      if (constant) remembered(places, constant, () => this.placeOf(constant));
    }
    const start = this.align(CACHE_LINE);
    const jumps: [end: number, target: Label][] = [];
    for (const line of lines) {
      if (line.kind === "label") {
        line.offset = this.bytes.length;
        continue;
      }
      this.instruction(line, places);
      const last = line.operands.at(-1);
      if (isLabel(last)) jumps.push([this.bytes.length, last]);
    }
    for (const [end, { offset }] of jumps) this.write32(end - 4, offset - end);
    return start;
  }

  private placeOf({ bytes }: Constant): number {
    return remembered(this.constants, bytes.join(), () => {
      const offset = this.align(bytes.length);
      this.bytes.push(...bytes);
      return offset;
    });
  }

  private align(multiple: number): number {
    while (this.bytes.length % multiple !== 0) this.bytes.push(TRAP);
    return this.bytes.length;
  }

  private instruction(line: Instruction, places: ReadonlyMap<Constant, number>): void {
    const { bytes } = this;
    const { form, operands, groups } = line;
    const fields = fieldsOf(line);
    const { rm } = fields;
    const reg = (fields.reg & 7) << 3;
    for (const byte of prefixOf(line, fields)) bytes.push(byte);
    bytes.push(form.opcode);
    if (isRegister(rm)) bytes.push(0xc0 | reg | (rm.number & 7));
    if (isMemory(rm)) this.address(reg, rm, groups);
    if (isConstant(rm) || isLabel(rm)) bytes.push(reg | 5, 0, 0, 0, 0);
    const afterAddress = bytes.length;
    const last = operands.at(-1);
    if (form.layout.endsWith("X")) bytes.push(numberOf(last) << 4);
    if (form.layout.endsWith("J")) bytes.push(0, 0, 0, 0);
    if (typeof last === "number" && form.layout.endsWith("b")) bytes.push(last);
    if (typeof last === "number" && form.layout.endsWith("d")) this.write32(bytes.length, last);
    if (isConstant(rm)) this.write32(afterAddress - 4, places.get(rm)! - bytes.length);
  }

  private address(reg: number, { base, index, scale, offset }: Memory, groups: number): void {
    const { bytes } = this;
    const low = base.number & 7;
    // EVEX scales a short displacement by the operand's size. Without a displacement, rbp and r13 mean something else.
    const isShort = offset >= -128 && offset < 128 && groups < 4;
    const displaced = isShort ? 0x40 : 0x80;
    const mode = offset === 0 && low !== 5 ? 0 : displaced;
    if (index) bytes.push(mode | reg | 4, (Math.log2(scale) << 6) | ((index.number & 7) << 3) | low);
    else if (low === 4) bytes.push(mode | reg | 4, 0x24);
    else bytes.push(mode | reg | low);
    if (mode === 0x40) bytes.push(offset & 0xff);
    if (mode === 0x80) this.write32(bytes.length, offset);
  }

  private write32(at: number, value: number): void {
    for (let i = 0; i < 4; i++) this.bytes[at + i] = (value >> (8 * i)) & 0xff;
  }
}
