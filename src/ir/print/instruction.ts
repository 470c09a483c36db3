import type { Computation } from "../computation.js";
import { operandsOf, type Instruction } from "../instruction.js";
import { sameList } from "../lists.js";
import { elementCount, isArray, joinIndexed, printShapeWithLayout } from "../shape.js";
import { printAttributes } from "./attributes.js";
import { printValues } from "./literal.js";

/** How to print a module. */
export interface PrintOptions {
  /** False prints constants of over ten elements as `{...}`, which loses them. Default: true. */
  readonly largeConstants?: boolean;
  /** False leaves out `metadata={…}`. Default: true. */
  readonly metadata?: boolean;
  /** False gives XLA's short form: no `%`, signatures or index marks, and no control dependencies. Default: true. */
  readonly longText?: boolean;
  /** True leaves out get-tuple-element lines, and writes their values as `%t#0`. Default: false. */
  readonly compactGte?: boolean;
}

/** Whether an async op around this computation prints as `negate-start`, and the computation not at all. */
export const isSugared = (wrapped: Computation): boolean =>
  wrapped.size === wrapped.parameters.length + 1 && sameList(operandsOf(wrapped.root), wrapped.parameters);

/** The instruction whose opcode an async op borrows, if it does. */
function sugaredRoot(instr: Instruction): Instruction | undefined {
  let start = instr;
  while (start.opcode === "async-update" || start.opcode === "async-done") start = start.operands[0];
  return start.opcode === "async-start" && isSugared(start.attrs.calls) ? start.attrs.calls.root : undefined;
}

function printOperands(instr: Instruction, { largeConstants = true }: PrintOptions): string {
  if (instr.opcode === "parameter") return String(instr.attrs.number);
  if (instr.opcode !== "constant") return joinIndexed(operandsOf(instr).map(({ name }) => `%${name}`));
  const { literal } = instr.attrs;
  const isSmall = isArray(instr.shape) && elementCount(instr.shape) <= 10;
  return literal && (largeConstants || isSmall) ? printValues(literal) : "{...}";
}

function printOperation(instr: Instruction, options: PrintOptions): string {
  const operands = `(${printOperands(instr, options)})`;
  const wrapped = sugaredRoot(instr);
  if (!wrapped) return instr.opcode + operands + printAttributes(instr);
  const head = instr.opcode.replace("async", wrapped.opcode) + operands;
  if (instr.opcode !== "async-start") return head;
  return head + printAttributes(instr).replace(/, calls=[^,]*$/, "") + printAttributes(wrapped);
}

/** One line of HLO text, without indentation or `ROOT`. */
export function printInstruction(instr: Instruction, options: PrintOptions = {}): string {
  const { sharding, frontend_attributes, statistics, origin, metadata, backend_config } = instr.annotations;
  let text = `%${instr.name} = ${printShapeWithLayout(instr.shape)} ${printOperation(instr, options)}`;
  if (sharding) text += `, sharding=${sharding}`;
  if (frontend_attributes) text += `, frontend_attributes=${frontend_attributes}`;
  const { controlPredecessors } = instr;
  if (controlPredecessors.length > 0) {
    text += `, control-predecessors={${controlPredecessors.map(({ name }) => `%${name}`).join(", ")}}`;
  }
  if (statistics) text += `, statistics=${statistics}`;
  if (origin) text += `, origin=${origin}`;
  if (metadata && options.metadata !== false) text += `, metadata=${metadata}`;
  if (backend_config) text += `, backend_config=${backend_config}`;
  return text;
}
