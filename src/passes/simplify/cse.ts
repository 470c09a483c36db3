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
  const intern = (instr: Instruction): Instruction =>
    isMergeable(instr) ? table.intern(instr, equivalence.hashOperation(instr) ^ hashOperands(instr, idOf)) : instr;
  // What has an operand all to itself has no duplicate, and is not looked up until that operand gains a user.
  const isDeferred = new Uint8Array(graph.idLimit);
  for (const instr of order) {
    const operands = operandsOf(instr);
    if (operands.length === 0 ? hasDomains : operands.some(soleUser)) {
      isDeferred[instr.id] = 1;
      continue;
    }
    const first = intern(instr);
    if (first === instr || hidesLayout(first, instr)) continue;
    const rival = soleUser(first);
    if (rival && isDeferred[rival.id]) {
      isDeferred[rival.id] = 0;
      intern(rival);
    }
    graph.replaceUses(instr, first);
    graph.remove(instr);
  }
}

const idOf = ({ id }: Instruction): number => id;
const soleUser = ({ firstUse }: Instruction): Instruction | undefined => (firstUse?.next ? undefined : firstUse?.user);

const hidesLayout = (first: Instruction, duplicate: Instruction): boolean =>
  !identicalShape(duplicate.shape, first.shape) && duplicate.users().some((user) => user.opcode === "bitcast");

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
