import {
  at,
  definePass,
  editComputations,
  Equivalence,
  hashOperands,
  hidesLayout,
  identicalShape,
  InternTable,
  isArray,
  operandsOf,
  sameList,
  sameShape,
  type Computation,
  type Instruction,
} from "../../toolkit/index.js";

export const cse = definePass({
  name: "cse",
  summary: "Compute once what several instructions compute alike.",
  run(module, settings) {
    const equivalence = new Equivalence();
    editComputations(module, (graph, since) => mergeDuplicates(graph, since, equivalence), { memo: settings });
  },
});

function mergeDuplicates(graph: Computation, since: number, equivalence: Equivalence): void {
  const order = graph.schedule();
  const table = new InternTable<Instruction>(
    (a, b) => sameOperands(a, b) && interchangeableShapes(a, b) && equivalence.sameOperation(a, b),
  );
  /** The first instruction met that computes the same. */
  function intern(instr: Instruction): Instruction {
    if (!isMergeable(instr)) return instr;
    return table.intern(instr, equivalence.hashOperation(instr) ^ hashOperands(instr, idOf));
  }

  // Duplicates share all their operands, and one of them is new since the last run. So each new instruction marks one
  // of its operands, and only the users of marked values are looked up.
  const marked = new Uint8Array(graph.idLimit);
  const passedOver = new Uint8Array(graph.idLimit);
  const isMarked = ({ id }: Instruction): boolean => marked[id] === 1;
  const isNewer = ({ version }: Computation): boolean => version > since;
  const isNew = ({ touchedAt, callees }: Instruction): boolean => touchedAt > since || callees.some(isNewer);
  function catchUp(user: Instruction): void {
    if (passedOver[user.id]) intern(user);
    passedOver[user.id] = 0;
  }
  function mark(value: Instruction): void {
    marked[value.id] = 1;
    value.forEachUser(catchUp);
  }

  // Instructions with no operands belong to whichever domain uses them.
  const hasDomains = order.some((instr) => instr.opcode === "domain");
  for (const instr of order) {
    const operands = operandsOf(instr);
    if (operands.length === 0) {
      if (hasDomains) continue;
    } else if (!operands.some(isMarked)) {
      if (!isNew(instr) || !operands.every(isShared)) {
        passedOver[instr.id] = 1;
        continue;
      }
      mark(operands.find(isLikelyRare) ?? at(operands, 0));
    }
    const first = intern(instr);
    if (first === instr || hidesLayout(first, instr)) continue;
    graph.replaceUses(instr, first);
    graph.remove(instr);
  }
}

const isShared = (value: Instruction): boolean => value.isShared;
/** Constants and their broadcasts have many users, which marking one would all look up. */
const isLikelyRare = ({ opcode }: Instruction): boolean => opcode !== "broadcast" && opcode !== "constant";
const idOf = ({ id }: Instruction): number => id;

function isMergeable(instr: Instruction): boolean {
  if (instr.hasControlEdges || instr.hasSideEffect || instr.hasTrait("async")) return false;
  // Each belongs to the kernel that it is to be fused into.
  if (instr.frontendAttributes?.has("MUST_FUSE")) return false;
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
  if (opcode === "bitcast" || opcode === "custom-call" || opcode === "copy") return false;
  if (!isArray(a) || !isArray(b) || a.dynamic || b.dynamic) return false;
  return sameShape(a, b) && a.layout?.details === b.layout?.details;
}
