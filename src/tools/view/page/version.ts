import { Workload } from "../../../analysis/workload.js";
import type { Computation } from "../../../ir/computation.js";
import type { Instruction } from "../../../ir/instruction.js";
import type { Module } from "../../../ir/module.js";
import { parseModule } from "../../../parser/index.js";
import { link, type Route } from "./route.js";

/** The module as it is at one step. */
export class Version {
  readonly module: Module;
  readonly instructions = new Map<string, Instruction>();
  readonly computations = new Map<string, Computation>();
  #workload: Workload | undefined;

  constructor(
    readonly step: number,
    lines: readonly string[],
  ) {
    this.module = parseModule(lines.join("\n"), { allowUnknown: true });
    for (const graph of this.module.computations) {
      this.computations.set(graph.name, graph);
      for (const instr of graph.instructions()) this.instructions.set(instr.name, instr);
    }
  }

  get workload(): Workload {
    return (this.#workload ??= new Workload(this.module));
  }

  routeTo({ name }: Pick<Instruction, "name">): Route {
    return { step: this.step, name };
  }

  linkTo(instr: Pick<Instruction, "name">, text?: string): HTMLAnchorElement {
    return link(this.routeTo(instr), text);
  }
}
