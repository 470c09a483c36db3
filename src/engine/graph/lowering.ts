import type { Computation } from "../../ir/computation.js";
import type { Instruction } from "../../ir/instruction.js";
import type { Opcode } from "../../ir/ops/index.js";
import type { Builder } from "./builder.js";
import type { Node, ScalarFunction } from "./nodes.js";

export interface Context {
  readonly b: Builder;
  /** Lowers a computation that takes arrays into the current region, and gives the arrays in its result. */
  inline(computation: Computation, args: readonly Node[]): Node[];
  readonly scalarFunction: (computation: Computation) => ScalarFunction;
}

/** Lowers an instruction whose operands are arrays, none of them empty. Throws `UNSUPPORTED` to decline. */
export type Lowering<K extends Opcode> = (
  context: Context,
  instr: Instruction<K>,
  args: readonly Node[],
) => Node | readonly Node[];

export type Lowerings<K extends Opcode> = { readonly [P in K]: Lowering<P> };
