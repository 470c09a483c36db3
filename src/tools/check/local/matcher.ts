// Keeps the new version's terms in step with the old's. Where an instruction that both have takes another operand, the
// two are compared, and the old one is used from there on. So each comparison spans one change, however many came before.
import { at, groupBy } from "../../../ir/lists.js";
import { ShapeTree } from "../../../ir/shape-tree.js";
import { sameShape, sameShapeUpToPrecision } from "../../../ir/shape.js";
import type { Finding, RegionJudge } from "./judge.js";
import type { Hint } from "./scope.js";
import { termsBehind, type Term, type Terms, type Value } from "./terms.js";

/** Whether an op's operands must be what they were, should be, or may well not be, as the op is another. */
type Agreement = "required" | "expected" | "unlikely";

/** A difference that a later instruction may yet make up for, as when two factors are both negated. */
interface Doubt {
  readonly finding: Finding;
  readonly attempts: number;
}

/** A change that was compared, or could not be. It matters if `anchor` does. */
export interface Change {
  readonly anchor: Term;
  /** What the new version computes there. */
  readonly made: Term;
  readonly finding: Finding;
}

const MOST_ATTEMPTS = 4;
/** After this many new terms in a row, a weak hint is worth a comparison. */
const LONG_STRETCH = 6;
/** Each guess along one stretch compares more than the last, so they stop after this many were wrong. */
const MOST_MISSES = 32;

export class Matcher {
  readonly #changes = new Map<string, Change>();
  readonly #doubts = new Map<Term, Doubt>();
  readonly #stretches = new Map<Term, number>();
  readonly #misses = new Map<Term, number>();
  #pending: Doubt | undefined;
  #unsure = 0;
  /** To write a narrow value as the old one rounded would hide from an exact comparison that nothing is lost. */
  readonly #mayAlign: typeof sameShape;

  constructor(
    readonly terms: Terms,
    readonly judge: RegionJudge,
  ) {
    this.#mayAlign = judge.isExact ? sameShape : sameShapeUpToPrecision;
  }

  /** Those that `terms` depend on. The new version may need what was dead in the old. */
  changesBehind(terms: readonly Term[]): Change[] {
    const changes = [...this.#changes.values()];
    const anchored = groupBy(changes, ({ anchor }) => anchor);
    const live = termsBehind(terms, (term) => anchored.get(term)?.map(({ made }) => made) ?? []);
    return changes.filter(({ anchor }) => live.has(anchor));
  }

  canCompute(term: Term): boolean {
    return this.judge.cutter.isPlain(term);
  }

  /** Tells of the term that an instruction has made of the operands that were last aligned. */
  note(term: Term): void {
    let doubt = this.#pending;
    this.#pending = undefined;
    if (!this.judge.cutter.isNew(term)) return;
    let stretch = 0;
    let misses = 0;
    for (const operand of term.operands) {
      stretch = Math.max(stretch, this.#stretches.get(operand) ?? 0);
      misses = Math.max(misses, this.#misses.get(operand) ?? 0);
      doubt = graver(doubt, this.#doubts.get(operand));
    }
    this.#stretches.set(term, stretch + 1);
    if (misses > 0) this.#misses.set(term, misses);
    if (doubt) this.#doubts.set(term, doubt);
  }

  alignOperands({ entry, isSurvivor }: Hint, operands: readonly Term[], agreement: Agreement): readonly Term[] {
    if (entry.operands?.length !== operands.length) return operands;
    const isCrossed =
      entry.instr.hasTrait("commutative") && operands.toReversed().some((term, i) => term === entry.operands?.[i]);
    const old = isCrossed ? entry.operands.toReversed() : entry.operands;
    return operands.map((term, i) => {
      const was = at(old, i);
      const mayAlign = agreement === "required" ? sameShapeUpToPrecision : this.#mayAlign;
      if (!mayAlign(was.shape, term.shape)) return term;
      if (!isSurvivor && agreement !== "required") return this.#isFarOff(term) ? this.#ifEqual(was, term) : term;
      if (!isSurvivor || agreement === "unlikely") return this.#ifEqual(was, term);
      return agreement === "required" ? this.require(was, term) : this.#expect(was, term);
    });
  }

  /** A value in another precision, or at the end of many changes, is set beside the old one before anything uses it. */
  alignResult({ entry }: Hint, value: Value): Value {
    const old = entry.value;
    if (!old || !sameShapeUpToPrecision(old.shape, value.shape)) return value;
    if (sameShape(old.shape, value.shape) && !value.leaves.some((term) => this.#isFarOff(term))) return value;
    return new ShapeTree(value.shape, this.alignQuietly(old.leaves, value.leaves));
  }

  /** Takes each old term that turns out to be equal. */
  alignQuietly(old: readonly Term[], terms: readonly Term[]): readonly Term[] {
    return terms.map((term, i) => {
      const was = old[i];
      return was && this.#mayAlign(was.shape, term.shape) ? this.#ifEqual(was, term) : term;
    });
  }

  /** Goes on with the old term whatever the comparison finds, so that one fault is one finding. */
  require(was: Term, term: Term, anchor = was): Term {
    const wanted = this.terms.converted(was, term.shape);
    if (wanted === term) return term;
    const finding = this.judge.compare(wanted, term, "thoroughly");
    return this.#record(wanted, term, anchor, this.#withEarlier(finding, term));
  }

  /** A difference that is found meanwhile only leaves its change unchecked. */
  whileUnsure<T>(action: () => T): T {
    this.#unsure++;
    const result = action();
    this.#unsure--;
    return result;
  }

  /** A difference that was not made up for is told where it began. One that a loop's counter showed may be on any trip. */
  #withEarlier(finding: Finding, term: Term): Finding {
    const earlier = this.#doubts.get(term)?.finding;
    if (!earlier || (finding.status === "passed" && !finding.skipsTrips)) return finding;
    return { ...earlier, examples: [...(earlier.examples ?? []), ...(finding.examples ?? [])] };
  }

  #isFarOff(term: Term): boolean {
    return (this.#stretches.get(term) ?? 0) >= LONG_STRETCH;
  }

  #ifEqual(was: Term, term: Term): Term {
    const wanted = this.terms.converted(was, term.shape);
    const misses = this.#misses.get(term) ?? 0;
    if (wanted === term || misses >= MOST_MISSES) return term;
    const finding = this.judge.compare(wanted, term, "quickly");
    if (finding.status === "passed") return this.#record(wanted, term, was, finding);
    if (this.judge.cutter.isNew(term)) this.#misses.set(term, misses + 1);
    return term;
  }

  #expect(was: Term, term: Term): Term {
    const wanted = this.terms.converted(was, term.shape);
    if (wanted === term) return term;
    const finding = this.judge.compare(wanted, term, "thoroughly");
    const isOpen = finding.status === "failed" || (finding.skipsTrips && this.#doubts.has(term));
    const attempts = (this.#doubts.get(term)?.attempts ?? 0) + 1;
    if (!isOpen || attempts >= MOST_ATTEMPTS) return this.require(was, term);
    this.#pending = graver(this.#pending, { finding: this.#withEarlier(finding, term), attempts });
    return term;
  }

  #record(wanted: Term, term: Term, anchor: Term, found: Finding): Term {
    const isInDoubt = found.status === "failed" && this.#unsure > 0;
    const finding: Finding = isInDoubt
      ? { status: "unchecked", message: "a loop's state could not be matched with the old", places: found.places ?? [] }
      : found;
    this.#changes.set(`${wanted.id} ${term.id} ${anchor.id}`, { anchor, made: term, finding });
    return wanted;
  }
}

const graver = (a: Doubt | undefined, b: Doubt | undefined): Doubt | undefined =>
  (b?.attempts ?? 0) > (a?.attempts ?? 0) ? b : a;
