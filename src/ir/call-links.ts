// A computation's place in the call graph, kept in step with every edit.
import type { Computation } from "./computation.js";
import type { Instruction } from "./instruction.js";
import type { AnyOp, Opcode } from "./ops/index.js";

let callEdits = 0;
/** Rises whenever any computation gains or loses a call site. */
export const callGraphVersion = (): number => callEdits;

/** How many callers have one op. Few computations have callers of two. */
interface Tally {
  readonly op: AnyOp;
  count: number;
  readonly next: Tally | undefined;
}

export class CallLinks {
  /** Its instructions that call a computation. */
  sites: Set<Instruction> | undefined = undefined;
  /** The instructions that call it. */
  callers: Set<Instruction> | undefined = undefined;
  /** Instructions with an effect of their own, plus calls to computations that have one. */
  effects = 0;
  /** It has left its module, and comes back only if it is called again. */
  isDisposed = false;
  /** Its callers by opcode, so that asking takes no walk over them. */
  #tally: Tally | undefined = undefined;

  isCalledBy(opcode: Opcode): boolean {
    for (let each = this.#tally; each; each = each.next) if (each.op.opcode === opcode) return each.count > 0;
    return false;
  }

  get isCalledByCollective(): boolean {
    for (let each = this.#tally; each; each = each.next)
      if (each.count > 0 && each.op.traits.has("collective")) return true;
    return false;
  }

  /** Notes that one of its own instructions comes or goes. */
  register(instr: Instruction, step: 1 | -1): void {
    if (instr.hasOwnEffect) countEffect(instr.parent, step);
    for (const callee of instr.callees) {
      callEdits++;
      this.sites ??= new Set();
      if (step > 0) this.sites.add(instr);
      else this.sites.delete(instr);
      callee.links.#countCaller(instr, step);
      if (step > 0 && callee.links.isDisposed) this.#restore(callee);
      if (callee.hasSideEffect) countEffect(instr.parent, step);
    }
  }

  dispose(): void {
    this.isDisposed = true;
    callEdits++;
    for (const site of this.sites ?? []) for (const callee of site.callees) callee.links.#countCaller(site, -1);
  }

  #restore(outermost: Computation): void {
    const pending = [outermost];
    for (let graph = pending.pop(); graph; graph = pending.pop()) {
      if (!graph.links.isDisposed) continue;
      graph.links.isDisposed = false;
      // Its instructions may have left their names to copies.
      graph.namedBelow = Math.min(graph.namedBelow, 0);
      for (const site of graph.callSites()) {
        for (const callee of site.callees) {
          callee.links.#countCaller(site, 1);
          pending.push(callee);
        }
      }
    }
  }

  #countCaller(site: Instruction, step: 1 | -1): void {
    this.callers ??= new Set();
    const before = this.callers.size;
    if (step > 0) this.callers.add(site);
    else this.callers.delete(site);
    let tally = this.#tally;
    while (tally && tally.op !== site.op) tally = tally.next;
    tally ??= this.#tally = { op: site.op, count: 0, next: this.#tally };
    tally.count += this.callers.size - before;
  }
}

/** A computation's first effect, and the loss of its last, pass up to its callers. */
function countEffect(innermost: Computation, step: 1 | -1): void {
  const pending = [innermost];
  for (let graph = pending.pop(); graph; graph = pending.pop()) {
    graph.links.effects += step;
    if (graph.links.effects !== Math.max(step, 0)) continue;
    for (const site of graph.callers()) {
      for (const callee of site.callees) if (callee === graph) pending.push(site.parent);
    }
  }
}
