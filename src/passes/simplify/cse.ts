import { Equivalence, hashOperands, InternTable } from "../../analysis/equivalence.js";
import type { Computation } from "../../ir/computation.js";
import { operandsOf, type Instruction } from "../../ir/instruction.js";
import { at, sameList } from "../../ir/lists.js";
import { identicalShape, isArray, sameShape } from "../../ir/shape.js";
import { definePass } from "../../rewrite/pass.js";
import { sweep } from "./sweep.js";

export const cse = definePass({
  name: "cse",
  summary: "Compute once what several instructions compute alike.",
  run(module, settings) {
    const equivalence = new Equivalence();
    sweep(module, settings, (graph, since) => mergeDuplicates(graph, since, equivalence));
  },
});

function mergeDuplicates(graph: Computation, since: number, equivalence: Equivalence): void {
  const order = graph.schedule();
  // Instructions with no operands belong to whichever domain uses them.
  const hasDomains = order.some((instr) => instr.opcode === "domain");
  const table = new InternTable<Instruction>(
    (a, b) => sameOperands(a, b) && interchangeableShapes(a, b) && equivalence.sameOperation(a, b),
  );
  const intern = (instr: Instruction): Instruction =>
    isMergeable(instr) ? table.intern(instr, equivalence.hashOperation(instr) ^ hashOperands(instr, idOf)) : instr;

  // Duplicates share all their operands, and one of them is new since the last run. Only the users of a value that
  // such an instruction has marked are looked up; any that were passed over catch up when it is marked.
  const marked = new Uint8Array(graph.idLimit);
  const passedOver = new Uint8Array(graph.idLimit);
  const isMarked = ({ id }: Instruction): boolean => marked[id] === 1;
  const isNewer = ({ version }: Computation): boolean => version > since;
  function isSuspect(instr: Instruction): boolean {
    const operands = operandsOf(instr);
    if (operands.length === 0) return !hasDomains;
    if (operands.some(isMarked)) return true;
    if ((instr.touchedAt <= since && !instr.callees.some(isNewer)) || !operands.every(isShared)) return false;
    const value = operands.find(({ opcode }) => opcode !== "broadcast" && opcode !== "constant") ?? at(operands, 0);
    marked[value.id] = 1;
    for (let use = value.firstUse; use; use = use.next) {
      if (passedOver[use.user.id]) intern(use.user);
      passedOver[use.user.id] = 0;
    }
    return true;
  }

  for (const instr of order) {
    if (!isSuspect(instr)) {
      passedOver[instr.id] = 1;
      continue;
    }
    const first = intern(instr);
    if (first === instr || hidesLayout(first, instr)) continue;
    graph.replaceUses(instr, first);
    graph.remove(instr);
  }
}

const idOf = ({ id }: Instruction): number => id;
const isShared = ({ firstUse }: Instruction): boolean => firstUse?.next !== undefined;

const hidesLayout = (first: Instruction, duplicate: Instruction): boolean =>
  !identicalShape(duplicate.shape, first.shape) && duplicate.users().some((user) => user.opcode === "bitcast");

function isMergeable(instr: Instruction): boolean {
  if (instr.hasControlEdges || instr.hasSideEffect || instr.hasTrait("async")) return false;
  if (instr.opcode === "constant") return instr.attrs.literal !== undefined;
  // A parameter, a fresh token and an allocating custom call each stand for something of their own.
  return instr.operands.length > 0 || instr.opcode === "iota" || instr.hasTrait("collective");
}

function sameOperands(a: Instruction, b: Instruction): boolean {
  const x = operandsOf(a);
  const y = operandsOf(b);
  return sameList(x, y) || (a.hasTrait("commutative") && x[0] === y[1] && x[1] === y[0]);
}

/** The order of dimensions in memory is free, except where it is the very point of the instruction. */
function interchangeableShapes({ opcode, shape: a }: Instruction, { shape: b }: Instruction): boolean {
  if (identicalShape(a, b)) return true;
  if (opcode === "bitcast" || opcode === "custom-call" || opcode === "copy" || !isArray(a) || !isArray(b)) return false;
  return sameShape(a, b) && !a.dynamic && !b.dynamic && (a.layout?.details ?? "") === (b.layout?.details ?? "");
}
