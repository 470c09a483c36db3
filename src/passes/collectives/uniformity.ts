// Which values are the same on many devices.
import { groupMode, operandsOf, type Computation, type Instruction, type Module } from "../../toolkit/index.js";

/** How far a value is known to be the same. Each level includes those below it. */
export const VARIES = 0;
export const ACROSS_REPLICAS = 1;
export const EVERYWHERE = 2;

/** The level of each instruction. A callee's parameters count as varying. */
export function findUniformity(module: Module): Map<Instruction, number> {
  const levels = new Map<Instruction, number>();
  const deviceDependent = new Set<Computation>();
  const dependsOnDevice = (instr: Instruction): boolean =>
    instr.hasSideEffect ||
    instr.hasTrait("collective") ||
    instr.opcode === "custom-call" ||
    instr.callees.some((callee) => deviceDependent.has(callee));

  function levelOf(instr: Instruction): number {
    const ofOperands = operandsOf(instr).reduce(
      (least, operand) => Math.min(least, levels.get(operand) ?? VARIES),
      EVERYWHERE,
    );
    switch (instr.opcode) {
      case "parameter":
        return instr.parent === module.entry && instr.attrs.parameter_replication?.every(Boolean)
          ? ACROSS_REPLICAS
          : VARIES;
      case "partition-id":
        return ACROSS_REPLICAS;
      case "all-reduce":
      case "all-gather":
        // Every id is in some group, so a single group holds them all.
        if (instr.attrs.replica_groups.groups.length > 1) return VARIES;
        return groupMode(instr.attrs) === "cross-replica" ? Math.max(ofOperands, ACROSS_REPLICAS) : EVERYWHERE;
      default:
        return dependsOnDevice(instr) ? VARIES : ofOperands;
    }
  }

  for (const graph of module.computations) {
    for (const instr of graph.postOrder()) {
      if (dependsOnDevice(instr)) deviceDependent.add(graph);
      levels.set(instr, levelOf(instr));
    }
  }
  return levels;
}
