import { fail } from "../../ir/error.js";
import type { Instruction, Operands } from "../../ir/instruction.js";
import { tupleLiteral, type ArrayLiteral, type Literal } from "../../ir/literal.js";
import { at } from "../../ir/lists.js";
import type { ArrayOpcode, Opcode } from "../../ir/ops/index.js";
import type { Shape } from "../../ir/shape.js";
import type { Context } from "../context.js";

export type Arguments<K extends Opcode> = Operands<K, K extends ArrayOpcode ? ArrayLiteral : Literal>;

/** Gives an operand, or a copy of it, that the kernel may change and return. */
export type Writable = (operand: ArrayLiteral) => ArrayLiteral;

/** Computes one instruction. A fault of the input is a plain `HloError`, which the machine then locates. */
export type Kernel<K extends Opcode> = (
  args: Arguments<K>,
  instr: Instruction<K>,
  context: Context,
  writable?: Writable,
) => Literal;
export type Kernels<K extends Opcode> = { readonly [P in K]: Kernel<P> };

/** A decision on record that an opcode does not run. */
export const unsupported = (reason: string): (() => never) & { readonly reason: string } =>
  Object.assign(() => fail(`cannot run: ${reason}`), { reason });

/** The results of a variadic op: one stands alone, several make a tuple. */
export const oneOrMany = (values: readonly Literal[]): Literal =>
  values.length === 1 ? at(values, 0) : tupleLiteral(values);

export const elementsIn = (value: Literal): readonly Literal[] => (value.kind === "tuple" ? value.elements : [value]);

export const elementAt = (value: Literal, index: number): Literal =>
  value.kind === "tuple" ? at(value.elements, index) : fail("the operand is not a tuple");

/** The value of a scalar integer or pred. */
export const numberIn = (value: Literal): number =>
  value.kind === "array" ? Number(at<number | bigint>(value.data, 0)) : fail("expected a scalar");

/** An instruction with another shape, as a kernel should see it. It belongs to no graph. */
export const withShape = <I extends Instruction>(instr: I, shape: Shape): I =>
  Object.create(instr, { shape: { value: shape } });
