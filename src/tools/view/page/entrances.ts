import type { Computation } from "../../../ir/computation.js";
import type { Instruction } from "../../../ir/instruction.js";

export interface Call {
  readonly site: Instruction;
  /** How many sites call the same computation. */
  readonly choices: number;
  /** The computation has several callers, and was entered by none of them. */
  readonly isGuess: boolean;
}

/** Remembers by which of its call sites each computation was last entered. */
export class Entrances {
  readonly #chosen = new Map<Computation, Instruction>();
  readonly #callers = new Map<Computation, readonly Instruction[]>();

  choose(site: Instruction): void {
    for (const callee of site.callees) this.#chosen.set(callee, site);
    // In the text, one line stands for the start and for what it wraps.
    if (site.opcode === "async-start") this.choose(site.attrs.calls.root);
  }

  /** The calls that lead to `graph`, outermost first. `last`, if it calls `graph`, is the innermost. */
  pathTo(graph: Computation, last?: Instruction): Call[] {
    const path: Call[] = [];
    let call = this.#callOf(graph, last);
    for (; call; call = this.#callOf(call.site.parent)) path.push(call);
    return path.reverse();
  }

  /** What an address needs of `pathTo`. */
  via(graph: Computation, last?: Instruction): string[] {
    return this.pathTo(graph, last)
      .filter(({ choices, isGuess }) => choices > 1 && !isGuess)
      .map(({ site }) => site.name);
  }

  #callOf(graph: Computation, wanted?: Instruction): Call | undefined {
    const callers = this.#callers.get(graph) ?? graph.callers();
    this.#callers.set(graph, callers);
    const candidates = wanted?.opcode === "async-start" ? [wanted, wanted.attrs.calls.root] : [wanted];
    const chosen = candidates.find((each) => each?.callees.includes(graph)) ?? this.#chosen.get(graph);
    const site = chosen ?? callers[0];
    return site && { site, choices: callers.length, isGuess: !chosen && callers.length > 1 };
  }
}
