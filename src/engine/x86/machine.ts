// x86-64 instructions as data.
import { bytesOf } from "../wasm/encoding.js";

/** Thrown to leave a function to WebAssembly. */
export const UNTRANSLATED = new Error("this has no translation to x86");

export type Bank = "general" | "vector";

export interface Register {
  readonly kind: "register";
  readonly bank: Bank;
  /** The processor's number for it, or -1 until it is given one. */
  number: number;
  /** Whether it stands for a local that is set more than once. */
  readonly isVariable: boolean;
}

export interface Memory {
  readonly kind: "memory";
  readonly base: Register;
  readonly index: Register | undefined;
  readonly scale: number;
  readonly offset: number;
}

/** Bytes that lie beside the code. */
export interface Constant {
  readonly kind: "constant";
  readonly bytes: readonly number[];
}

/** A place in the code. */
export interface Label {
  readonly kind: "label";
  offset: number;
}

export type Operand = Register | Memory | Constant | Label | number;

export interface Form {
  /** The mnemonic. */
  readonly name: string;
  /**
   * Where each operand goes, in Intel's order. R is ModRM's `reg`, M its `r/m` and m the same where memory is not
   * allowed; V is `vvvv`; b and d are immediates of 8 and 32 bits, X a register in an immediate, and J a label.
   */
  readonly layout: string;
  /** What it does with its first operand. It reads the others. */
  readonly access: "write" | "modify" | "read";
  readonly scheme: "legacy" | "vex";
  readonly opcode: number;
  /** 1 to 3 for the escapes 0F, 0F38 and 0F3A. */
  readonly map?: number;
  /** 1 to 3 for the prefixes 66, F3 and F2. */
  readonly prefix?: number;
  /** What stands in `reg` if no operand does. */
  readonly digit?: number;
  readonly w?: number;
  /** Set if it also comes in 512 bits: its W there. */
  readonly evexW?: number;
}

export interface Instruction {
  readonly kind: "instruction";
  readonly form: Form;
  readonly operands: readonly Operand[];
  /** The width of its vectors, in groups of 128 bits. */
  readonly groups: number;
  /** The register that it writes, if any, and those that it reads. */
  readonly target: Register | undefined;
  readonly sources: readonly Register[];
}

export type Line = Instruction | Label;

export function instruction(form: Form, operands: readonly Operand[], groups = 1): Instruction {
  const first = operands[0];
  const target = form.access !== "read" && isRegister(first) ? first : undefined;
  const sources: Register[] = [];
  for (let i = 0; i < operands.length; i++) {
    const operand = operands[i];
    if (isRegister(operand) && (i > 0 || form.access !== "write")) sources.push(operand);
    if (isMemory(operand)) sources.push(operand.base, operand.index ?? operand.base);
  }
  return { kind: "instruction", form, operands, groups, target, sources };
}

export function register(bank: Bank, number = -1, isVariable = false): Register {
  return { kind: "register", bank, number, isVariable };
}

export function memory(base: Register, offset: number, index?: Register, scale = 1): Memory {
  return { kind: "memory", base, index, scale, offset };
}

export function constant64(value: bigint): Constant {
  return { kind: "constant", bytes: bytesOf(BigUint64Array.of(value)) };
}

export const label = (offset = -1): Label => ({ kind: "label", offset });

export const isRegister = (operand: Operand | undefined): operand is Register =>
  typeof operand === "object" && operand.kind === "register";
export const isMemory = (operand: Operand | undefined): operand is Memory =>
  typeof operand === "object" && operand.kind === "memory";
export const isConstant = (operand: Operand | undefined): operand is Constant =>
  typeof operand === "object" && operand.kind === "constant";
export const isLabel = (operand: Operand | undefined): operand is Label =>
  typeof operand === "object" && operand.kind === "label";

export const RAX = register("general", 0);
export const RCX = register("general", 1);
export const RDX = register("general", 2);
export const RBX = register("general", 3);
export const RSP = register("general", 4);
export const RBP = register("general", 5);
export const RDI = register("general", 7);
