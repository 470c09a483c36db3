// Applies rules until none fires.
import { Computation } from "../ir/computation.js";
import { fail, HloError, restated } from "../ir/error.js";
import { operandsOf, type Instruction } from "../ir/instruction.js";
import { Module } from "../ir/module.js";
import { OPCODES } from "../ir/ops/index.js";
import { editComputations, type EditOptions } from "./driver.js";
import { isEditable } from "./guards.js";
import { currentRuleMonitor } from "./monitor.js";
import type { Rule } from "./rule.js";
import { tidyIfFused } from "./signatures.js";
import { Wave } from "./wave.js";

/** Finds the rules worth trying on an instruction, by its opcode and those of its first three operands. */
function indexOf(rules: readonly Rule[]): (instr: Instruction) => readonly Rule[] {
  const byOpcode: (readonly Rule[] | undefined)[] = OPCODES.map(() => undefined);
  const candidates = new Map<number, readonly Rule[]>();
  return (instr) => {
    const ofOpcode = (byOpcode[instr.op.index] ??= rules.filter((each) => each.admits(instr.opcode, [])));
    if (ofOpcode.length < 2) return ofOpcode;
    const operands = operandsOf(instr);
    let key = instr.op.index;
    for (let i = 0; i < 3; i++)
      key = key * (OPCODES.length + 1) + (i < operands.length ? operands[i]!.op.index + 1 : 0);
    let found = candidates.get(key);
    if (found) return found;
    const opcodes = operands.slice(0, 3).map(({ opcode }) => opcode);
    found = ofOpcode.filter((each) => each.admits(instr.opcode, opcodes));
    candidates.set(key, found);
    return found;
  };
}

const indexes = new WeakMap<readonly Rule[], ReturnType<typeof indexOf>>();

/** How to apply rules. */
export interface ApplyOptions extends Pick<EditOptions, "memo"> {
  /** For a computation: a version at which none of the rules applied. */
  readonly since?: number | undefined;
}

/**
 * Applies `rules` to a module or to one computation until none fires. Earlier rules win. Keep the list in a constant:
 * it is indexed once. With `memo` or `since`, it looks only within two users of what has changed since.
 */
export function applyRules(target: Module | Computation, rules: readonly Rule[], options: ApplyOptions = {}): void {
  if (target instanceof Module) return settleModule(target, rules, options.memo ?? {});
  if (!isEditable(target)) return;
  const { version } = target;
  settle(target, rules, options.since);
  if (target.version !== version) tidyIfFused(target);
}

/** How deep rules may go on making computations in which they fire again. */
const MAX_NESTING = 16;

function settleModule(module: Module, rules: readonly Rule[], memo: object): void {
  const edit = (graph: Computation, since: number): void => settle(graph, rules, since || undefined, module);
  for (let depth = 0; depth < MAX_NESTING; depth++) {
    const before = module.computations;
    editComputations(module, edit, { memo });
    if (module.computations === before) return;
    const known = new Set(before);
    if (module.computations.every((graph) => known.has(graph))) return;
  }
  fail("the rules do not converge: they fire again in each computation that they make");
}

/** How many levels of users a change is shown to. Patterns seldom look deeper. */
const REACH = 2;

function settle(graph: Computation, rules: readonly Rule[], since: number | undefined, module?: Module): void {
  const candidatesFor = indexes.get(rules) ?? indexOf(rules);
  indexes.set(rules, candidatesFor);
  const monitor = currentRuleMonitor();
  monitor?.seeks?.(rules);
  const touched: Instruction[] = [];
  let fuel = 1000 + 100 * graph.size;

  function attempt(rule: Rule, instr: Instruction): boolean {
    if (monitor?.allows(rule.name) === false) return false;
    try {
      return rule.attempt(instr);
    } catch (error) {
      if (!(error instanceof HloError)) throw error;
      const reword = (message: string): string => `the rule ${rule.name}, at %${instr.name}: ${message}`;
      throw restated(error, { reword, span: error.span ?? module?.locate(instr) });
    }
  }

  function fire(instr: Instruction): boolean {
    const candidates = candidatesFor(instr);
    for (let i = 0; i < candidates.length; i++) {
      const each = candidates[i]!;
      if (each.mayApply(instr) && attempt(each, instr)) {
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
    const { queue } = wave;
    let firstNewId = graph.idLimit;
    for (let place = 0; place < queue.length; place++) {
      for (let instr = queue[place]; instr; instr = urgent.pop()) {
        wave.markVisited(instr);
        if (!instr.isLive || !fire(instr)) continue;
        for (let other = touched.pop(); other; other = touched.pop()) {
          if (!wave.isWhole || wave.hasVisited(other)) unseen.push(other);
          if (other.id >= firstNewId) urgent.push(other);
          else if (!wave.isWhole) wave.add(other);
        }
        firstNewId = graph.idLimit;
      }
    }
    return unseen;
  }

  const outer = graph.onTouch;
  graph.onTouch = (instr) => touched.push(instr);
  try {
    const wave = new Wave();
    const spread = (start: Instruction[]): void => {
      for (let changed = start; changed.length > 0;) changed = visit(wave.surround(changed, REACH));
    };
    if (since === 0) return spread(visit(wave.cover(graph.instructions())));
    if (since !== undefined) return spread(graph.touchedSince(since));
    // A rule may look further than `REACH`, so only a whole wave in which nothing fires shows that none can.
    for (let fuelBefore = Infinity; fuel < fuelBefore;) {
      fuelBefore = fuel;
      spread(visit(wave.cover(graph.instructions())));
    }
  } finally {
    graph.onTouch = outer;
  }
}
