// Finds what to compute again, on a copy of the module, so that only what helps is done to the module itself.
import {
  at,
  groupBy,
  operandsOf,
  peakMemory,
  sum,
  Workload,
  type Instruction,
  type MemoryProfile,
  type Module,
} from "../../toolkit/index.js";
import { cellsOf, sourceOf } from "./cells.js";
import { Rehearsal, type Repeat } from "./rehearsal.js";

/** A rehearsal only estimates the peak, and lowers it in one computation, so there are several rounds. */
const MOST_ROUNDS = 32;
const MOST_FRUITLESS_ROUNDS = 4;
/** The lowest budget that can be kept is found to one part in two to this power. */
const HALVINGS = 7;

interface Plan {
  /** Its place among the module's computations. */
  readonly computation: number;
  readonly repeats: readonly Repeat[];
  readonly costPerByte: number;
}

/** Each is for the module as those before it leave it. `trial` is used up. */
export function plansFor(trial: Module, limit: number): Plan[] {
  const plans: Plan[] = [];
  let peak = peakMemory(trial);
  let best = { bytes: peak.bytes, count: 0 };
  while (peak.bytes > limit && plans.length < Math.min(MOST_ROUNDS, best.count + MOST_FRUITLESS_ROUNDS)) {
    const workload = new Workload(trial);
    const excess = peak.bytes - limit;
    const choices = peak.profiles.flatMap((profile) => planFor(profile, workload, excess) ?? []);
    const [plan] = choices.sort((a, b) => a.costPerByte - b.costPerByte);
    if (!plan) break;
    plans.push(plan);
    carryOut(trial, plan);
    peak = peakMemory(trial);
    if (peak.bytes < best.bytes) best = { bytes: peak.bytes, count: plans.length };
  }
  return plans.slice(0, best.count);
}

/** Saves the `excess`, or else as much as it can. */
function planFor(profile: MemoryProfile, workload: Workload, excess: number): Plan | undefined {
  const { graph, peakBytes } = profile;
  const cells = cellsOf(profile, workload);
  let plan: Plan | undefined;
  let reached = 0;
  let missed = Math.min(excess, peakBytes);
  for (let halving = 0; halving <= HALVINGS && reached < missed; halving++) {
    const saving = halving === 0 ? missed : (reached + missed) / 2;
    const repeats = new Rehearsal(profile, cells, peakBytes - saving).run();
    if (repeats) {
      reached = saving;
      const cost = workload.runsOf(graph) * sum(repeats.map(({ step }) => at(cells, step).cost));
      plan = { computation: workload.module.computations.indexOf(graph), repeats, costPerByte: cost / saving };
    } else missed = saving;
  }
  return plan;
}

/** Gives the copies that it makes. */
export function carryOut(module: Module, { computation, repeats }: Plan): Instruction[] {
  const graph = at(module.computations, computation);
  const order = graph.schedule();
  const reads = order.map((instr) => [...operandsOf(instr)]);
  const repeatsBefore = groupBy(repeats, ({ beforeStep }) => beforeStep);
  const latest = new Map<Instruction, Instruction>();
  const schedule: Instruction[] = [];
  const copies: Instruction[] = [];

  function repeat(original: Instruction, operands: readonly Instruction[]): Instruction {
    const copy = graph.clone(original, { operands });
    latest.set(original, copy);
    schedule.push(copy);
    copies.push(copy);
    return copy;
  }

  /** A view is repeated when it is read and its source has been. */
  function latestOf(operand: Instruction): Instruction {
    const known = latest.get(operand) ?? operand;
    const source = latest.get(sourceOf(operand));
    return !source || source === known || source === sourceOf(known) ? known : repeat(operand, [source]);
  }

  for (const [now, instr] of order.entries()) {
    for (const { step } of repeatsBefore.get(now) ?? []) repeat(at(order, step), at(reads, step).map(latestOf));
    if (sourceOf(instr) === instr) {
      for (const [i, operand] of at(reads, now).map(latestOf).entries())
        if (operand !== at(reads, now)[i]) graph.setOperand(instr, i, operand);
    }
    schedule.push(instr);
  }
  graph.reorder(schedule);
  graph.prune([...latest.keys()]);
  return copies;
}
