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
  // An iterator over a Set also visits what is added meanwhile.
  const worklist = new Set(graph.postOrder().filter((instr) => index.has(instr.opcode)));
  const enqueue = (instr: Instruction): void => {
    if (index.has(instr.opcode)) worklist.add(instr);
  };
  const touched = new Set<Instruction>();
  const outer = graph.onTouch;
  let fuel = 1000 + 100 * graph.size;
  graph.onTouch = (instr) => touched.add(instr);
  try {
    for (const instr of worklist) {
      worklist.delete(instr);
      if (!graph.has(instr)) continue;
      // A rule that declined must not requeue what it emitted.
      if (touched.size > 0) touched.clear();
      const fired = index.get(instr.opcode)?.find((each) => (monitor?.allows(each.name) ?? true) && each.apply(instr));
      if (!fired) continue;
      monitor?.fired(fired.name);
      if (--fuel < 0) fail(`the rules do not converge in ${graph.name}; the last to fire was ${fired.name}`);
      for (const changed of touched) {
        if (!graph.has(changed)) continue;
        enqueue(changed);
        for (const user of changed.users()) enqueue(user);
      }
    }
  } finally {
    graph.onTouch = outer;
  }
}
