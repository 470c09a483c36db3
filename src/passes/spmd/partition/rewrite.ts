// Replaces all the instructions of a computation by ones of other shapes. The old stay whole until the new are built.
import { builderOf, type Changes, type Computation, type Instruction } from "../../../toolkit/index.js";

export class Rewrite {
  readonly #old: readonly Instruction[];
  /** The new instruction that takes over an old one's name and control edges. */
  readonly #heirs = new Map<Instruction, Instruction>();
  /** The ids of what was built for each old instruction end here. */
  readonly #idLimits: number[] = [];

  constructor(readonly graph: Computation) {
    this.#old = graph.schedule();
  }

  each(build: (old: Instruction) => void): void {
    for (const old of this.#old) {
      build(old);
      this.#idLimits.push(this.graph.idLimit);
    }
  }

  redo(old: Instruction, changes: Changes): Instruction {
    const copy = this.graph.clone(old, changes);
    if (!this.#heirs.has(old)) {
      this.#heirs.set(old, copy);
      this.graph.inheritName(copy, old);
    }
    return copy;
  }

  /** For an instruction that is ordered, but of which no copy was made. */
  standIn(old: Instruction, valueOf: () => Instruction): void {
    if (!this.#heirs.has(old)) this.#heirs.set(old, builderOf(this.graph).emit("opt-barrier", [valueOf()]));
  }

  finish(root: Instruction): void {
    const { graph } = this;
    graph.setRoot(root);
    for (const old of this.#old) {
      for (const earlier of old.controlPredecessors) {
        graph.order(this.#heirs.get(earlier)!, this.#heirs.get(old)!);
        graph.unorder(earlier, old);
      }
    }
    for (const old of this.#old.toReversed()) graph.remove(old);
    const built = graph.instructions();
    this.#passOnMetadata(built);
    graph.prune(built);
  }

  #passOnMetadata(built: readonly Instruction[]): void {
    let source = 0;
    for (const instr of built) {
      while (instr.id >= (this.#idLimits[source] ?? Infinity)) source++;
      const metadata = this.#old[source]?.metadata;
      if (metadata && !instr.metadata) this.graph.annotate(instr, { metadata });
    }
  }
}
