import type { Computation } from "../ir/computation.js";
import { predecessorsOf, type Instruction } from "../ir/instruction.js";

/** One end of a search. */
interface Front {
  readonly seen: Set<Instruction>;
  readonly unvisited: Iterator<Instruction>;
  readonly neighbours: (instr: Instruction) => readonly Instruction[];
}

function frontAt(start: Instruction, neighbours: Front["neighbours"]): Front {
  const seen = new Set([start]);
  return { seen, unvisited: seen.values(), neighbours };
}

/** All that must run after it: its users, then its control successors. */
export const successorsOf = (instr: Instruction): Instruction[] => [...instr.users(), ...instr.controlSuccessors];

/**
 * Whether `later` is `earlier`, or must run after it, through operands or control edges, in the graph as it is now.
 * It searches from both ends in turn, so it costs no more than twice the smaller side. To compare many, use `depthsIn`.
 */
export function dependsOn(later: Instruction, earlier: Instruction): boolean {
  const backward = frontAt(later, predecessorsOf);
  const forward = frontAt(earlier, successorsOf);
  for (let front = backward; ; front = front === backward ? forward : backward) {
    const next = front.unvisited.next();
    if (next.done) return false;
    if (backward.seen.has(next.value) && forward.seen.has(next.value)) return true;
    for (const neighbour of front.neighbours(next.value)) front.seen.add(neighbour);
  }
}

/**
 * For each instruction, the length of the longest chain of operands and control edges that leads to it. Those of one
 * depth need none of each other, and merging any of them, at any number of depths, makes no cycle.
 */
export function depthsIn(graph: Computation): ReadonlyMap<Instruction, number> {
  const depths = new Map<Instruction, number>();
  for (const instr of graph.schedule()) {
    const depth = predecessorsOf(instr).reduce((most, earlier) => Math.max(most, depths.get(earlier)! + 1), 0);
    depths.set(instr, depth);
  }
  return depths;
}
