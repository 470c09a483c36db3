// How often each instruction runs in one run of a module, and what that adds up to.
import { targetOf, usableExpansion } from "../custom-calls/index.js";
import type { Computation } from "../ir/computation.js";
import { resultOrFault } from "../ir/error.js";
import { runsCallees, type Instruction } from "../ir/instruction.js";
import { calleesFirst, type Module } from "../ir/module.js";
import { bytesMovedBy, flopsOf } from "./cost.js";
import { tripCount } from "./trip-count.js";

/** Arithmetic, and bytes read and written. */
export interface Cost {
  readonly flops: number;
  readonly bytes: number;
}

/** Unlike `*`, it gives no NaN where nested loops have overflowed to infinity. */
export const times = (a: number, b: number): number => (a === 0 || b === 0 ? 0 : a * b);

/** A loop of unknown length counts as one trip, and a conditional as its costliest branch. */
export class Workload {
  /** The computations that the entry reaches, callees first. */
  readonly computations: readonly Computation[];
  readonly #perRun = new Map<Computation, Cost>();
  readonly #trips = new Map<Instruction, number | undefined>();
  /** Runs of each computation, and how many of those are outside any fusion. */
  readonly #runs = new Map<Computation, { all: number; unfused: number }>();
  readonly #flopsPerRun = (graph: Computation): number => this.#perRun.get(graph)?.flops ?? 0;

  constructor(readonly module: Module) {
    this.computations = calleesFirst([module.entry]);
    for (const graph of this.computations) if (graph !== module.entry) this.#perRun.set(graph, this.#price(graph));
    this.#runs.set(module.entry, { all: 1, unfused: 1 });
    for (const graph of this.computations.toReversed()) {
      const outer = this.#runs.get(graph);
      if (!outer) continue;
      for (const site of graph.callSites()) {
        for (const [callee, count] of this.#callsOf(site)) {
          const { all = 0, unfused = 0 } = this.#runs.get(callee) ?? {};
          const added = site.callKind === "fused" ? 0 : times(outer.unfused, count);
          this.#runs.set(callee, { all: all + times(outer.all, count), unfused: unfused + added });
        }
      }
    }
  }

  /** 0 for a reducer or a comparator, whose work belongs to the instruction that applies it. */
  runsOf(graph: Computation): number {
    return this.#runs.get(graph)?.all ?? 0;
  }

  /** Over all its runs, without the computations that it runs. In a fusion, FLOPs fall inside and bytes outside. */
  costOf(instr: Instruction): Cost {
    const runs = this.#runs.get(instr.parent);
    if (!runs) return { flops: 0, bytes: 0 };
    return {
      flops: times(runs.all, this.#flopsOf(instr)),
      bytes: runs.unfused === 0 ? 0 : times(runs.unfused, bytesMovedBy(instr)),
    };
  }

  /** One run of it, with the computations that it runs. */
  oneRunOf(instr: Instruction): Cost {
    let flops = this.#flopsOf(instr);
    let bytes = bytesMovedBy(instr);
    for (const [callee, count] of this.#callsOf(instr)) {
      flops += times(count, this.#flopsPerRun(callee));
      if (instr.callKind !== "fused") bytes += times(count, this.#perRun.get(callee)?.bytes ?? 0);
    }
    return { flops, bytes };
  }

  tripsOf(loop: Instruction<"while">): number | undefined {
    if (!this.#trips.has(loop)) this.#trips.set(loop, tripCount(loop));
    return this.#trips.get(loop);
  }

  #flopsOf(instr: Instruction): number {
    return instr.opcode === "custom-call" ? (this.declaredFlopsOf(instr) ?? 0) : flopsOf(instr, this.#flopsPerRun);
  }

  /** What its target says, or else its expansion takes; nothing if neither is known. */
  declaredFlopsOf(instr: Instruction<"custom-call">): number | undefined {
    const declared = resultOrFault(() => targetOf(this.module, instr)?.flops(instr));
    if (typeof declared === "number") return declared;
    if (declared?.kind === "crash") throw this.module.errorAt(instr, declared);
    const expansion = usableExpansion(this.module, instr);
    if (!expansion) return undefined;
    for (const graph of calleesFirst([expansion]))
      if (!this.#perRun.has(graph)) this.#perRun.set(graph, this.#price(graph));
    return this.#flopsPerRun(expansion);
  }

  #price(graph: Computation): Cost {
    let flops = 0;
    let bytes = 0;
    for (const instr of graph.instructions()) {
      const cost = this.oneRunOf(instr);
      flops += cost.flops;
      bytes += cost.bytes;
    }
    return { flops, bytes };
  }

  /** How often one run of `site` runs each callee. */
  #callsOf(site: Instruction): [Computation, number][] {
    if (site.opcode === "while") {
      const trips = this.tripsOf(site) ?? 1;
      return [
        [site.attrs.condition, trips + 1],
        [site.attrs.body, trips],
      ];
    }
    if (site.opcode !== "conditional") return runsCallees(site) ? site.callees.map((callee) => [callee, 1]) : [];
    const excess = (a: Cost | undefined, b: Cost | undefined): number =>
      a && b ? a.flops - b.flops || a.bytes - b.bytes : 0;
    const costliest = site.callees.toSorted((a, b) => excess(this.#perRun.get(b), this.#perRun.get(a)));
    return costliest.slice(0, 1).map((branch) => [branch, 1]);
  }
}
