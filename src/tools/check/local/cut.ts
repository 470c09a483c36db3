// Cuts out what two terms differ in, down to the terms that they share.
import { whyUnknown } from "../../../interp/unknown-targets.js";
import { continuesAsync, type Instruction } from "../../../ir/instruction.js";
import type { Module } from "../../../ir/module.js";
import { printShape } from "../../../ir/shape.js";
import type { Counter } from "./folding.js";
import type { Term } from "./terms.js";

/** Two terms, and those that are computed to get them. Any other operand is an input. */
export interface Region {
  readonly old: Term;
  readonly now: Term;
  readonly inner: ReadonlySet<Term>;
  /** For the inputs that are loops' counters, the values that they take. */
  readonly counters?: ReadonlyMap<Term, Counter>;
}

/** How far below the old term to look for what the new one is made of. */
const DEPTHS = [4, 12, 48, 2000];
const LARGEST_CONE = 300;
const MOST_NEW_TERMS = 5000;

export const instructionOf = ({ form }: Term): Instruction | undefined => (form.kind === "op" ? form.instr : undefined);

export const isCollective = (term: Term): boolean => instructionOf(term)?.hasTrait("collective") ?? false;

/** An op that gives a tuple goes with its leaves, and an async op's state with the op that takes it. */
const canBeInput = ({ form, shape, operands: [whole] }: Term): boolean =>
  shape.type !== "tuple" && !(form.kind === "leaf" && whole && instructionOf(whole)?.async);

export class Cutter {
  readonly #constants = new Map<Term, boolean>();

  /** Terms from `firstNewId` on were not in the old version. */
  constructor(
    readonly module: Module,
    readonly firstNewId: number,
    readonly customCalls: object = {},
  ) {}

  isNew({ id }: Term): boolean {
    return id >= this.firstNewId;
  }

  isComputable(term: Term): boolean {
    if (term.form.kind === "leaf") return term.operands.every((whole) => this.isComputable(whole));
    const instr = instructionOf(term);
    if (!instr) return term.form.kind === "choice" || term.form.kind === "convert";
    if (instr.hasSideEffect) return false;
    if (continuesAsync(instr)) return term.operands.slice(0, 1).every((state) => this.isComputable(state));
    if (instr.opcode !== "custom-call") return true;
    return (
      Object.hasOwn(this.customCalls, instr.attrs.custom_call_target) || whyUnknown(this.module, instr) === undefined
    );
  }

  /** Whether one device can compute it. */
  isPlain(term: Term): boolean {
    return this.isComputable(term) && !isCollective(term);
  }

  /** An input that only the old term needs, and that is made by what we cannot run. The new may be right to spell it out. */
  hiddenIn(region: Region): Term | undefined {
    const needed = this.#cone([region.now], Infinity, Infinity, (term) => region.inner.has(term));
    return inputsOf(region).find((term) => !needed.has(term) && term.form.kind !== "given" && !this.isComputable(term));
  }

  between(old: Term, now: Term): Region {
    const added = this.#cone([now], Infinity, MOST_NEW_TERMS, (term) => this.isNew(term));
    const sources = [...added].filter((term) => !this.isNew(term) && !this.#isUniform(term));
    let below = new Set<Term>();
    let depth = 0;
    for (depth of DEPTHS) {
      below = this.#cone([old], depth, LARGEST_CONE + 4 * added.size, (term) => !added.has(term));
      if (!old.isConstant && sources.every((term) => below.has(term))) break;
    }
    const further = this.#cone(sources, Math.min(depth, 12), LARGEST_CONE, (term) => !below.has(term));
    const isShared = (term: Term): boolean => below.has(term) && (added.has(term) || further.has(term));

    // Operands come first, and what is shared is left as an input.
    const all = [...new Set([...added, ...below, ...further])].sort((a, b) => a.id - b.id);
    const needed = new Set<Term>();
    for (const term of all) {
      const leadsToShared = term.operands.some(
        (operand) => needed.has(operand) || (isShared(operand) && !this.#isUniform(operand)),
      );
      const isChanged = leadsToShared || term.isConstant || this.isNew(term) || term === old || term === now;
      if (isChanged && !isShared(term) && this.isComputable(term)) needed.add(term);
    }
    return this.#region(old, now, (term) => needed.has(term));
  }

  /** With `depth` more levels of what the inputs come from, since a rule may have relied on their range or their sign. */
  widened(region: Region, depth: number): Region {
    const hasDevices = [...region.inner].some(isCollective);
    const tellsOfValues = (term: Term): boolean => {
      const instr = instructionOf(term);
      // A product may be anything, but that of an array with itself is symmetric.
      if (instr?.hasTrait("contraction")) return term.operands[0] === term.operands[1];
      if (instr?.opcode === "custom-call") return false;
      return hasDevices || !isCollective(term) || term.operands.length === 0;
    };
    const inputs = inputsOf(region);
    const around = this.#cone(inputs, depth - 1, inputs.length + LARGEST_CONE, tellsOfValues);
    return this.#region(
      region.old,
      region.now,
      (term) => region.inner.has(term) || (around.has(term) && tellsOfValues(term)),
    );
  }

  #region(old: Term, now: Term, isWanted: (term: Term) => boolean): Region {
    const inner = new Set<Term>();
    const isInner = (term: Term): boolean =>
      this.isComputable(term) && (isWanted(term) || this.#isUniform(term) || !canBeInput(term));
    for (const term of this.#cone([old, now], Infinity, Infinity, isInner)) if (isInner(term)) inner.add(term);
    return { old, now, inner };
  }

  /** `starts` and their operands, level by level, through the terms that `isOpen`. */
  #cone(starts: readonly Term[], depth: number, limit: number, isOpen: (term: Term) => boolean): Set<Term> {
    const found = new Set(starts);
    let level = [...found];
    for (let i = 0; i < depth && level.length > 0 && found.size < limit; i++) {
      const operands = level.flatMap((term) => (this.isComputable(term) && isOpen(term) ? term.operands : []));
      level = operands.filter((operand) => !found.has(operand) && found.add(operand));
    }
    return found;
  }

  /** A scalar constant, perhaps converted and spread. Rules look at those, and they cost nothing. */
  #isUniform(term: Term): boolean {
    let known = this.#constants.get(term);
    if (known !== undefined) return known;
    let source = term;
    for (
      let steps = 0;
      steps < 8 &&
      source.operands.length === 1 &&
      (source.form.kind === "convert" || instructionOf(source)?.hasTrait("picks-from-first"));
      steps++
    ) {
      source = source.operands[0]!;
    }
    known = instructionOf(source)?.opcode === "constant" && source.shape.dims.every((size) => size === 1);
    this.#constants.set(term, known);
    return known;
  }
}

export function inputsOf({ old, now, inner }: Region): Term[] {
  const used = new Set([old, now, ...[...inner].flatMap(({ operands }) => operands)]);
  return [...used].filter((term) => !inner.has(term));
}

export const clocksOf = ({ counters }: Region): Set<Term> =>
  new Set(Array.from(counters?.values() ?? [], ({ clock }) => clock));

/** The same for regions that differ only in where they stand. */
export function keyOf(region: Region): string {
  const numbers = new Map([...region.inner, ...inputsOf(region)].map((term, i) => [term, i]));
  const listed = (terms: readonly Term[]): string => terms.map((term) => numbers.get(term)).join();
  const inner = Array.from(region.inner, ({ label, operands }) => `${label}(${listed(operands)})`);
  const inputs = inputsOf(region).map((term) => (region.counters?.has(term) ? term.id : printShape(term.shape)));
  return `${listed([region.old, region.now])} ${inner.join("")} ${inputs.join()}`;
}
