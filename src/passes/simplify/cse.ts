import { Equivalence, hashOperands, InternTable } from "../../analysis/equivalence.js";
import type { Computation } from "../../ir/computation.js";
import { operandsOf, type Instruction } from "../../ir/instruction.js";
import { sameList } from "../../ir/lists.js";
import { identicalShape, isArray, sameShape } from "../../ir/shape.js";
import { definePass } from "../../rewrite/pass.js";
import { sweep } from "./sweep.js";

export const cse = definePass({
  name: "cse",
  summary: "Compute once what several instructions compute alike.",
  run(module, settings) {
    const equivalence = new Equivalence();
    sweep(module, settings, (graph) => mergeDuplicates(graph, equivalence));
  },
});

function mergeDuplicates(graph: Computation, equivalence: Equivalence): void {
  const order = graph.schedule();
  // Instructions with no operands belong to whichever domain uses them.
  const hasDomains = order.some((instr) => instr.opcode === "domain");
  const table = new InternTable<Instruction>(
    (a, b) => sameOperands(a, b) && interchangeableShapes(a, b) && equivalence.sameOperation(a, b),
  );
  for (const instr of order) {
    if (!isMergeable(instr) || (hasDomains && instr.operands.length === 0)) continue;
    const first = table.intern(instr, equivalence.hashOperation(instr) ^ hashOperands(instr, ({ id }) => id));
    if (first !== instr) merge(instr, first);
  }
}

/** Nothing else dies, since `first` holds the same operands. */
function merge(duplicate: Instruction, first: Instruction): void {
  const keepsLayout = identicalShape(duplicate.shape, first.shape);
  if (!keepsLayout && duplicate.users().some((user) => user.opcode === "bitcast")) return;
  duplicate.parent.replaceUses(duplicate, first);
  duplicate.parent.remove(duplicate);
}

function isMergeable(instr: Instruction): boolean {
  if (instr.hasControlEdges || instr.hasSideEffect || instr.hasTrait("async")) return false;
  if (instr.opcode === "constant") return instr.attrs.literal !== undefined;
  // A parameter, a fresh token and an allocating custom call each stand for something of their own.
  return instr.operands.length > 0 || instr.opcode === "iota" || instr.hasTrait("collective");
}

function sameOperands(a: Instruction, b: Instruction): boolean {
  const [x, y] = [operandsOf(a), operandsOf(b)];
  return sameList(x, y) || (a.hasTrait("commutative") && x[0] === y[1] && x[1] === y[0]);
}

/** The order of dimensions in memory is free, except where it is the very point of the instruction. */
function interchangeableShapes({ opcode, shape: a }: Instruction, { shape: b }: Instruction): boolean {
  if (identicalShape(a, b)) return true;
  if (opcode === "bitcast" || opcode === "custom-call" || opcode === "copy" || !isArray(a) || !isArray(b)) return false;
  return sameShape(a, b) && !a.dynamic && !b.dynamic && (a.layout?.details ?? "") === (b.layout?.details ?? "");
}
