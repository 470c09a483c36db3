// An instruction that StableHLO lacks is written as plainer HLO, which is built outside its module.
import { Builder } from "../../../../builder/builder.js";
import type { Computation } from "../../../../ir/computation.js";
import { copyComputation } from "../../../../ir/copy.js";
import { operandShapes, type Instruction } from "../../../../ir/instruction.js";
import { calleesFirst, Module } from "../../../../ir/module.js";
import type { Shape } from "../../../../ir/shape.js";
import type { Pass } from "../../../../rewrite/pass.js";
import { runPipeline } from "../../../../rewrite/pipeline.js";

/** Builds an instruction's value from parameters that stand for its operands. */
export type Expand = (b: Builder, ...operands: Instruction[]) => Instruction;

/** So that it does not count as a caller of what the module holds. */
function disown(graph: Computation, borrowed: readonly Computation[]): void {
  const isMade = (callee: Computation): boolean => !borrowed.includes(callee);
  const madeBy = (caller: Computation): Computation[] =>
    caller.callSites().flatMap(({ callees }) => callees.filter(isMade));
  for (const made of calleesFirst([graph], madeBy)) made.dispose();
}

export function expansionOf(instr: Instruction, shapes: readonly Shape[], expand: Expand): Computation {
  const b = new Builder(instr.name);
  try {
    b.graph.setRoot(expand(b, ...shapes.map(b.parameterOf)));
  } finally {
    disown(b.graph, instr.callees);
  }
  return b.graph;
}

/** What an expander makes of one instruction. It gets copies of the callees, since it may edit those too. */
export function expandedBy(pass: Pass, instr: Instruction): Computation {
  const copies = new Map<Computation, Computation>();
  const callee = (original: Computation): Computation => copies.get(original) ?? original;
  for (const original of calleesFirst(instr.callees)) copies.set(original, copyComputation(original, { callee }));
  const graph = new Builder().computation(instr.name, operandShapes(instr), (b, ...operands) =>
    b.graph.add(instr.op, instr.shape, operands, instr.op.mapCallees(instr.anyAttrs, callee)),
  );
  runPipeline(new Module(instr.name, graph), [pass]);
  disown(graph, []);
  return graph;
}

/** The op of `instr` without its annotations, on other operands. */
export const redo = (b: Builder, instr: Instruction, operands: Instruction[], shape: Shape): Instruction =>
  b.graph.add(instr.op, shape, operands, instr.anyAttrs);

/** The elements of a tuple; anything else is its own only one. */
export const elements = (b: Builder, value: Instruction): Instruction[] =>
  value.shape.type === "tuple" ? value.shape.elements.map((_, i) => b.getTupleElement(value, i)) : [value];
