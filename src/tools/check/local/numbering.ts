// Gives each array of a module its term. Calls, fusions, tuples and copies leave no trace in terms, so a change that
// only restructures leaves every term as it was.
import { hasTargetTrait, usableExpansion } from "../../../custom-calls/index.js";
import { isManualEdge } from "../../../custom-calls/manual-regions.js";
import { streamOfElided } from "../../../interp/elided.js";
import { branchTaken } from "../../../interp/machine.js";
import type { Computation } from "../../../ir/computation.js";
import { ensure } from "../../../ir/error.js";
import { isElided, operandsOf, type Instruction } from "../../../ir/instruction.js";
import { at } from "../../../ir/lists.js";
import type { Module } from "../../../ir/module.js";
import { ShapeTree } from "../../../ir/shape-tree.js";
import { printShapeWithLayout, sameShape, type Shape } from "../../../ir/shape.js";
import { shardingKey } from "../../../ir/sharding/sharding.js";
import { scalarOf } from "./folding.js";
import { numberLoop, type Loops } from "./loops.js";
import type { Matcher } from "./matcher.js";
import type { Event, Order } from "./order.js";
import { Scope, type Entry, type Hint } from "./scope.js";
import type { Term, Terms, Value } from "./terms.js";

/** One computation in one place of the call tree. */
export interface Frame {
  /** Where its instructions are noted, and where those of the old version were. */
  readonly scope: Scope;
  readonly old: Scope | undefined;
  /** What decides whether, and how often, it runs. */
  readonly guard: readonly Term[];
  readonly caller: Event | undefined;
  readonly depth: number;
}

/** An instruction that is being numbered. */
export interface Site {
  readonly instr: Instruction;
  readonly operands: readonly Value[];
  readonly frame: Frame;
  readonly entry: Entry;
  readonly hint: Hint | undefined;
  readonly event: Event | undefined;
}

/** What the numberings of both versions share. */
export interface Tables {
  readonly terms: Terms;
  readonly loops: Loops;
  /** The user's own kernels, by target. */
  readonly customCalls: object;
}

interface CallOptions {
  readonly graph?: Computation;
  readonly guard?: readonly Term[];
  readonly old?: readonly (Scope | undefined)[];
}

const DEEPEST_CALLS = 200;

export class Numbering {
  /** A term for each side effect. Tokens order them, and so does `order`. */
  readonly effects: Term[] = [];
  readonly #occurrences = new Map<Term, number>();
  readonly #reducers = new Map<Computation, { readonly result: readonly Term[]; readonly scope: Scope }>();

  /** The new version is numbered with a `matcher`, which puts the old version's terms in place of equal ones. */
  constructor(
    readonly module: Module,
    readonly tables: Tables,
    readonly order: Order | undefined,
    readonly matcher?: Matcher,
  ) {}

  numberEntry(scope: Scope, old?: Scope): Value {
    const { entry } = this.module;
    this.tables.terms.startVersion();
    const frame = { scope, old, guard: [], caller: undefined, depth: 0 };
    return this.#number(entry, this.#parametersOf(entry, "argument"), frame);
  }

  /** Numbers the callee at `index` of a site, beside what the old version called there. */
  call(site: Site, index: number, args: readonly Value[], options: CallOptions = {}): Value {
    const { instr, frame, entry, hint, event } = site;
    const { graph = at(instr.callees, index), guard = [], old = hint?.entry.callees } = options;
    ensure(frame.depth < DEEPEST_CALLS, () => `its calls nest over ${DEEPEST_CALLS} deep`);
    const scope = (entry.callees[index] = new Scope());
    const inner = {
      scope,
      old: old?.[index],
      guard: [...frame.guard, ...guard],
      caller: event,
      depth: frame.depth + 1,
    };
    return this.#number(graph, args, inner);
  }

  /** Forgets the side effects after the first `count`, so that a computation can be numbered again. */
  rewind(count: number): void {
    for (const { operands } of this.effects.splice(count)) {
      const action = at(operands, 0);
      this.#occurrences.set(action, this.#occurrences.get(action)! - 1);
    }
  }

  #parametersOf({ parameters }: Computation, what: string): Value[] {
    const { terms } = this.tables;
    return parameters.map(({ shape }, number) =>
      ShapeTree.of(shape, (leaf, index) => terms.of(`${what} ${number} ${index.join()}`, { kind: "given" }, leaf, [])),
    );
  }

  #number(graph: Computation, args: readonly Value[], frame: Frame): Value {
    const entries = new Map<Instruction, Entry>();
    const events = this.order?.enter(frame.caller);
    for (const instr of graph.schedule()) {
      const operands = operandsOf(instr).map((operand) => entries.get(operand)!.value!);
      const entry: Entry = { instr, callees: [] };
      const site = { instr, operands, frame, entry, hint: frame.old?.hintFor(instr), event: events?.(instr) };
      entry.value = instr.opcode === "parameter" ? at(args, instr.attrs.number) : this.#valueOf(site);
      entries.set(instr, entry);
      if (!this.matcher) frame.scope.add(entry);
    }
    return entries.get(graph.root)!.value!;
  }

  #valueOf(site: Site): Value {
    const { instr, operands } = site;
    if (instr.opcode === "tuple")
      return new ShapeTree(
        instr.shape,
        operands.flatMap(({ leaves }) => leaves),
      );
    if (instr.opcode === "get-tuple-element") return at(operands, 0).at(instr.attrs.index);
    if (instr.hasTrait("identity") && sameShape(instr.shape, at(operands, 0).shape)) return at(operands, 0);
    if (instr.opcode === "call" || instr.opcode === "fusion") return this.call(site, 0, operands);
    if (instr.opcode === "conditional") return this.#conditional(site);
    if (instr.opcode === "while") return numberLoop(this, site);
    const graph = this.#expansionOf(instr);
    return graph ? this.#expanded(site, graph) : this.#op(site);
  }

  /** The names in an expansion repeat, and so tell nothing of what its instructions were. */
  #expanded(site: Site, graph: Computation): Value {
    const { entry, hint, operands } = site;
    const given = (entry.operands = operands.flatMap(({ leaves }) => leaves));
    const aligned = ((hint && this.matcher?.alignOperands(hint, given, "unlikely")) ?? given).values();
    const args = operands.map((operand) => operand.map(() => aligned.next().value!));
    return this.call(site, 0, args, { graph, old: [] });
  }

  /** The plain HLO that a custom call stands for, which for a sharding constraint is nothing at all. */
  #expansionOf(instr: Instruction): Computation | undefined {
    if (instr.opcode !== "custom-call" || instr.hasSideEffect || instr.callees.length > 0) return undefined;
    const isUsers = Object.hasOwn(this.tables.customCalls, instr.attrs.custom_call_target);
    return isUsers ? undefined : usableExpansion(this.module, instr);
  }

  #conditional(site: Site): Value {
    const { instr, operands, entry, hint } = site;
    const { terms } = this.tables;
    const given = at(operands, 0).leaves;
    const selector = at((hint && this.matcher?.alignOperands(hint, given, "unlikely")) ?? given, 0);
    // A pass may put the branches in another order.
    const oldPlaces = new Map(hint?.entry.instr.callees.map(({ name }, i) => [name, i]));
    const old = instr.callees.map(({ name }, i) => hint?.entry.callees[oldPlaces.get(name) ?? i]);
    entry.operands = [selector];
    const known = scalarOf(this.module, selector);
    if (known) {
      const taken = branchTaken(known, instr.callees.length);
      return this.call(site, taken, [at(operands, taken + 1)], { old });
    }
    const branches = instr.callees.map((_, i) => {
      const guard = terms.of(`branch ${i}`, { kind: "given" }, selector.shape, [selector]);
      return this.call(site, i, [at(operands, i + 1)], { guard: [guard], old }).leaves;
    });
    let place = 0;
    return ShapeTree.of(instr.shape, (leaf) => {
      const options = branches.map((leaves) => at(leaves, place));
      place++;
      if (options.every((option) => option === options[0])) return at(options, 0);
      return this.#made(terms.of("choice", { kind: "choice" }, leaf, [selector, ...options]));
    });
  }

  #op(site: Site): Value {
    const { instr, entry, hint } = site;
    const { matcher } = this;
    const reducers = instr.callees.flatMap((callee, i) => this.#reducer(site, callee, i));
    const what = (entry.what = `${this.#describe(instr)} ${reducers.map(({ id }) => id).join()}`);
    const operands = (entry.operands = site.operands.flatMap(({ leaves }) => leaves));
    let term = (entry.term = this.#termOf(instr, what, operands));
    if (matcher && hint && term !== hint.entry.term) {
      const isSameOp = hint.entry.what === what && sameShape(hint.entry.instr.shape, instr.shape);
      const agreement = !isSameOp ? "unlikely" : matcher.canCompute(term) ? "expected" : "required";
      term = this.#termOf(instr, what, matcher.alignOperands(hint, operands, agreement));
    }
    if (reducers.length > 0) term.needs = reducers;
    const value = this.#opened(instr.hasSideEffect ? this.#effect(site, term) : this.#made(term), instr.shape);
    return matcher && hint ? matcher.alignResult(hint, value) : value;
  }

  #made(term: Term): Term {
    this.matcher?.note(term);
    return term;
  }

  #termOf(instr: Instruction, what: string, operands: readonly Term[]): Term {
    const { terms } = this.tables;
    if (instr.opcode === "convert") return terms.converted(at(operands, 0), instr.shape);
    const ordered = instr.hasTrait("commutative") ? operands.toSorted((a, b) => a.id - b.id) : operands;
    return terms.of(what, isElided(instr) ? { kind: "given" } : { kind: "op", instr }, instr.shape, ordered);
  }

  /** Each run of an op with a side effect gives a value of its own. */
  #effect({ instr, frame, event }: Site, action: Term): Term {
    const { terms } = this.tables;
    const guarded = terms.of("effect", { kind: "given" }, instr.shape, [action, ...frame.guard]);
    const occurrence = this.#occurrences.get(guarded) ?? 0;
    this.#occurrences.set(guarded, occurrence + 1);
    const effect = terms.of(`occurrence ${occurrence}`, { kind: "outcome" }, instr.shape, [guarded]);
    this.effects.push(effect);
    if (event) event.effect = effect;
    return effect;
  }

  #opened(term: Term, shape: Shape): Value {
    if (shape.type !== "tuple") return new ShapeTree(shape, [term]);
    let count = 0;
    return ShapeTree.of(shape, (leaf) => {
      const index = count++;
      return this.#made(this.tables.terms.of(`leaf ${index}`, { kind: "leaf", index }, leaf, [term]));
    });
  }

  /** What a computation that is applied to elements makes of parameters that all such share. */
  #reducer(site: Site, callee: Computation, index: number): readonly Term[] {
    let known = this.#reducers.get(callee);
    if (!known) {
      const { length } = this.effects;
      const args = this.#parametersOf(callee, "element");
      const given = this.call({ ...site, event: undefined, frame: { ...site.frame, guard: [] } }, index, args).leaves;
      const old = site.hint?.entry.reducers?.[index];
      const result = [...((old && this.matcher?.alignQuietly(old, given)) ?? given), ...this.effects.slice(length)];
      this.rewind(length);
      this.#reducers.set(callee, (known = { result, scope: at(site.entry.callees, index) }));
    }
    site.entry.callees[index] = known.scope;
    (site.entry.reducers ??= [])[index] = known.result;
    return known.result;
  }

  /** All that an op's values depend on, besides its shape, its operands and its callees. */
  #describe(instr: Instruction): string {
    if (isElided(instr)) return `elided ${streamOfElided(this.module, instr)}`;
    let text = `${instr.opcode} ${this.tables.terms.attributeText(instr)}`;
    const isForeign = instr.callKind === "opaque";
    if (isForeign) text += instr.backendConfig?.key ?? "";
    // A send names its peers there.
    if (instr.hasTrait("collective") && instr.hasSideEffect) text += instr.frontendAttributes?.text ?? "";
    if (isManualEdge(this.module, instr)) text += cutOf(instr);
    if (readsLayouts(this.module, instr)) {
      text += [instr, ...operandsOf(instr)].map(({ shape }) => printShapeWithLayout(shape)).join();
    }
    return text;
  }
}

/** How the edge of a `shard_map` cuts or joins its arrays. Without Shardy, its operands' shardings tell too. */
function cutOf(edge: Instruction): string {
  const sharded = edge.sharding ? [edge, ...operandsOf(edge)] : [];
  return [edge.frontendAttributes?.text, ...sharded.map(({ sharding }) => sharding && shardingKey(sharding))].join();
}

export const readsLayouts = (module: Module, instr: Instruction): boolean =>
  instr.opcode === "bitcast" || hasTargetTrait(module, instr, "reads-layouts");
