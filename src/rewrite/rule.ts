import type { Computation, Emit } from "../ir/computation.js";
import type { Replacement } from "../ir/replacement.js";
import { fail } from "../ir/error.js";
import { operandsOf, type Instruction } from "../ir/instruction.js";
import { OPCODES, opOf, type Opcode } from "../ir/ops/index.js";
import { currentRuleMonitor } from "./monitor.js";
import { Pattern, type Bindings, type Operand } from "./pattern.js";
import { Wave } from "./wave.js";

/** A named local rewrite. */
export interface Rule {
  readonly name: string;
  /** @internal Whether it may match an instruction of this opcode whose first operands have those. */
  admits(opcode: Opcode, operands: readonly Opcode[]): boolean;
  /** @internal */ apply(instr: Instruction): boolean;
}

/** Replaces what `pattern` matches by what `rewrite` returns; a falsy result declines. `root` is always captured. */
export function rule<K extends Opcode, C extends object>(
  name: string,
  pattern: Pattern<K, C>,
  rewrite: (captures: C & { readonly root: Instruction<K> }, emit: Emit) => Replacement,
): Rule {
  const fits = (operands: readonly Opcode[]): boolean =>
    operands.every((opcode, i) => mayHave(pattern.operands?.[i], opcode));
  return {
    name,
    admits: (opcode, operands) =>
      mayHave(pattern, opcode) &&
      (fits(operands) || (opOf(opcode).traits.has("commutative") && fits(operands.toReversed()))),
    apply(root) {
      const bound: Bindings = { root };
      return pattern.match(root, bound, () => root.parent.replace(root, (emit) => rewrite(bound as never, emit)));
    },
  };
}

const mayHave = (pattern: Operand | undefined, opcode: Opcode): boolean =>
  !(pattern instanceof Pattern) || (pattern.opcodes?.includes(opcode) ?? true);

/** Finds the rules worth trying on an instruction, by its opcode and those of its first three operands. */
function indexOf(rules: readonly Rule[]): (instr: Instruction) => readonly Rule[] {
  const candidates = new Map<number, readonly Rule[]>();
  return (instr) => {
    const operands = operandsOf(instr);
    let key = instr.op.index;
    for (let i = 0; i < 3; i++)
      key = key * (OPCODES.length + 1) + (i < operands.length ? operands[i]!.op.index + 1 : 0);
    let found = candidates.get(key);
    if (found) return found;
    const opcodes = operands.slice(0, 3).map(({ opcode }) => opcode);
    candidates.set(key, (found = rules.filter((each) => each.admits(instr.opcode, opcodes))));
    return found;
  };
}

const indexes = new WeakMap<readonly Rule[], ReturnType<typeof indexOf>>();

/** Applies `rules` until none fires. Earlier rules win. Keep the list in a constant: it is indexed once. */
export const applyRules = (graph: Computation, rules: readonly Rule[]): void => reapplyRules(graph, rules, 0);

/** How many levels of users a change is shown to. Patterns seldom look deeper. */
const REACH = 2;

/** As `applyRules`, for a graph in which none of them applied at version `since`. It looks only at what is new. */
export function reapplyRules(graph: Computation, rules: readonly Rule[], since: number): void {
  const candidatesFor = indexes.get(rules) ?? indexOf(rules);
  indexes.set(rules, candidatesFor);
  const monitor = currentRuleMonitor();
  const touched: Instruction[] = [];
  let fuel = 1000 + 100 * graph.size;

  function fire(instr: Instruction): boolean {
    for (const each of candidatesFor(instr)) {
      if (monitor?.allows(each.name) === false) continue;
      if (each.apply(instr)) {
        monitor?.fired(each.name);
        if (--fuel < 0) fail(`the rules do not converge in ${graph.name}; the last to fire was ${each.name}`);
        return true;
      }
      // A rule that declined must not requeue what it emitted.
      if (touched.length > 0) touched.length = 0;
    }
    return false;
  }

  /**
   * Visits each of `wave` once, so that an instruction with many operands is not revisited for each of them, and with
   * them what they touch. Returns the touched instructions that have a user who may not have seen the change.
   */
  function visit(wave: Wave): Instruction[] {
    const unseen: Instruction[] = [];
    // What a rule emits is rewritten at once, so that its users see it in its final form.
    const urgent: Instruction[] = [];
    for (const next of wave.queue) {
      for (let instr: Instruction | undefined = next; instr; instr = urgent.pop()) {
        const firstNewId = graph.idLimit;
        wave.markVisited(instr);
        if (!instr.isLive || !fire(instr)) continue;
        for (let other = touched.pop(); other; other = touched.pop()) {
          if (!wave.isWhole || wave.hasVisited(other)) unseen.push(other);
          if (other.id >= firstNewId) urgent.push(other);
          else if (!wave.isWhole) wave.add(other);
        }
      }
    }
    return unseen;
  }

  const outer = graph.onTouch;
  graph.onTouch = (instr) => touched.push(instr);
  try {
    const wave = new Wave();
    let changed = since === 0 ? visit(wave.cover(graph)) : graph.touchedSince(since);
    while (changed.length > 0) changed = visit(wave.surround(changed, REACH));
  } finally {
    graph.onTouch = outer;
  }
}
