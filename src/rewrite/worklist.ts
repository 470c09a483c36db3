// Applies rules until none fires.
import { Computation } from "../ir/computation.js";
import { fail, HloError, restated } from "../ir/error.js";
import { operandsOf, type Instruction } from "../ir/instruction.js";
import { Module } from "../ir/module.js";
import { OPCODES } from "../ir/ops/index.js";
import { remembered } from "../ir/remembered.js";
import { editComputations, type EditOptions } from "./driver.js";
import { isEditable } from "./guards.js";
import { currentRuleMonitor } from "./monitor.js";
import type { Rule } from "./rule.js";
import { tidyIfFused } from "./signatures.js";
import { Wave } from "./wave.js";

/** Finds the rules worth trying on an instruction, by its opcode and those of its first three operands. */
class RuleIndex {
  readonly #byOpcode: (readonly Rule[] | undefined)[] = OPCODES.map(() => undefined);
  readonly #byOperands = new Map<number, readonly Rule[]>();

  constructor(readonly rules: readonly Rule[]) {}

  candidatesFor(instr: Instruction): readonly Rule[] {
    const ofOpcode = (this.#byOpcode[instr.op.index] ??= admitting(this.rules, instr, 0));
    if (ofOpcode.length < 2) return ofOpcode;
    const operands = operandsOf(instr);
    let key = instr.op.index;
    for (let i = 0; i < 3; i++)
      key = key * (OPCODES.length + 1) + (i < operands.length ? operands[i]!.op.index + 1 : 0);
    let found = this.#byOperands.get(key);
    if (found) return found;
    found = admitting(ofOpcode, instr, 3);
    this.#byOperands.set(key, found);
    return found;
  }
}

/** The rules that may match `instr`, going by its opcode and those of its first `count` operands. */
function admitting(rules: readonly Rule[], instr: Instruction, count: number): Rule[] {
  const opcodes = operandsOf(instr)
    .slice(0, count)
    .map(({ opcode }) => opcode);
  return rules.filter((each) => each.admits(instr.opcode, opcodes));
}

const indexes = new WeakMap<readonly Rule[], RuleIndex>();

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
  currentRuleMonitor()?.seeks?.(rules);
  const run = new RuleRun(
    graph,
    remembered(indexes, rules, () => new RuleIndex(rules)),
    module,
  );
  const outer = graph.touched;
  graph.touched = run.touched;
  try {
    if (since === 0) run.coverAll();
    else if (since !== undefined) run.spread(graph.touchedSince(since));
    // A rule may look further than `REACH`, so only a whole wave in which nothing fires shows that none can.
    else while (run.coverAll());
  } finally {
    graph.touched = outer;
  }
}

/** The rules at work on one computation. */
class RuleRun {
  readonly touched: Instruction[] = [];
  readonly #wave = new Wave();
  readonly #monitor = currentRuleMonitor();
  #fuel: number;

  constructor(
    readonly graph: Computation,
    readonly index: RuleIndex,
    readonly module: Module | undefined,
  ) {
    this.#fuel = 1000 + 100 * graph.size;
  }

  /** Visits every instruction, and then what that changes. True if a rule fired. */
  coverAll(): boolean {
    const before = this.#fuel;
    this.spread(this.#visit(this.#wave.cover(this.graph.instructions())));
    return this.#fuel < before;
  }

  spread(start: Instruction[]): void {
    for (let changed = start; changed.length > 0;) changed = this.#visit(this.#wave.surround(changed, REACH));
  }

  /**
   * Visits each of `wave` once, so that an instruction with many operands is not revisited for each of them, and with
   * them what they touch. Returns the touched instructions that have a user who may not have seen the change.
   */
  #visit(wave: Wave): Instruction[] {
    const { graph, touched } = this;
    const unseen: Instruction[] = [];
    // What a rule emits is rewritten at once, so that its users see it in its final form.
    const urgent: Instruction[] = [];
    const { queue } = wave;
    let firstNewId = graph.idLimit;
    for (let place = 0; place < queue.length; place++) {
      for (let instr = queue[place]; instr; instr = urgent.pop()) {
        wave.markVisited(instr);
        if (!instr.isLive || !this.#fire(instr)) continue;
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

  #fire(instr: Instruction): boolean {
    const candidates = this.index.candidatesFor(instr);
    for (let i = 0; i < candidates.length; i++) {
      const each = candidates[i]!;
      if (each.pattern.screen(instr) && this.#attempt(each, instr)) return true;
    }
    return false;
  }

  #attempt(rule: Rule, instr: Instruction): boolean {
    if (this.#monitor?.allows(rule.name) === false) return false;
    try {
      if (!rule.attempt(instr)) {
        // A rule that declined must not requeue what it emitted.
        if (this.touched.length > 0) this.touched.length = 0;
        return false;
      }
    } catch (error) {
      throw error instanceof HloError ? blaming(rule, instr, error, this.module) : error;
    }
    this.#monitor?.fired(rule.name);
    if (--this.#fuel < 0) fail(`the rules do not converge in ${this.graph.name}; the last to fire was ${rule.name}`);
    return true;
  }
}

const blaming = (rule: Rule, instr: Instruction, error: HloError, module: Module | undefined): HloError =>
  restated(error, {
    reword: (message) => `the rule ${rule.name}, at %${instr.name}: ${message}`,
    span: error.span ?? module?.locate(instr),
  });
