import type { Computation } from "../../ir/computation.js";
import type { Instruction } from "../../ir/instruction.js";
import type { Opcode } from "../../ir/ops/index.js";
import type { GraphBuilder } from "./builder.js";
import type { ArrayNode, ScalarFunction } from "./nodes.js";

export interface LoweringContext {
  readonly b: GraphBuilder;
  /** Lowers a computation that takes arrays into the current region, and gives the arrays in its result. */
  inline(computation: Computation, args: readonly ArrayNode[]): ArrayNode[];
  readonly scalarFunction: (computation: Computation) => ScalarFunction;
}

/** Lowers an instruction whose operands are arrays, none of them empty. Throws `UNSUPPORTED` to decline. */
export type Lowering<K extends Opcode> = (
  context: LoweringContext,
  instr: Instruction<K>,
  args: readonly ArrayNode[],
) => ArrayNode | readonly ArrayNode[];

export type Lowerings<K extends Opcode> = { readonly [P in K]: Lowering<P> };
