import { changeAnnotations, withMetadata, type AnnotationChanges } from "./annotations/index.js";
import { CallLinks } from "./call-links.js";
import { ensure, fail } from "./error.js";
import { linkUse, Node, operandsOf, unlinkUse, type Instruction, type Operands, type Use } from "./instruction.js";
import { InstructionList } from "./instruction-list.js";
import { at } from "./lists.js";
import { emptyListLike, listOfLength } from "./object-layouts.js";
import { opOf, type AnyAttrs, type AnyOp, type GivenAttrs, type Opcode, type Ops } from "./ops/index.js";
import { ParameterList } from "./parameter-list.js";
import {
  canStandIn,
  ensureEffectSurvives,
  inheritAnnotations,
  ownsLayout,
  proposalOf,
  type Proposal,
  type Replacement,
} from "./replacement.js";
import type { Shape, Signature } from "./shape.js";
import { dependencyOrder } from "./traversal.js";

type EmitTail<K extends Opcode> = Ops[K] extends { check: unknown }
  ? [attrs: GivenAttrs<K>, shape: Shape]
  : {} extends GivenAttrs<K>
    ? [attrs?: GivenAttrs<K>, shape?: Shape]
    : [attrs: GivenAttrs<K>, shape?: Shape];

/** Adds an instruction, checking it and inferring its shape. Broadcast, reshape, convert and their kin need the shape. */
export type Emit = <K extends Opcode>(
  opcode: K,
  operands: NoInfer<Operands<K>>,
  ...tail: NoInfer<EmitTail<K>>
) => Instruction<K>;

/** What differs in a copy of an instruction. */
export interface Changes<I extends Instruction = Instruction> {
  readonly shape?: Shape;
  readonly operands?: readonly Instruction[];
  readonly attrs?: Partial<I["attrs"]>;
  /** The computation to call in place of each callee. */
  readonly callee?: ((original: Computation) => Computation) | undefined;
}

const NO_OPERANDS = emptyListLike(undefined) as never[];

/** One clock for all graphs, so that versions can be compared across them. */
let clock = 0;
export const tick = (): number => ++clock;

/** A graph of instructions with one root. It owns every edit, and keeps use lists and its version true. */
export class Computation {
  /** Rises with every edit, so that "changed" is observed and never reported. */
  version = tick();
  name: string;
  executionThread = "main";
  /** @internal Its `idLimit` when names were last made unique; -1 if not even its own name is. */
  namedBelow = -1;
  /** @internal */ offset = -1;
  /** @internal */ readonly links = new CallLinks();
  /** @internal If set, it gets each instruction that is added, or whose operands or users change. */
  touched: Instruction[] | undefined = undefined;

  readonly #list = new InstructionList();
  readonly #parameters = new ParameterList();
  #root: Instruction | undefined;
  #nextId = 0;
  /** While a replacement is built: what it replaces, and what it has added. */
  #draft: { readonly old: Instruction; readonly added: Instruction[] } | undefined;

  /** @internal */
  constructor(name: string) {
    this.name = name;
  }

  get root(): Instruction {
    return this.#root ?? fail(`computation ${this.name} has no root`);
  }
  get size(): number {
    return this.#list.size;
  }
  /** Above every instruction's `id`, for tables indexed by it. */
  get idLimit(): number {
    return this.#nextId;
  }
  /** In the order of their numbers. */
  get parameters(): readonly Instruction<"parameter">[] {
    return this.#parameters.sorted;
  }
  /** @internal */
  get parameterCount(): number {
    return this.#parameters.count;
  }
  get signature(): Signature {
    return { parameters: this.parameters.map((parameter) => parameter.shape), result: this.root.shape };
  }
  /** Whether running it has a side effect, however deep in its callees. */
  get hasSideEffect(): boolean {
    return this.links.effects > 0;
  }

  has(instr: Instruction): boolean {
    return instr.parent === this && instr.isLive;
  }
  /** @internal */
  isRoot(instr: Instruction): boolean {
    return this.#root === instr;
  }
  /** A snapshot of its instructions that call a computation. */
  callSites(): Instruction[] {
    return this.links.sites ? [...this.links.sites] : [];
  }
  /** A snapshot of the instructions that call it. */
  callers(): Instruction[] {
    return this.links.callers ? [...this.links.callers] : [];
  }
  get callerCount(): number {
    return this.links.callers?.size ?? 0;
  }
  /** Whether an instruction of this opcode calls it. */
  isCalledBy(opcode: Opcode): boolean {
    return this.links.isCalledBy(opcode);
  }

  /** A snapshot in the order of definition. A replacement stands where the old instruction did. */
  instructions(): Instruction[] {
    return this.#list.array.slice();
  }

  /** @internal Those at its end whose ids are at least this. */
  appendedSince(firstId: number): Instruction[] {
    const appended = [];
    for (let instr = this.#list.last; instr && instr.id >= firstId; instr = instr.previous) appended.push(instr);
    return appended.reverse();
  }

  /** Those added since `version`, or touched since, or whose callees have changed since. */
  touchedSince(version: number): Instruction[] {
    const isNewer = (callee: Computation): boolean => callee.version > version;
    const touched = [];
    const { array } = this.#list;
    for (let i = 0; i < array.length; i++) {
      const instr = array[i]!;
      if (instr.touchedAt > version || (instr.callees.length > 0 && instr.callees.some(isNewer))) touched.push(instr);
    }
    return touched;
  }

  /** A snapshot, operands and control predecessors first, in the order that XLA prints. */
  postOrder(): Instruction[] {
    const all = this.#list.array;
    const order = dependencyOrder(all.filter((instr) => !instr.firstUse));
    return order.length === all.length ? order : dependencyOrder(all);
  }

  /** The order of definition, bent only where a dependency demands it. In a scheduled module this is the schedule. */
  schedule(): Instruction[] {
    return dependencyOrder(this.#list.array);
  }

  /** Makes `order`, which holds every instruction once, the order of definition. */
  reorder(order: readonly Instruction[]): void {
    ensure(
      order.length === this.#list.size &&
        new Set(order).size === this.#list.size &&
        order.every((instr) => this.has(instr)),
      () => `an order for ${this.name} must hold each of its instructions once`,
    );
    if (order.every((instr, i) => instr.next === order[i + 1])) return;
    this.#list.reorder(order);
    this.version = tick();
  }

  readonly emit = ((opcode: Opcode, operands: readonly Instruction[], given?: AnyAttrs, declared?: Shape) => {
    const op = opOf(opcode);
    const attrs = given ? { ...op.defaults, ...given } : op.defaults;
    for (const name of op.requiredAttributes) if (attrs[name] === undefined) fail(`${opcode} needs ${name}`);
    const shapes = operands.map((operand) => operand.shape);
    const shape = op.resultShape(shapes, attrs, declared);
    op.declaration.checkRunnable?.(shapes, attrs);
    return this.add(op, shape, operands, attrs);
  }) as unknown as Emit;

  /** @internal Adds an instruction with no check at all. */
  add(op: AnyOp, shape: Shape, given: readonly Instruction[], attrs: AnyAttrs): Instruction {
    for (let i = 0; i < given.length; i++) this.#ensureOwn(given[i]!);
    const operands = given.length > 0 ? listOfLength<Instruction>(given.length) : NO_OPERANDS;
    const slots = given.length > 0 ? listOfLength<Use>(given.length) : NO_OPERANDS;
    const instr = new Node(this, this.#nextId++, op, shape, operands as never, slots, attrs as never) as Instruction;
    for (let index = 0; index < given.length; index++) {
      operands[index] = given[index]!;
      slots[index] = linkUse({ user: instr, index, previous: undefined, next: undefined }, given[index]!);
    }
    const draft = this.#draft;
    this.#list.insert(instr, draft ? (draft.added.at(-1) ?? draft.old) : this.#list.last);
    if (draft) {
      draft.added.push(instr);
      instr.offset = draft.old.offset;
      instr.notes = withMetadata(instr.notes, draft.old.metadata);
    }
    this.#register(instr, 1);
    this.#touch(instr);
    return instr;
  }

  /** Adds a copy of an instruction of any computation, unchecked, with its annotations but not its control edges. */
  clone<I extends Instruction>(original: I, changes: Changes<NoInfer<I>> = {}): I {
    const given = changes.attrs ? { ...original.anyAttrs, ...changes.attrs } : original.anyAttrs;
    const attrs = changes.callee ? original.op.mapCallees(given, changes.callee) : given;
    const operands = changes.operands ?? operandsOf(original);
    const copy = this.add(original.op, changes.shape ?? original.shape, operands, attrs);
    copy.name = original.name;
    if (original.offset >= 0) copy.offset = original.offset;
    copy.notes = withMetadata(original.notes, original.metadata ?? copy.metadata);
    return copy as I;
  }

  /**
   * Swaps `old` for what `build` returns, and removes what that leaves dead. New instructions get the old one's
   * metadata; a new result gets its layout, sharding and control edges. The replacement may use `old`.
   *
   * Returns false, and leaves no trace, if `build` declines, if the result has another float precision, or if it is
   * an existing instruction and a control edge, a sharding or a layout that a bitcast reads would be lost. Throws if `old`
   * has a side effect that the replacement neither uses nor names an heir for.
   */
  replace(old: Instruction, build: (emit: Emit) => Replacement): boolean {
    this.#ensureOwn(old);
    const version = this.version;
    const outer = this.#draft;
    const firstNewId = this.#nextId;
    const added: Instruction[] = [];
    let accepted: Proposal | undefined;
    this.#draft = { old, added };
    try {
      const built = build(this.emit);
      const proposal = proposalOf(built);
      if (proposal && canStandIn(proposal, old, proposal.result.id >= firstNewId)) {
        ensureEffectSurvives(proposal, old, firstNewId);
        accepted = proposal;
      }
    } finally {
      this.#draft = outer;
      if (!accepted) {
        for (let instr = added.pop(); instr; instr = added.pop()) if (instr.isLive) this.#erase(instr);
        this.version = version;
      }
    }
    if (!accepted) return false;

    const { result, heir } = accepted;
    if (result.id >= firstNewId) {
      if (!ownsLayout(result)) (result as { shape: Shape }).shape = old.shape;
      inheritAnnotations(result, old);
    }
    this.#redirect(old, result, firstNewId);
    if (!old.firstUse && old.opcode !== "parameter" && (heir || !old.hasSideEffect)) {
      this.#handOver(old, heir ?? result);
      this.prune([...operandsOf(old), ...added]);
    } else this.prune(added);
    return true;
  }

  /**
   * Swaps an instruction for a copy with other attributes, operands or shape, unchecked. The copy keeps its name,
   * place, users and control edges; if the shape changes, making the users agree is the caller's job.
   */
  rebuild<I extends Instruction>(old: I, changes: Changes<NoInfer<I>>): I {
    this.#ensureOwn(old);
    const outer = this.#draft;
    this.#draft = { old, added: [] };
    const copy = this.clone(old, changes);
    this.#draft = outer;
    this.#redirect(old, copy, copy.id);
    this.#handOver(old, copy);
    return copy;
  }

  /** Points a call site at other computations. Returns the instruction that now stands in its place. */
  retarget<I extends Instruction>(instr: I, change: (callee: Computation) => Computation): I {
    const attrs = instr.op.mapCallees(instr.anyAttrs, change);
    const callees = instr.callees;
    const isSame = instr.op.calleesIn(attrs).every((callee, i) => callee === callees[i]);
    return isSame ? instr : this.rebuild(instr, { attrs } as Changes<I>);
  }

  /** Makes every user of `old`, and the root, take `value` instead. Nothing is checked, inherited or removed. */
  replaceUses(old: Instruction, value: Instruction): void {
    this.#redirect(old, value, this.#nextId);
  }

  setOperand(user: Instruction, index: number, value: Instruction): void {
    const operands = operandsOf(user) as Instruction[];
    const slot = at(user.slots, index);
    const old = at(operands, index);
    if (old === value) return;
    this.#ensureOwn(value);
    unlinkUse(slot, old);
    linkUse(slot, (operands[index] = value));
    this.#touch(user);
  }

  setRoot(root: Instruction): void {
    this.#ensureOwn(root);
    if (root === this.#root) return;
    this.#root = root;
    this.#touch(root);
  }

  /** Sets annotations, or with `undefined` removes them. Text is read as in HLO, and throws if it is malformed. */
  annotate(instr: Instruction, changes: AnnotationChanges): void {
    const notes = changeAnnotations(instr.notes, changes, instr.shape);
    if (notes === instr.notes) return;
    instr.notes = notes;
    this.#touch(instr);
  }

  /** Lets `instr` keep the name of `original`, which is leaving the module, in place of a numbered one. */
  inheritName(instr: Instruction, original: Instruction): void {
    instr.name = original.name;
    instr.hasUniqueName = original.hasUniqueName;
    original.hasUniqueName = false;
  }

  /** Adds a control dependency. */
  order(earlier: Instruction, later: Instruction): void {
    this.#ensureOwn(earlier);
    this.#ensureOwn(later);
    if (earlier === later || earlier.control?.after.has(later)) return;
    (earlier.control ??= { before: new Set(), after: new Set() }).after.add(later);
    (later.control ??= { before: new Set(), after: new Set() }).before.add(earlier);
    this.version = tick();
  }

  /** Removes a control dependency. */
  unorder(earlier: Instruction, later: Instruction): void {
    if (!earlier.control?.after.delete(later)) return;
    later.control?.before.delete(earlier);
    for (const end of [earlier, later]) {
      if (end.control?.before.size === 0 && end.control.after.size === 0) end.control = undefined;
    }
    this.version = tick();
  }

  /** Removes an unused instruction, whatever its side effects. What came before it still precedes what came after. */
  remove(instr: Instruction): void {
    this.#ensureOwn(instr);
    if (instr.firstUse || instr === this.#root) fail(`${instr.name} is still in use`);
    if (instr.control) {
      const successors = instr.controlSuccessors;
      for (const earlier of instr.controlPredecessors) for (const later of successors) this.order(earlier, later);
    }
    this.#erase(instr);
  }

  /** Removes those of `candidates` that nothing needs, and then the operands that this leaves unneeded. */
  prune(candidates: readonly Instruction[]): void {
    const stack = [...candidates];
    for (let instr = stack.pop(); instr; instr = stack.pop()) {
      if (!instr.isLive) continue;
      if (instr.firstUse || instr.control || instr === this.#root) continue;
      if (instr.opcode === "parameter" || instr.hasSideEffect || instr.hasTrait("async")) continue;
      this.#erase(instr);
      for (const operand of operandsOf(instr)) stack.push(operand);
    }
  }

  /** @internal Takes it out of its module, and lets go of its callees. */
  dispose(): void {
    this.links.dispose();
  }

  #ensureOwn(instr: Instruction): void {
    if (!this.has(instr)) fail(`${instr.name} is not an instruction of ${this.name}`);
  }

  /** Moves the uses by instructions older than `firstNewId`, and the root. */
  #redirect(old: Instruction, value: Instruction, firstNewId: number): void {
    for (let use = old.firstUse, following; use; use = following) {
      following = use.next;
      if (use.user.id < firstNewId && use.user !== value) this.setOperand(use.user, use.index, value);
    }
    if (this.#root === old) this.setRoot(value);
  }

  /** Removes `old`, leaving its control edges to `heir`, and its name too if the heir bears it. */
  #handOver(old: Instruction, heir: Instruction): void {
    if (old.control) {
      for (const earlier of old.controlPredecessors) this.order(earlier, heir);
      for (const later of old.controlSuccessors) this.order(heir, later);
    }
    if (heir.name === old.name) heir.hasUniqueName ||= old.hasUniqueName;
    this.#erase(old);
  }

  #erase(instr: Instruction): void {
    if (instr.control) {
      for (const earlier of instr.controlPredecessors) this.unorder(earlier, instr);
      for (const later of instr.controlSuccessors) this.unorder(instr, later);
    }
    const operands = operandsOf(instr);
    for (let i = 0; i < operands.length; i++) unlinkUse(instr.slots[i]!, operands[i]!);
    for (let i = 0; i < operands.length; i++) if (isFreedBy(operands[i]!, instr)) this.#touch(operands[i]!);
    this.#list.remove(instr);
    instr.isLive = false;
    this.#register(instr, -1);
    this.version = tick();
  }

  /** Keeps the parameters, the call graph and the count of effects in step as `instr` comes or goes. */
  #register(instr: Instruction, step: 1 | -1): void {
    if (instr.opcode === "parameter") this.#parameters.register(instr, step);
    if (instr.hasOwnEffect || instr.callees.length > 0) this.links.register(instr, step);
  }

  #touch(instr: Instruction): void {
    instr.touchedAt = this.version = tick();
    this.touched?.push(instr);
  }
}

/** Whether a rule that cares who uses `value` may apply now that `user` is gone. */
const isFreedBy = (value: Instruction, user: Instruction): boolean =>
  !value.firstUse?.next?.next || user.opcode === "bitcast" || (value.opcode === "constant" && value.dims.length > 0);
