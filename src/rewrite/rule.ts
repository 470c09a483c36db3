import type { Computation, Emit, Replacement } from "../ir/computation.js";
import { fail } from "../ir/error.js";
import type { Instruction } from "../ir/instruction.js";
import { OPCODES, type Opcode } from "../ir/ops/index.js";
import { currentRuleMonitor } from "./monitor.js";
import type { Bindings, Pattern } from "./pattern.js";

/** A named local rewrite. */
export interface Rule {
  readonly name: string;
  /** @internal */ readonly opcodes: readonly Opcode[];
  /** @internal */ apply(instr: Instruction): boolean;
}

/** Replaces what `pattern` matches by what `rewrite` returns; a falsy result declines. `root` is always captured. */
export function rule<K extends Opcode, C extends object>(
  name: string,
  pattern: Pattern<K, C>,
  rewrite: (captures: C & { readonly root: Instruction<K> }, emit: Emit) => Replacement,
): Rule {
  return {
    name,
    opcodes: pattern.opcodes ?? OPCODES,
    apply(root) {
      const bound: Bindings = { root };
      return pattern.match(root, bound, () => root.parent.replace(root, (emit) => rewrite(bound as never, emit)));
    },
  };
}

const NO_RULES: readonly Rule[] = [];
const indexes = new WeakMap<readonly Rule[], Map<Opcode, Rule[]>>();

function byOpcode(rules: readonly Rule[]): ReadonlyMap<Opcode, readonly Rule[]> {
  let index = indexes.get(rules);
  if (index) return index;
  indexes.set(rules, (index = new Map()));
  for (const each of rules) for (const opcode of each.opcodes) index.set(opcode, [...(index.get(opcode) ?? []), each]);
  return index;
}

/** Applies `rules` until none fires. Earlier rules win. Keep the list in a constant: it is indexed once. */
export function applyRules(graph: Computation, rules: readonly Rule[]): void {
  const index = byOpcode(rules);
  const monitor = currentRuleMonitor();
  const outer = graph.onTouch;
  const touched: Instruction[] = [];
  let fuel = 1000 + 100 * graph.size;

  function fire(instr: Instruction): boolean {
    for (const each of index.get(instr.opcode) ?? NO_RULES) {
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

  // A wave visits an instruction once, so that one with many operands or users is not revisited for each of them.
  const lastWave = Array.from({ length: graph.idLimit }, () => 1);
  let [wave, number] = [graph.postOrder(), 1];
  function enqueue(instr: Instruction): void {
    if (lastWave[instr.id] !== number) wave.push(instr);
    lastWave[instr.id] = number;
  }

  graph.onTouch = (instr) => touched.push(instr);
  try {
    while (wave.length > 0) {
      const changed = new Set<Instruction>();
      // What a rule emits is rewritten at once, so that its users see it in its final form.
      const urgent: Instruction[] = [];
      for (const next of wave) {
        for (let instr: Instruction | undefined = next; instr; instr = urgent.pop()) {
          if (!graph.has(instr) || !fire(instr)) continue;
          const firstNewId = lastWave.length;
          while (lastWave.length < graph.idLimit) lastWave.push(0);
          for (let other = touched.pop(); other; other = touched.pop()) {
            changed.add(other);
            if (other.id >= firstNewId) urgent.push(other);
            else enqueue(other);
          }
        }
      }
      [wave, number] = [[], number + 1];
      for (const instr of changed) {
        if (!graph.has(instr)) continue;
        enqueue(instr);
        for (let use = instr.firstUse; use; use = use.next) enqueue(use.user);
      }
    }
  } finally {
    graph.onTouch = outer;
  }
}
