import {
  builderOf,
  copyInstructions,
  definePass,
  elementCount,
  embeddedComputations,
  isArray,
  isAsyncWrapper,
  isDynamic,
  isScalar,
  operandsOf,
  option,
  type Computation,
  type Instruction,
} from "../../toolkit/index.js";

export const fusion = definePass({
  name: "fusion",
  summary: "Group elementwise ops and data movement, and a reduce that ends them, into loop fusions.",
  options: { size: option.count("the most instructions to group, constants and their broadcasts aside", 256) },
  run(module, { size }) {
    const embedded = embeddedComputations(module);
    for (const graph of module.computations) {
      if (embedded.has(graph) || isAsyncWrapper(graph)) continue;
      for (const group of findGroups(graph, size)) if (graph.has(group[0])) fuse(group);
    }
  },
});

/** Instructions that one loop can compute, users first. Only the first is seen from outside, so fusing makes no cycle. */
type Group = [root: Instruction, ...producers: Instruction[]];

/** Whether each element of its result can be computed by itself, from elements of its operands. */
const isLoopLike = (instr: Instruction): boolean =>
  (instr.hasTrait("elementwise") || instr.hasTrait("data-movement") || instr.opcode === "reduce") &&
  !instr.hasTrait("collective") &&
  !instr.hasControlEdges &&
  !instr.hasSideEffect &&
  [instr, ...operandsOf(instr)].every(({ shape }) => isArray(shape) && !isDynamic(shape));

/** A reduce would run again for each read of it, and an update can be done in place only at the end. */
const mustBeRoot = (instr: Instruction): boolean => instr.opcode === "reduce" || instr.hasTrait("updates-part");

const rereads = (user: Instruction, operand: Instruction): boolean =>
  user.opcode === "gather" || (elementCount(operand.shape) < elementCount(user.shape) && user.opcode !== "concatenate");

/** What costs nothing to make again, and so is copied into every fusion that reads it. */
function isFree(instr: Instruction): boolean {
  if (instr.hasControlEdges || isDynamic(instr.shape)) return false;
  if (instr.opcode === "broadcast") return instr.operands[0].opcode === "constant" && isFree(instr.operands[0]);
  return instr.opcode === "iota" || (instr.opcode === "constant" && isScalar(instr.shape) && !!instr.attrs.literal);
}

/** The groups worth fusing, users first. An instruction joins the group that holds all its users. */
function findGroups(graph: Computation, maxSize: number): Group[] {
  const groups: Group[] = [];
  const groupOf = new Map<Instruction, Group>();
  const recomputed = new Set<Instruction>();
  for (const instr of graph.postOrder().reverse()) {
    if (!isLoopLike(instr) || isFree(instr)) continue;
    const users = instr.users();
    const group = users[0] && groupOf.get(users[0]);
    const isInside = group && !instr.isRoot && users.every((user) => groupOf.get(user) === group);
    const isRecomputed = isInside && users.some((user) => recomputed.has(user) || rereads(user, instr));
    if (isInside && group.length < maxSize && !mustBeRoot(instr) && !(isRecomputed && instr.hasTrait("costly"))) {
      group.push(instr);
      groupOf.set(instr, group);
      if (isRecomputed) recomputed.add(instr);
    } else {
      const own: Group = [instr];
      groups.push(own);
      groupOf.set(instr, own);
    }
  }
  const savesAnArray = (operand: Instruction): boolean => isFree(operand) && !isScalar(operand.shape);
  return groups.filter((group) => group.length > 1 || operandsOf(group[0]).some(savesAnArray));
}

function fuse(group: Group): void {
  const [root] = group;
  const graph = root.parent;
  const members = new Set(group.toReversed());
  const read = [...new Set([...members].flatMap(operandsOf))].filter((operand) => !members.has(operand));
  const free = new Set(read.filter(isFree).flatMap((instr) => [...operandsOf(instr), instr]));
  const inputs = read.filter((operand) => !free.has(operand));

  const b = builderOf(graph);
  const shapes = inputs.map(({ shape }) => shape);
  const calls = b.computation("fused_computation", shapes, ({ graph: fused }, ...parameters) => {
    for (const [number, parameter] of parameters.entries()) parameter.name = `param_${number}`;
    const standIns = new Map(inputs.map((input, number) => [input, parameters[number]]));
    const copyOf = copyInstructions([...free, ...members], fused, { substitute: (instr) => standIns.get(instr) });
    for (const member of members) fused.inheritName(copyOf(member), member);
    return copyOf(root);
  });
  graph.replace(root, () => b.emit("fusion", inputs, { kind: "kLoop", calls }));
}
