// Sets of instructions that one instruction could stand for without making a cycle.
import type { Computation } from "../ir/computation.js";
import { predecessorsOf, type Instruction } from "../ir/instruction.js";
import { at } from "../ir/lists.js";

/** An instruction that may be merged with others of its kind. */
export interface Mergeable {
  readonly instr: Instruction;
  readonly kind: string;
  readonly bytes: number;
}

/** What bounds a batch. */
export interface BatchLimits {
  readonly bytes: number;
  readonly count: number;
  /** Whether a batch must end where the schedule first needs one of its members. */
  readonly keepsSchedule: boolean;
}

interface Batch<T> {
  readonly members: T[];
  bytes: number;
  /** Until something needs a member, all of them can wait for the last. */
  isOpen: boolean;
}

/** Batches of two or more candidates of one kind. All can be merged, each into the place of its last member. */
export function independentBatches<T extends Mergeable>(
  graph: Computation,
  candidates: readonly T[],
  limits: BatchLimits,
): T[][] {
  if (candidates.length < 2) return [];
  const candidateAt = new Map(candidates.map((candidate) => [candidate.instr, candidate]));
  const batches: Batch<T>[] = [];
  const batchOf = new Map<Instruction, Batch<T>>();
  const latest = new Map<string, Batch<T>>();
  for (const instr of limits.keepsSchedule ? graph.schedule() : byDepth(graph, candidateAt)) {
    for (const input of predecessorsOf(instr)) {
      const needed = batchOf.get(input);
      if (needed) needed.isOpen = false;
    }
    const candidate = candidateAt.get(instr);
    if (!candidate || candidate.bytes > limits.bytes) continue;
    let batch = latest.get(candidate.kind);
    if (!batch?.isOpen || batch.bytes + candidate.bytes > limits.bytes || batch.members.length >= limits.count) {
      batch = { members: [], bytes: 0, isOpen: true };
      batches.push(batch);
      latest.set(candidate.kind, batch);
    }
    batch.members.push(candidate);
    batch.bytes += candidate.bytes;
    batchOf.set(instr, batch);
  }
  return batches.map(({ members }) => members).filter(({ length }) => length > 1);
}

/** An order in which nothing uses a candidate until all those behind equally many others have come. */
function byDepth(graph: Computation, candidates: ReadonlyMap<Instruction, unknown>): Instruction[] {
  const depths = new Int32Array(graph.idLimit);
  const order = graph.schedule();
  for (const instr of order) {
    depths[instr.id] = predecessorsOf(instr).reduce(
      (depth, input) => Math.max(depth, at(depths, input.id) + Number(candidates.has(input))),
      0,
    );
  }
  return order.sort((a, b) => at(depths, a.id) - at(depths, b.id));
}
