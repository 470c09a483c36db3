// What the interpreter would spend on each part of a module, beside what compiling that part costs.
import { bytesMovedBy, flopsOf } from "./cost.js";
import { times, Workload } from "./workload.js";
import { hasTargetTrait } from "../custom-calls/index.js";
import type { Computation } from "../ir/computation.js";
import { isElided, runsCallees, type Instruction } from "../ir/instruction.js";
import { sum } from "../ir/lists.js";
import type { Module } from "../ir/module.js";

/** Times are in rough nanoseconds: one for a FLOP or a byte, and these besides. */
const TIME_TO_INTERPRET = 2_000;
const TIME_TO_COMPILE = 500_000;
const TIME_TO_START_COMPILING = 100_000_000;
const TIME_FOR_EACH_PIECE = 5_000_000;

export interface Effort {
  /** For one run in the interpreter. A loop of unknown length counts as one trip. */
  readonly time: number;
  /** Instructions, with those of each call counted anew. */
  readonly size: number;
  /** Whether it can run apart from the rest, and more than once. What a callback prints can be held back. */
  readonly isRepeatable: boolean;
  /** Whether it ends whatever its floats are. */
  readonly isBounded: boolean;
}

/** Only the first piece waits for the engine to load. */
export const timeToCompile = ({ size }: Effort, order: "first" | "later" = "first"): number =>
  (order === "first" ? TIME_TO_START_COMPILING : TIME_FOR_EACH_PIECE) + size * TIME_TO_COMPILE;

export const together = (parts: readonly Effort[]): Effort => ({
  time: sum(parts.map(({ time }) => time)),
  size: sum(parts.map(({ size }) => size)),
  isRepeatable: parts.every(({ isRepeatable }) => isRepeatable),
  isBounded: parts.every(({ isBounded }) => isBounded),
});

export class Efforts {
  readonly workload: Workload;
  readonly #known = new Map<Computation, Effort>();

  constructor(readonly module: Module) {
    this.workload = new Workload(module);
    for (const graph of this.workload.computations) {
      this.#known.set(graph, together(graph.instructions().map((instr) => this.ofInstruction(instr))));
    }
  }

  ofComputation(graph: Computation): Effort {
    return this.#known.get(graph)!;
  }

  ofInstruction(instr: Instruction): Effort {
    const { module, workload } = this;
    const inner = together(instr.callees.map((callee) => this.ofComputation(callee)));
    const trips = instr.opcode === "while" ? workload.tripsOf(instr) : 1;
    const flops =
      instr.opcode === "custom-call" ? (workload.declaredFlopsOf(instr) ?? 0) : flopsOf(instr, () => inner.size);
    const hasEffect = instr.hasOwnEffect && !hasTargetTrait(module, instr, "callback");
    return {
      time: TIME_TO_INTERPRET + (runsCallees(instr) ? times(trips ?? 1, inner.time) : flops + bytesMovedBy(instr)),
      size: 1 + inner.size,
      isRepeatable: inner.isRepeatable && !hasEffect && !isElided(instr),
      isBounded: inner.isBounded && trips !== undefined,
    };
  }
}
