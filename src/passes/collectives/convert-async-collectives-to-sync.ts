import {
  at,
  Builder,
  builderOf,
  definePass,
  operandsOf,
  option,
  pick,
  type Instruction,
  type Shape,
} from "../../toolkit/index.js";

export const convertAsyncCollectivesToSync = definePass({
  name: "convert-async-collectives-to-sync",
  summary: "Join the start and done of each collective that the schedule overlaps with no work.",
  options: { all: option.flag("join those that overlap with work too") },
  run(module, { all }) {
    let hasSpareWrapper = false;
    for (const graph of module.computations) {
      const keepsOverlap = module.header.isScheduled && !all;
      for (const done of findDones(graph.schedule(), keepsOverlap)) {
        const start = at(operandsOf(done), 0);
        const isJoined = join(start, done);
        if (isJoined && start.opcode === "async-start") hasSpareWrapper = true;
      }
    }
    if (hasSpareWrapper) module.removeUnreachable();
  },
});

/** It takes no time, so nothing is gained by a transfer that runs beside it. */
const isFree = (instr: Instruction): boolean =>
  instr.hasTrait("resident") || (instr.hasTrait("view") && !instr.hasTrait("barrier"));

function isCollectiveStart(instr: Instruction): boolean {
  if (instr.async?.role !== "start") return false;
  if (instr.opcode !== "async-start") return instr.hasTrait("collective") && !!instr.async.family.synchronous;
  const { root, size, parameters } = instr.attrs.calls;
  const isAlone = size === parameters.length + 1 && instr.attrs.async_execution_thread === instr.parent.executionThread;
  return isAlone && root.hasTrait("exchange") && instr.operands.length === parameters.length;
}

/** The dones that are the only use of a collective's start. */
function findDones(schedule: readonly Instruction[], keepsOverlap: boolean): Instruction[] {
  const dones = [];
  const inFlight = new Set<Instruction | undefined>();
  for (const instr of schedule) {
    if (isCollectiveStart(instr) && instr.hasOneUse) inFlight.add(instr);
    else if (instr.async?.role === "done" && inFlight.delete(operandsOf(instr)[0])) dones.push(instr);
    else if (keepsOverlap && !isFree(instr)) inFlight.clear();
  }
  return dones;
}

function join(start: Instruction, done: Instruction): boolean {
  const graph = done.parent;
  const followers = start.controlSuccessors.filter((later) => later !== done);
  // Control edges on both inner sides may hold something between the two, and joining them would close a cycle.
  if (followers.length > 0 && done.controlPredecessors.some((earlier) => earlier !== start)) return false;
  graph.unorder(start, done);
  const isJoined = graph.replace(done, () => {
    const result = synchronousCollective(builderOf(graph), start, done.shape) ?? unwrapped(start);
    graph.annotate(result, {
      metadata: start.metadata ?? result.metadata,
      frontend_attributes: start.frontendAttributes ?? result.frontendAttributes,
      backend_config: start.backendConfig ?? result.backendConfig,
      statistics: start.annotations.statistics,
    });
    for (const earlier of start.controlPredecessors) graph.order(earlier, result);
    for (const later of followers) graph.order(result, later);
    return { result, heir: result };
  });
  if (!isJoined) return false;
  for (const later of followers) graph.unorder(start, later);
  graph.remove(start);
  return true;
}

/** The collective that does all the work of a start with an opcode of its own. */
export function synchronousCollective({ emit }: Builder, start: Instruction, shape: Shape): Instruction | undefined {
  if (start.opcode === "all-reduce-start") return emit("all-reduce", start.operands, start.attrs, shape);
  if (start.opcode === "all-gather-start") return emit("all-gather", start.operands, start.attrs, shape);
  if (start.opcode !== "collective-permute-start") return undefined;
  return emit("collective-permute", start.operands, start.attrs, shape);
}

function unwrapped(start: Instruction): Instruction {
  const { root, parameters } = at(start.callees, 0);
  const numbers = operandsOf(root).map((operand) => parameters.findIndex((parameter) => parameter === operand));
  return start.parent.clone(root, { operands: pick(operandsOf(start), numbers) });
}
