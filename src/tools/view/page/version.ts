import { Workload } from "../../../analysis/workload.js";
import type { Computation } from "../../../ir/computation.js";
import type { Instruction } from "../../../ir/instruction.js";
import type { Module } from "../../../ir/module.js";
import { parseModule } from "../../../parser/index.js";
import { Entrances } from "./entrances.js";

/** The module as it is at one step. */
export class Version {
  readonly module: Module;
  readonly instructions = new Map<string, Instruction>();
  readonly computations = new Map<string, Computation>();
  readonly entrances = new Entrances();
  #workload: Workload | undefined;

  constructor(
    readonly step: number,
    lines: readonly string[],
  ) {
    this.module = parseModule(lines.join("\n"), { allowUnknown: true });
    // What an async op wraps has no name in the text.
    this.module.settleNames();
    for (const graph of this.module.computations) {
      this.computations.set(graph.name, graph);
      for (const instr of graph.instructions()) this.instructions.set(instr.name, instr);
    }
  }

  get workload(): Workload {
    return (this.#workload ??= new Workload(this.module));
  }

  /** A computation stands for its root. */
  find(name: string): Instruction | undefined {
    return this.instructions.get(name) ?? this.computations.get(name)?.root;
  }
}
